"""A mistake in the Kafka settings is named before anything connects, and no secret with it."""

import re
import sys

import pytest

from firstfault import ConfigError
from firstfault.config.loading import load_config
from firstfault.pipeline.export.kafka import keyed_messages
from firstfault.pipeline.service import Service
from tests.pipeline.harness.traffic import logs_request, request, spans_in, tool_span

READS = "kafka_brokers: 127.0.0.1:1\n"


@pytest.fixture
def refusal(contract):
    def refusal(text):
        with pytest.raises(ConfigError) as caught:
            Service(load_config(contract(text), {}, {}))
        assert "hunter2" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("kafka_brokers: kafka", "brokers are HOST:PORT"),
        ("kafka_brokers: 'me:hunter2@127.0.0.1:1'", "credentials are properties"),
        ("kafka_logs_topic: logs", "no effect without kafka_brokers"),
        (f"{READS}kafka_logs_topic: otlp_spans", "a topic of its own"),
        (f"{READS}kafka_traces_topic: ^otlp.*", "a topic's name may hold only"),
        (f"{READS}kafka_properties: [hunter2]", "must be NAME=VALUE"),
        ("export: 'kafka://me:hunter2@127.0.0.1:1/spans'", "credentials are properties"),
        ("export: kafka://127.0.0.1:1", "a Kafka export URL is"),
        ("export: kafka://127.0.0.1:1/spans?log=x", "a Kafka export URL is"),
        ("export: [{url: 'kafka://127.0.0.1:1/spans', ca_file: a}]", "under 'properties'"),
        ("export: [{url: 'http://127.0.0.1:1', properties: {a: b}}]", "need a kafka:// URL"),
        (f"{READS}export: kafka://127.0.0.1:2,127.0.0.1:1/otlp_spans", "a topic that this service reads"),
    ],
)
def test_a_mistake_is_named(refusal, text, words):
    assert words in refusal(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{READS}kafka_properties: {{sasl.pasword: hunter2}}", 'No such configuration property: "sasl.pasword"'),
        (f"{READS}kafka_properties: {{security.protocol: '${{env:SECRET}}'}}", 'Invalid value "***"'),
        (f"{READS}kafka_properties: {{enable.auto.commit: true}}", "is set by firstfault"),
        (f"{READS}kafka_properties: {{security.protocol: ssl, ssl.ca.location: absent}}", "ssl.ca.location failed"),
        ("export: [{url: 'kafka://127.0.0.1:1/a', properties: {request.required.acks: 0}}]", "is set by firstfault"),
    ],
)
def test_a_property_that_cannot_work_is_named(refusal, monkeypatch, text, words):
    pytest.importorskip("confluent_kafka")
    monkeypatch.setenv("SECRET", "hunter2")
    assert words in refusal(text)


@pytest.mark.parametrize("text", [READS, "export: kafka://127.0.0.1:1/spans"])
def test_without_the_extra_the_error_says_how_to_get_it(refusal, monkeypatch, text):
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    assert re.search(r"needs the package confluent-kafka.*\[kafka\]", refusal(text))


def test_the_readers_credentials_go_to_no_other_cluster(refusal, contract):
    pytest.importorskip("confluent_kafka")
    reads = f"{READS}kafka_properties: {{sasl.password: '${{env:NOT_SET}}'}}\n"
    assert refusal(f"{reads}export: kafka://127.0.0.1:1/onward").startswith("export: kafka://127.0.0.1:1/onward: ")
    assert refusal(f"{reads}export: kafka://127.0.0.1:2/onward").startswith("kafka_properties: ")


def test_paths_in_properties_are_relative_to_the_file(contract, tmp_path):
    path = contract(READS + "kafka_properties: {ssl.ca.location: ca.pem, sasl.password: '${file:p}', check.crcs: true}")
    assert load_config(path, {}, {}).kafka_property_values == {
        "ssl.ca.location": f"{tmp_path}/ca.pem",
        "sasl.password": f"${{file:{tmp_path}/p}}",
        "check.crcs": "true",
    }


def test_an_export_is_cut_by_trace_and_then_by_size():
    spans = [tool_span(bytes([1 + number % 2]) * 16, number, result="x" * 300) for number in range(1, 21)]
    messages = keyed_messages("traces", request(*spans), 2000)
    assert max(len(value) for _, value in messages) <= 2000
    assert [(key, each) for key, value in messages for each in spans_in(value)] == [
        (each.trace_id.hex().encode(), each) for each in spans[0::2] + spans[1::2]
    ]
    records = logs_request({"trace_id": b"\x01" * 16}, {})
    assert [key for key, _ in keyed_messages("logs", records, 2000)] == [b"01" * 16, None]
