"""Content reaches only the places that it is meant for."""

import json
import os
import socket
import stat

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from firstfault import read_traces
from firstfault.otlp.transcode import to_protobuf
from firstfault.pipeline.export.stripping import Stripper
from firstfault.pipeline.protocol import JSON
from tests.pipeline.harness.backend import DOWN, Reply, eventually
from tests.pipeline.harness.traffic import attributes, facts, lines, logs_request, request, span, spans_in, tool_span
from tests.support.corpus import SUPPORT_CONTRACT, TRACES

TRACE = b"\x07" * 16
WORD, NUMBER = "Zyxwvut", 918273645
MARKED = {"order_id": WORD, "customer_id": NUMBER, WORD: {WORD: [NUMBER]}, "error": f"{WORD} {NUMBER}"}


def leaks(*outputs):
    needles = (
        WORD.encode(),
        str(NUMBER).encode(),
        span(TRACE, 1, values={"n": NUMBER}).attributes[0].value.SerializeToString(),
    )
    return [output for output in outputs if any(needle in output for needle in needles)]


def marked_trace():
    """With markers as strings, numbers and map keys, wherever content may be, and under keys that nobody listed."""
    text = json.dumps(MARKED)
    messages = json.dumps([{"role": "assistant", "parts": [{"type": "text", "content": text}]}])
    unlisted = {"acme.prompt": WORD, "acme.result": NUMBER, f"acme.input.{WORD}": 1, "gen_ai.usage.note": WORD}
    exception = attributes({"exception.type": "KeyError", "exception.message": WORD, "exception.stacktrace": WORD})
    tool = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.call.arguments": text,
        "gen_ai.tool.call.result": MARKED,
    }
    chat = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": messages, "gen_ai.output.messages": messages}
    return request(
        span(TRACE, 1, values={"app.order_id": f"{WORD}2", "app.customer_id": NUMBER + 10**9, **unlisted}),
        span(TRACE, 2, 1, values=tool | {"gen_ai.tool.name": "lookup_order"}),
        span(TRACE, 3, 1, values=tool | {"gen_ai.tool.name": "issue_refund"}),
        span(TRACE, 4, 1, values=chat | {"gen_ai.usage.input_tokens": 12}, events=[{"name": f"asked for {WORD}"}]),
        tool_span(
            TRACE,
            5,
            1,
            status={"code": 2, "message": f"KeyError('{WORD}')"},
            events=[{"name": "exception", "attributes": exception}],
            links=[{"trace_id": b"\x08" * 16, "span_id": (2).to_bytes(8), "attributes": attributes(unlisted)}],
        ),
    )


def marked_logs():
    record = {"trace_id": TRACE, "span_id": (4).to_bytes(8), "event_name": "gen_ai.user.message"}
    return logs_request(record | {"body": attributes({"": MARKED})[0]["value"], "attributes": attributes(MARKED)})


def test_no_content_or_secret_is_in_findings_logs_metrics_or_error_messages(command, backend):
    echo = Reply(400, body=f"cannot store {WORD}".encode())
    backend.respond = lambda signal, body: echo if signal == "logs" and WORD.encode() in body else Reply()
    url = backend.http_url.replace("//", f"//user:{WORD}@") + f"/v1/traces?key={WORD}"
    options = ("--contracts", SUPPORT_CONTRACT, "--settle", "0", "--own-metrics-interval", "0.2")
    service = command(*options, FIRSTFAULT_EXPORT=url, FIRSTFAULT_EXPORT_HEADERS=f"x-key={WORD}").ready()
    service.send(marked_logs(), logs_request({"severity_text": "INFO"}), signal="logs")
    service.send(marked_trace())
    backend.verdicts()
    wrong = [{"spanId": NUMBER}, {"kind": [WORD]}, {"flags": NUMBER * 99}, {"endTimeUnixNano": WORD}, {"name": MARKED}]
    bodies = [json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [each]}]}]}) for each in wrong]
    errors = [service.post(body, kind=JSON) for body in (*bodies, WORD)]
    errors += [service.post(WORD.encode(), **how) for how in ({}, {"kind": WORD}, {"signal": WORD})]
    errors.append(service.post(b"x", headers={"Content-Encoding": WORD}))
    with socket.create_connection(("127.0.0.1", int(service.addresses["http"].split(":")[1]))) as raw:
        raw.sendall(f"POST /v1/traces HTTP/1.1\r\nBad Header {WORD}\r\n\r\n".encode())
        raw.recv(1)
    eventually(lambda: b"firstfault_verdicts" in b"".join(backend.taken["metrics"]) and service.logged("for good"))
    page = service.http("GET", "/metrics").body
    service.stop()

    ours = [each.SerializeToString() for each in backend.spans(("fault", "verdict"))]
    assert {"fault: order-id-mapped", "fault: failed_span"} <= {each.name for each in backend.spans()}
    assert all(response.status >= 400 for response in errors)
    output = "".join(service.stdout + service.stderr).encode()
    assert leaks(*ours, output, page, *backend.taken["metrics"], *(response.body for response in errors)) == []
    assert all(line.startswith("{") for line in service.stderr)
    assert backend.headers["x-key"] == WORD


