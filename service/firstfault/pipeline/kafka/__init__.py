"""Read OTLP from Kafka as one of a consumer group. Only `client`, `consumer` and the exporter touch the library."""
