# agents -> firstfault -> Collector -> backend, which gets only the traces that failed.
#
#   firstfault serve --mode hold --export grpc://127.0.0.1:14317
#   TO_BACKEND=BACKEND:4317 otelcol-contrib --config deploy/collector/tail-sampling.yaml

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:LISTEN_GRPC:-127.0.0.1:14317}
        max_recv_msg_size_mib: 64  # firstfault cuts its batches at 3.5 MiB, but one span may be larger.

processors:
  memory_limiter: {check_interval: 1s, limit_percentage: 80, spike_limit_percentage: 20}
  tail_sampling:
    # firstfault has done the waiting. This only has to cover the batches of one trace, and a retry.
    decision_wait: 10s
    decision_cache: {sampled_cache_size: 100000}  # So that the late spans of a kept trace are kept too.
    policies:
      # A trace with no agent in it has no verdict. Add your usual policies for those.
      - name: failed
        type: string_attribute
        string_attribute: {key: firstfault.verdict, values: [failed]}

exporters:
  otlp_grpc/backend:
    endpoint: ${env:TO_BACKEND}
    tls: {insecure: true}
    timeout: 30s
    sending_queue:
      storage: file_storage
      batch: {sizer: bytes, min_size: 1000000, max_size: 3500000, flush_timeout: 200ms}  # Most backends take 4 MiB.
    retry_on_failure: {max_elapsed_time: 0}

extensions:
  file_storage:
    directory: ${env:QUEUE_DIR:-otelcol-queue}
    create_directory: true

service:
  extensions: [file_storage]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, tail_sampling]
      exporters: [otlp_grpc/backend]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_grpc/backend]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_grpc/backend]
