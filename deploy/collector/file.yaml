# agents -> Collector -> files, to be judged later.
#
#   otelcol-contrib --config deploy/collector/file.yaml
#   firstfault check traces --contracts contracts.yaml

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
  file:
    path: ${env:TRACES_DIR:-traces}/otlp
    create_directory: true
    format: proto  # Or json.
    compression: zstd
    rotation: {max_megabytes: 100, max_backups: 10}  # Without rotation, a restart empties the file.

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [file]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [file]
