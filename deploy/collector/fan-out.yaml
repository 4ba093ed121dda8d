# agents -> Collector -> backend, and a copy -> firstfault, which sends the backend only its findings and verdicts.
#
#   firstfault serve --grpc 127.0.0.1:14317 --http 127.0.0.1:14318 --mode findings --export grpc://BACKEND:4317
#   TO_BACKEND=BACKEND:4317 otelcol-contrib --config deploy/collector/fan-out.yaml

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:LISTEN_GRPC:-127.0.0.1:4317}
        max_recv_msg_size_mib: 64  # A batch of spans with prompts in it outgrows the default of 4.
      http:
        endpoint: ${env:LISTEN_HTTP:-127.0.0.1:4318}
        max_request_body_size: 67108864

processors:
  # No batch processor: it acknowledges spans that are only in memory.
  memory_limiter: {check_interval: 1s, limit_percentage: 80, spike_limit_percentage: 20}

exporters:
  otlp_grpc/backend:
    endpoint: ${env:TO_BACKEND}
    tls: {insecure: true}
    timeout: 30s
    sending_queue:
      storage: file_storage
      batch: {sizer: bytes, min_size: 1000000, max_size: 3500000, flush_timeout: 200ms}  # Most backends take 4 MiB.
    retry_on_failure: {max_elapsed_time: 0}
  otlp_grpc/firstfault:
    endpoint: ${env:TO_FIRSTFAULT:-127.0.0.1:14317}
    tls: {insecure: true}
    compression: gzip  # Or none. Over gRPC, zstd and snappy are refused, and their batches lost.
    timeout: 30s
    sending_queue: {storage: file_storage}
    # By default the Collector gives up after five minutes. Short pauses keep the parts of a trace close in time.
    retry_on_failure: {initial_interval: 1s, max_interval: 3s, max_elapsed_time: 0}

extensions:
  file_storage:
    directory: ${env:QUEUE_DIR:-otelcol-queue}
    create_directory: true

service:
  extensions: [file_storage]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_grpc/backend, otlp_grpc/firstfault]
    logs:  # Some frameworks record content nowhere else.
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_grpc/backend, otlp_grpc/firstfault]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_grpc/backend]
