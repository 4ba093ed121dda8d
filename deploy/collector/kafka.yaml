# agents -> Collector -> Kafka -> any number of firstfault replicas -> backend. docs/operate/kafka.md explains it.
# Create the topics first, and give those of spans and logs the same number of partitions.
#
#   KAFKA_BROKER=kafka:9092 otelcol-contrib --config deploy/collector/kafka.yaml
#   firstfault serve --kafka-brokers kafka:9092 --kafka-logs-topic otlp_logs --kafka-metrics-topic otlp_metrics \
#       --export grpc://BACKEND:4317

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
  kafka:
    brokers: ["${env:KAFKA_BROKER}"]
    traces:
      topic: ${env:SPANS_TOPIC:-otlp_spans}
    logs:
      topic: ${env:LOGS_TOPIC:-otlp_logs}
    metrics:
      topic: ${env:METRICS_TOPIC:-otlp_metrics}
    # These two bring all of a trace to one replica.
    partition_traces_by_id: true
    partition_logs_by_trace_id: true
    producer:
      required_acks: all  # By default only the leader has a message when it counts as sent.
      compression: zstd
      allow_auto_topic_creation: false
      max_message_bytes: 1000000  # A larger span is lost. Raise this, max_size and the topics' limit together.
    timeout: 30s
    sending_queue:
      storage: file_storage
      # A message is one trace's share of a batch, so this keeps a large trace under the limit.
      batch: {sizer: bytes, min_size: 500000, max_size: 990000, flush_timeout: 200ms}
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
      exporters: [kafka]
    logs:  # Some frameworks record content nowhere else.
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [kafka]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [kafka]