@pytest.mark.parametrize("mode", ["stream", "hold"])
def test_with_strip_content_the_backend_gets_no_content_and_the_checks_still_saw_it(serve, backend, mode):
    service = serve(mode=mode, strip_content=True)
    service.send(marked_logs(), signal="logs")
    service.send(marked_trace())
    service.wait(6)
    assert leaks(marked_trace(), marked_logs()) == [marked_trace(), marked_logs()]
    assert leaks(*backend.taken["traces"], *backend.taken["logs"]) == []
    assert backend.spans("fault: order-id-mapped")
    assert facts(backend.originals()[3]) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.usage.input_tokens": 12,
        "firstfault.stripped": 3,
    }
    (group,) = ExportLogsServiceRequest.FromString(*backend.taken["logs"]).resource_logs
    assert group.scope_logs[0].log_records[0].event_name == "gen_ai.user.message"


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["stream", "hold"])
@pytest.mark.parametrize("earlier", [{}, {"strip_content": True, "keep_attributes": ["acme.*"]}], ids=["off", "wider"])
def test_what_was_queued_under_other_settings_is_sent_as_if_it_had_come_now(serve, backend, tmp_path, mode, earlier):
    def run(**settings):
        service = serve(mode=mode, **settings)
        service.send(marked_logs(), signal="logs")
        service.send(marked_trace())
        service.wait(6, drain=False)
        eventually(lambda: service.metric("verdicts"))
        return service

    def seen():
        return [(each.name, facts(each), [facts(event) for event in each.events]) for each in backend.spans()]

    run(strip_content=True, data_dir=tmp_path / "reference").drained()
    expected = seen()
    backend.taken["traces"].clear()
    backend.respond = lambda *_: DOWN
    run(**earlier).stop()
    backend.respond = lambda *_: Reply()
    serve(mode=mode, strip_content=True).drained()
    assert (leaks(*backend.taken["traces"], *backend.taken["logs"]), len(backend.taken["logs"])) == ([], 2)
    assert seen() == expected


def test_what_was_queued_before_strip_content_was_switched_on_is_stripped(serve, backend):
    backend.respond = lambda *_: DOWN
    service = serve()
    service.send(marked_logs(), signal="logs")
    service.send(marked_trace())
    service.stop()
    backend.respond = lambda *_: Reply()
    serve(strip_content=True).drained()
    assert (len(backend.originals()), len(backend.taken["logs"])) == (5, 1)
    assert leaks(*backend.taken["traces"], *backend.taken["logs"]) == []


def test_keep_attributes_names_more_to_forward():
    (stripped,) = spans_in(Stripper(["app.*"]).request("traces", request(span(TRACE, 1, values={"app.id": 1, "x": 2}))))
    assert facts(stripped) == {"app.id": 1, "firstfault.stripped": 1}


@pytest.mark.parametrize("folder", sorted(path.parent.name for path in TRACES.glob("*/tool-error.jsonl.gz")))
def test_stripping_leaves_no_id_or_word_of_a_recorded_conversation_in_any_dialect(folder):
    words = (b"ord_", b"cus_", b"clm_", b"pol_", b"Traceback", b"You are", b" the ")
    requests = [(s, to_protobuf(s, line)) for s in ("traces", "logs") for line in lines(folder, "tool-error", s)]
    assert any(word in body for _, body in requests for word in words)
    stripped = [(signal, Stripper([]).request(signal, body)) for signal, body in requests]
    assert [word for _, body in stripped for word in words if word in body] == []
    before, after = (
        [each.span_id for s, body in side if s == "traces" for each in spans_in(body)] for side in (requests, stripped)
    )
    assert before == after


@pytest.mark.parametrize("mode", ["stream", "hold"])
def test_content_leaves_the_data_directory_when_retention_ends(serve, backend, mode):
    service = serve(mode=mode)
    service.send(marked_logs(), signal="logs")
    service.send(marked_trace(), request(span(os.urandom(16), 1, name=WORD * 10_000)))

    def on_disk():
        return leaks(*(path.read_bytes() for path in service.data_dir.iterdir()))

    service.wait(6)
    service.wait(590)
    assert on_disk()
    service.wait(10)
    service.wait(30)
    eventually(lambda: not on_disk())


def test_the_data_directory_and_all_in_it_are_private(serve, tmp_path):
    (tmp_path / "data").mkdir(mode=0o755)
    service = serve(export=[])
    service.send(marked_trace())
    service.wait(6)
    paths = [service.data_dir, *service.data_dir.rglob("*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o700, 0o600}
    assert len(list(read_traces([service.data_dir / "export"]))) == 1


def test_stripping_takes_content_out_of_names_and_error_types_and_keeps_a_route():
    routed = span(TRACE, 2, name="GET /users/{id}/cards", values={"http.route": "/users/{id}/cards"})
    typed = span(TRACE, 3, values={"error.type": "std::io::Error"})
    values = {"error.type": f"No user named {WORD}", "resource.name": f"GET /users/{WORD}"}
    raised = [{"name": "exception", "attributes": attributes({"exception.type": f"{WORD} is not known"})}]
    leaky = span(TRACE, 1, name=f"GET https://shop.example/users/{WORD}?n={NUMBER}", values=values, events=raised)
    stripped = Stripper([]).request("traces", request(leaky, routed, typed))
    first, *others = spans_in(stripped)
    assert (leaks(stripped), first.name, others) == ([], "GET https://shop.example/users/…", [routed, typed])
