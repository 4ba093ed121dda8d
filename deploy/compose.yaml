# The example agent -> firstfault -> Jaeger:  docker compose -f deploy/compose.yaml up --build
# Then search http://127.0.0.1:16686 for the service refund-agent, with the tag firstfault.verdict=failed.
name: firstfault

services:
  firstfault:
    build: ..
    ports:  # For your own agents on this machine.
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    environment:
      FIRSTFAULT_CONTRACTS: /etc/firstfault/contracts
      FIRSTFAULT_EXPORT: ${FIRSTFAULT_EXPORT:-grpc://jaeger:4317}
    volumes:
      - buffer:/var/lib/firstfault
      - ../config/contracts:/etc/firstfault/contracts:ro
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    init: true
    restart: unless-stopped

  jaeger:  # It keeps traces in memory.
    image: jaegertracing/all-in-one:1.75.0
    ports:
      - 127.0.0.1:16686:16686
    environment:
      COLLECTOR_OTLP_GRPC_HOST_PORT: 0.0.0.0:4317
      OTEL_TRACES_SAMPLER: always_off  # Or it traces itself.

  agent:  # One run with a fault. For a healthy one:  docker compose -f deploy/compose.yaml run --rm agent --healthy
    build:
      context: ../examples
      dockerfile: ../deploy/example-agent.Dockerfile
    environment:
      OTEL_EXPORTER_OTLP_ENDPOINT: http://firstfault:4317
    depends_on:
      firstfault: {condition: service_healthy}

volumes:
  buffer:
