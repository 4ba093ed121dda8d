# firstfault alone, for agents on this machine:  docker compose -f deploy/compose.yaml up --build
# It prints each verdict. To send the traces on, set FIRSTFAULT_EXPORT to your backend's OTLP URL.
services:
  firstfault:
    build: ..
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    environment:
      FIRSTFAULT_CONTRACTS: /etc/firstfault/contracts
      FIRSTFAULT_EXPORT: ${FIRSTFAULT_EXPORT:-}
    volumes:
      - buffer:/var/lib/firstfault
      - ../config/contracts:/etc/firstfault/contracts:ro
    read_only: true
    init: true
    restart: unless-stopped

volumes:
  buffer:
