"""Recorded runs go through `serve` to a real Phoenix, and are found and read there.

With SAVE_SCREENSHOT=1 in the environment, the last test remakes docs/images/phoenix.png.
"""

import os
import sys
import time
from urllib.error import HTTPError

import pytest

from firstfault.pipeline.protocol import PROTOBUF
from tests.ecosystem import ui_runs
from tests.ecosystem.programs import phoenix as program
from tests.ecosystem.programs.chromium import chromium
from tests.ecosystem.programs.web import fetch, fetch_json
from tests.ecosystem.ui_runs import EVIDENCE, OWNER, Run, documented, runs
from tests.pipeline.harness.backend import eventually
from tests.pipeline.harness.traffic import request, span, tool_span
from tests.pipeline.test_end_to_end import run as run_command
from tests.support.corpus import ROOT

DIRECT, OTHERS = "direct", "others"
"""Projects: for the runs that are sent without firstfault, and for the tests that send their own."""
SPANS = """
query ($project: String!, $spans: String, $traces: String) {
  getProjectByName(name: $project) {
    spans(first: 1000, filterCondition: $spans, traceFilterCondition: $traces) { edges { node {
      spanId parentId trace { traceId }
    } } }
  }
}"""
TOTALS = """
query ($trace: String!) {
  getTraceByOtelId(traceId: $trace) {
    latencyMs errorCount costSummary { total { tokens cost } }
    rootSpan { cumulativeTokenCountPrompt cumulativeTokenCountCompletion propagatedStatusCode }
  }
}"""
ANNOTATIONS = """
query ($trace: String!) {
  getTraceByOtelId(traceId: $trace) {
    traceAnnotations { name label }
    spans(first: 1000) { edges { node { spanId spanAnnotations { name label } } } }
  }
}"""


@pytest.fixture(scope="module")
def phoenix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phoenix")
    with program.phoenix(folder) as url:
        for run in runs(DIRECT):
            send_directly(url, run.request, DIRECT)
        ui_runs.send_through_serve(folder, f"phoenix+{url}")
        eventually(lambda: len(spans(url)) == sum(run.spans_with_ours for run in runs()))
        eventually(lambda: all(annotations(url, run.trace_id) == expected_annotations(run) for run in runs()))
        yield url


@pytest.fixture
def serve_to_phoenix(serve, phoenix):
    def start(timeout=600, **settings):
        destination = {"url": f"phoenix+{phoenix}", "headers": {"x-project-name": OTHERS}, "timeout": timeout}
        return serve(export=[destination], **settings)

    return start


def send_directly(url, body, project):
    fetch(f"{url}/v1/traces", body, {"Content-Type": PROTOBUF, "x-project-name": project})


def ask(url, query, **variables):
    answer = fetch_json(f"{url}/graphql", {"query": query, "variables": variables})
    assert "errors" not in answer, answer
    (value,) = answer["data"].values()
    return value


def spans(url, project="default", **filters):
    """The query behind the tables of spans and traces."""
    return [edge["node"] for edge in ask(url, SPANS, project=project, **filters)["spans"]["edges"]]


def annotations(url, trace_id):
    """Each as (the span's id or "", name, label)."""
    if not (trace := ask(url, ANNOTATIONS, trace=trace_id)):
        return []
    holders = [("", trace["traceAnnotations"])]
    holders += [(edge["node"]["spanId"], edge["node"]["spanAnnotations"]) for edge in trace["spans"]["edges"]]
    return sorted((span_id, each["name"], each["label"]) for span_id, held in holders for each in held)


def expected_annotations(run):
    expected = [("", "verdict", run.report.verdict)]
    expected += [("", "verdict_cause", f.check) for f in run.report.findings if not f.recovered][:1]
    for f in run.report.findings:
        expected += [(f.span_id, "fault", f.check + " (recovered)" * f.recovered), (f.span_id, "owner", f.owner)]
    return sorted(expected)


@pytest.mark.parametrize(
    ("table", "condition"),
    [
        ("traces", "trace_annotations['verdict'].label == 'failed'"),
        ("spans", "attributes['firstfault']['verdict'] == 'failed'"),
    ],
)
def test_one_search_returns_exactly_the_traces_judged_failed(phoenix, table, condition):
    assert {each["trace"]["traceId"] for each in spans(phoenix, **{table: documented(condition)})} == ui_runs.failed()


@pytest.mark.parametrize(
    ("condition", "faulty"),
    [
        (f"annotations['owner'].label == '{OWNER}'", "spanId"),
        (f"attributes['firstfault']['owner'] == '{OWNER}'", "parentId"),
    ],
)
def test_one_search_returns_exactly_one_owners_findings(phoenix, condition, faulty):
    found = [(each["trace"]["traceId"], each[faulty]) for each in spans(phoenix, spans=documented(condition))]
    assert sorted(found) == sorted(ui_runs.owned())


