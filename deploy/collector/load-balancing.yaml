# agents -> Collector -> one of several firstfault replicas, chosen by trace id -> backend
#
#   firstfault serve --grpc 0.0.0.0:4317 --export grpc://BACKEND:4317    # on each of the hosts a, b and c
#   REPLICAS='[a:4317, b:4317, c:4317]' otelcol-contrib --config deploy/collector/load-balancing.yaml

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
  # With `routing_key: traceID`, spans are hashed by the id's bytes and log records by its hex digits, so they part.
  # Some frameworks record content only in log records. An attribute gives both one key.
  transform/key:
    trace_statements: ['set(span.attributes["routing.trace_id"], span.trace_id.string)']
    log_statements: ['set(log.attributes["routing.trace_id"], log.trace_id.string)']

exporters:
  load_balancing: &replicas  # Older Collectors call it loadbalancing.
    routing_key: attributes
    routing_attributes: [routing.trace_id]
    resolver:
      # A fixed list: a replica that restarts keeps its share, whose open traces are on its disk.
      static:
        hostnames: ${env:REPLICAS}
    sending_queue: {storage: file_storage}
    timeout: 8760h  # This bounds all the retries below, and 0 means five seconds. When it ends, the batch is lost.
    protocol:
      otlp:
        tls: {insecure: true}
        compression: gzip  # Or none. Over gRPC, zstd and snappy are refused, and their batches lost.
        timeout: 30s
        sending_queue: {enabled: false}  # A replica's own queue could only be in memory.
        # Retried here, and not above, a batch does not go again to the replicas that took their part.
        retry_on_failure: {initial_interval: 1s, max_interval: 3s, max_elapsed_time: 0}
  load_balancing/metrics:
    <<: *replicas
    routing_key: resource
    routing_attributes: []

extensions:
  file_storage:
    directory: ${env:QUEUE_DIR:-otelcol-queue}
    create_directory: true

service:
  extensions: [file_storage]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, transform/key]
      exporters: [load_balancing]
    logs:
      receivers: [otlp]
      processors: [memory_limiter, transform/key]
      exporters: [load_balancing]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [load_balancing/metrics]
