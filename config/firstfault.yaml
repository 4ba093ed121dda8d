# A config file for `firstfault serve`, which `check` and `doctor` read too. See docs/reference/configuration.md.
# Check it with:  firstfault serve --config config/firstfault.yaml --validate
#
# A commented value is the default, unless it is marked as an example. Paths are relative to this file.
# A flag (--data-dir) wins over a variable (FIRSTFAULT_DATA_DIR), which wins over the file (data_dir).

# Files, or folders of them. They reload when they change.
contracts: [contracts]

# Without a destination, verdicts are printed and telemetry goes to size-capped files in data_dir. For example:
# export:
#   - grpc://jaeger:4317
#   - url: https://otlp.example.com
#     name: vendor
#     headers: {Authorization: "Bearer ${env:VENDOR_TOKEN}"}
#     compression: gzip
#     optional: true     # When the buffer is full, drop this one's backlog and refuse no sender.

# stream forwards spans at once, hold when their trace closes, and findings never.
# mode: stream

# grpc: 127.0.0.1:4317
# http: 127.0.0.1:4318

# Before listening beyond loopback, say who may send. For example:
# tls_cert_file: tls/server.pem
# tls_key_file: tls/server.key
# tls_client_ca_file: tls/clients.pem
# token: ${file:secrets/token}

# To scale out, read the Collector's Kafka topics in place of senders; see docs/operate/kafka.md. For example:
# kafka_brokers: kafka-1:9093,kafka-2:9093
# kafka_logs_topic: otlp_logs
# kafka_properties:
#   security.protocol: SASL_SSL
#   sasl.mechanism: SCRAM-SHA-512
#   sasl.username: firstfault
#   sasl.password: ${file:secrets/kafka}

# The buffer rides out an outage of the backend. When it is full, senders are told to retry.
# data_dir: firstfault-data
# disk_budget_mib: 2048

# In seconds. SDKs flush every 5, so settle must be longer; await_end must outlast your longest pause.
# settle: 6
# idle: 300
# retention: 600
# await_end: 86400

# workers: 2

# Issues are kept in data_dir, and shown at the http address; see docs/operate/issue-store.md.
# store_days: 30

# To reach the page from elsewhere, link to your trace UI and be told of new issues. For example:
# ui_token: ${file:secrets/ui-token}
# ui_url: https://firstfault.example.com
# trace_url: http://jaeger:16686/trace/{trace_id}
# alerts:
#   - slack: ${file:secrets/slack-url}

# Check prompts, arguments and results here, and keep them from the backend. For example:
# strip_content: true
# keep_attributes: [app.*]