def test_tokens_costs_errors_and_durations_are_what_they_are_without_us(phoenix):
    def totals(copies):
        found = [ask(phoenix, TOTALS, trace=run.trace_id) for run in copies]
        for each in found:  # Phoenix keeps microseconds, and adds costs in any order.
            each["latencyMs"] = pytest.approx(each["latencyMs"], abs=0.2) if copies is runs() else each["latencyMs"]
            each["costSummary"] = {key: round(value or 0, 9) for key, value in each["costSummary"]["total"].items()}
        return found

    eventually(lambda: totals(runs()) == totals(runs(DIRECT)))  # Costs are worked out in the background.
    direct = totals(runs(DIRECT))
    assert any(each["errorCount"] for each in direct)
    assert all(any(each["costSummary"][key] for each in direct) for key in ("tokens", "cost"))
    assert sum(bool(each["rootSpan"]["cumulativeTokenCountPrompt"]) for each in direct) > len(direct) / 2


def test_a_run_that_is_exported_twice_has_each_annotation_once(phoenix, serve_to_phoenix, tmp_path):
    run = Run("two-faults", copy="twice")
    for replica in ("one", "two"):
        service = serve_to_phoenix(data_dir=tmp_path / replica, mode="hold")
        service.send(run.request)
        service.wait(6)
        assert annotations(phoenix, run.trace_id) == expected_annotations(run)


def test_a_later_revision_replaces_the_annotations_of_the_earlier(phoenix, serve_to_phoenix):
    service, trace_id, error = serve_to_phoenix(), b"\x07" * 16, {"code": 2}
    service.send(request(span(trace_id, 1), tool_span(trace_id, 2, 1, status=error)))
    service.wait(6)
    assert (f"{2:016x}", "fault", "failed_span") in annotations(phoenix, trace_id.hex())
    service.send(request(tool_span(trace_id, 3, 2, "inner", status=error)))
    service.wait(6)
    assert [each for each in annotations(phoenix, trace_id.hex()) if each[1] != "owner"] == [
        ("", "verdict", "failed"),
        ("", "verdict_cause", "failed_span"),
        (f"{2:016x}", "fault", "withdrawn"),
        (f"{3:016x}", "fault", "failed_span"),
    ]


@pytest.mark.parametrize("timeout", [600, 5], ids=["while we wait", "after we gave up"])
def test_a_finding_is_annotated_when_its_span_reaches_phoenix_later_by_another_way(phoenix, serve_to_phoenix, timeout):
    run, service = Run("wrong-argument", copy=timeout), serve_to_phoenix(timeout, mode="findings")
    service.send(run.request)
    service.wait(6, drain=timeout == 5)
    eventually(lambda: annotations(phoenix, run.trace_id))
    assert bool(service.metric("queued_items")) == (timeout == 600)
    send_directly(phoenix, run.request, OTHERS)
    eventually(lambda: annotations(phoenix, run.trace_id) == expected_annotations(run))


def test_a_phoenix_that_asks_for_a_key_takes_spans_and_annotations_with_it(serve, tmp_path, monkeypatch):
    key, run = "0a" * 20, Run("wrong-argument")
    monkeypatch.setenv("KEY", key)
    secrets = {"PHOENIX_ENABLE_AUTH": "true", "PHOENIX_SECRET": "1b" * 20, "PHOENIX_ADMIN_SECRET": key}
    with program.phoenix(tmp_path, **secrets) as url:
        service = serve(export=[{"url": f"phoenix+{url}", "headers": {"Authorization": "Bearer ${env:KEY}"}}])
        service.send(run.request)
        service.wait(6)
        listing = f"{url}/v1/projects/default/span_annotations?span_ids={run.report.findings[0].span_id}"
        with pytest.raises(HTTPError, match="401"):
            fetch(listing)
        found = eventually(lambda: fetch_json(listing, headers={"Authorization": f"Bearer {key}"})["data"])
        assert {each["result"]["label"] for each in found} == {"order-id-mapped", OWNER}


def test_the_example_agents_fault_reaches_phoenix(phoenix, serve_to_phoenix):
    service = serve_to_phoenix()
    endpoint = f"http://{service.addresses['grpc']}"
    done = run_command(sys.executable, ROOT / "examples" / "refund_agent.py", OTEL_EXPORTER_OTLP_ENDPOINT=endpoint)
    service.wait(6)
    assert ("", "verdict_cause", "order-is-the-customers") in annotations(phoenix, done.stdout.split()[-1])


def test_the_list_shows_verdicts_and_one_click_in_a_trace_shows_the_evidence(phoenix, tmp_path):
    traces = f"{phoenix}/projects/{fetch_json(f'{phoenix}/v1/projects/default')['data']['id']}/traces"
    with chromium(tmp_path) as page:
        page.open(traces, width=2400, height=1400)
        page.shows("verdict\nfailed", "verdict\npassed")
        page.open(f"{traces}/{ui_runs.wrong_argument().trace_id}", width=1600, height=620)
        page.shows("verdict_cause\norder-id-mapped")
        page.click("fault: order-id-mapped")
        page.shows(f"Evidence: {EVIDENCE}", f"Owner: {OWNER}")
        if os.environ.get("SAVE_SCREENSHOT"):
            time.sleep(5)  # The rings beside the annotations are animated.
            page.screenshot(ROOT / "docs" / "images" / "phoenix.png", x=402, y=47, width=1198, height=532)
