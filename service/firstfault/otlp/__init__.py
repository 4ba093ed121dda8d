"""The wire: OTLP spans and log records, from protobuf or JSON."""
