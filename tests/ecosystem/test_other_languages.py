"""The stock exporters of the Go and Node SDKs, set up through the usual variables alone."""

import pytest

from tests.ecosystem.programs import go, node
from tests.ecosystem.programs.steps import step
from tests.pipeline.harness.services import clean_environment
from tests.pipeline.harness.traffic import facts

AGENTS = {
    "go": lambda: [go.built("go-agent")],
    "node": lambda: ["node", node.installed("node-agent") / "agent.js"],
}


@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf", "http/json"])
@pytest.mark.parametrize("language", AGENTS)
def test_a_fault_in_an_agent_gets_its_finding(serve, backend, language, protocol, compression):
    service = serve(token="open-sesame")
    environment = clean_environment(
        OTEL_EXPORTER_OTLP_ENDPOINT=f"http://{service.addresses[protocol.partition('/')[0]]}",
        OTEL_EXPORTER_OTLP_PROTOCOL=protocol,
        OTEL_EXPORTER_OTLP_COMPRESSION=compression,
        OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20open-sesame",
        OTEL_EXPORTER_OTLP_TIMEOUT="60000",
        OTEL_BSP_EXPORT_TIMEOUT="60000",
    )
    trace_id, span_id = step(*AGENTS[language](), env=environment).split()
    service.wait(10)

    (verdict,) = backend.verdicts()
    (fault,) = backend.spans("fault: ")
    assert (verdict.name, facts(verdict)["firstfault.complete"]) == ("verdict: failed", True)
    assert fault.name == "fault: order-is-the-customers"
    assert (fault.trace_id.hex(), fault.parent_span_id.hex()) == (trace_id, span_id)
