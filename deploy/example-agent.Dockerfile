# The example agent, for the Compose file. Its build context is examples/.
FROM python:3.13-slim
RUN python -m venv /opt/agent \
    && /opt/agent/bin/pip install --no-cache-dir "agent-framework-core~=1.26" "opentelemetry-exporter-otlp-proto-grpc~=1.38"
COPY refund_agent.py /opt/agent/
USER 10001
ENTRYPOINT ["/opt/agent/bin/python", "/opt/agent/refund_agent.py"]
