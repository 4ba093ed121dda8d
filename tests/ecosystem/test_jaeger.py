"""Recorded runs go through `serve` to a real Jaeger, and are found and read there."""

import json
from urllib.parse import urlencode

import pytest

from firstfault.pipeline.protocol import PROTOBUF
from tests.ecosystem import ui_runs
from tests.ecosystem.programs import jaeger as program
from tests.ecosystem.programs.chromium import chromium
from tests.ecosystem.programs.web import fetch, fetch_json
from tests.ecosystem.ui_runs import EVIDENCE, OWNER, SERVICE, documented, runs
from tests.pipeline.harness.backend import eventually

DIRECT = "sent without firstfault"


@pytest.fixture(scope="module")
def jaeger(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jaeger")
    with program.jaeger(folder) as running:
        ui_runs.send_through_serve(folder, running.otlp_grpc)
        for run in runs(DIRECT):
            fetch(f"{running.otlp_http}/v1/traces", run.request, {"Content-Type": PROTOBUF})
        expected = {run.trace_id: run.spans_with_ours for run in runs()}
        expected |= {run.trace_id: run.report.span_count for run in runs(DIRECT)}
        eventually(lambda: {trace_id: len(spans) for trace_id, spans in search(running).items()} == expected)
        yield running


def search_query(typed):
    """As the search form makes it of what is typed under Tags."""
    return urlencode({"service": SERVICE, "limit": 1000, "tags": json.dumps(dict(t.split("=") for t in typed.split()))})


def search(jaeger, typed=""):
    found = fetch_json(f"{jaeger.url}/api/traces?{search_query(typed)}")["data"]
    return {trace["traceID"].zfill(32): trace["spans"] for trace in found}


def tags(span):
    return {tag["key"]: tag["value"] for tag in span["tags"]}


def test_one_search_returns_exactly_the_traces_judged_failed(jaeger):
    assert search(jaeger, documented("firstfault.verdict=failed")).keys() == ui_runs.failed()


def test_one_search_returns_exactly_one_owners_findings(jaeger):
    found = search(jaeger, documented(f"firstfault.owner={OWNER}"))
    assert found.keys() == {trace_id for trace_id, _ in ui_runs.owned()}
    assert ui_runs.owned() == {
        (trace_id, span["references"][0]["spanID"])
        for trace_id, spans in found.items()
        for span in spans
        if tags(span).get("firstfault.owner") == OWNER
    }


def test_tokens_errors_and_durations_are_what_they_are_without_us(jaeger):
    everything, with_errors = search(jaeger), search(jaeger, "error=true")

    def totals(run):
        spans = everything[run.trace_id]
        values = [pair for span in spans for pair in tags(span).items()]
        return {
            "tokens": sum(value for key, value in values if "token" in key and type(value) is int),
            "errors": values.count(("error", True)),
            "found as an error": run.trace_id in with_errors,
            "duration": max(span["duration"] for span in spans),
        }

    direct = [totals(run) for run in runs(DIRECT)]
    assert [totals(run) for run in runs()] == direct
    assert all(any(each[key] for each in direct) for key in direct[0])


def test_jaeger_has_no_warning_about_our_spans(jaeger):
    ours = [span for spans in search(jaeger).values() for span in spans if "firstfault.revision" in tags(span)]
    assert len(ours) > len(runs())
    assert [span["warnings"] for span in ours if span["warnings"]] == []


@pytest.mark.skipif(not program.has_pages(), reason="Jaeger's pages come from conda-forge, by micromamba")
def test_the_page_lists_the_failed_traces_and_one_click_in_a_trace_shows_the_evidence(jaeger, tmp_path):
    with chromium(tmp_path) as page:
        page.open(f"{jaeger.url}/search?{search_query('firstfault.verdict=failed')}")
        page.shows(f"{len(ui_runs.failed())} Traces")
        page.open(f"{jaeger.url}/trace/{ui_runs.wrong_argument().trace_id}", height=900)
        page.click("fault: order-id-mapped")
        page.click("verdict: failed")
        page.shows(f"_firstfault={EVIDENCE}", f"_firstfault=order-id-mapped at tool lookup_order: {EVIDENCE}")
        page.screenshot(tmp_path / "jaeger.png")
