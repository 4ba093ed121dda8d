# The Collector at the nearest job to ours: hold each trace until it is over, then send it on through a queue on disk.
receivers:
  otlp:
    protocols:
      grpc: {endpoint: "${env:LISTEN}"}

processors:
  tail_sampling:
    decision_wait: ${env:WAIT}
    num_traces: 200000
    policies:  # The cheapest policy, and it keeps every span, as we do.
      - {name: all, type: always_sample}
  # Without this, each trace would be a write and a sync of its own.
  batch: {send_batch_size: 2000, send_batch_max_size: 2000}

exporters:
  otlp_grpc:
    endpoint: ${env:TO_BACKEND}
    tls: {insecure: true}
    compression: none  # Its default is gzip, and ours is none.
    sending_queue: {storage: file_storage, block_on_overflow: true}

extensions:
  file_storage:
    directory: ${env:QUEUE_DIR}
    fsync: true

service:
  extensions: [file_storage]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [tail_sampling, batch]
      exporters: [otlp_grpc]
