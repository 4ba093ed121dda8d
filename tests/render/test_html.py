"""The page, as text and in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
import pytest

from firstfault import Analyser, render_html
from tests.support.corpus import labelled, support_analyser
from tests.support.long_runs import SHAPES
from tests.support.runs import RunBuilder, investigate

MARKUP = "\"'></title></svg><img src=/hit><script>top.hit=1</script><b id=hit>{{7*7}}"
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
).split()
# The report allows no script, so a page around it takes the measurements.
PROBE = """<!doctype html><iframe src="/report%s" style="width:1200px;height:700px;border:0"></iframe><pre></pre>
<script>onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  document.querySelector("pre").textContent = JSON.stringify({
    injected: Boolean(window.hit) || all("script, img, #hit").length > 0,
    elements: all("*").length,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    headline: all(".what").map(e => [e.textContent, e.getBoundingClientRect().bottom]),
    open: all(".run").map(e => e.open),
    nodes: all(".graph .node").map(e => ({
      role: e.classList[1],
      label: e.querySelector(".label").textContent,
      mark: e.querySelector(".mark").textContent.trim(),
      markWidth: e.querySelector(".mark").getBoundingClientRect().width,
      dashes: frames[0].getComputedStyle(e.querySelector("rect")).strokeDasharray,
    })),
    arrows: all(".graph .arrow").map(e => e.classList[1]),
  });
}</script>"""


@pytest.fixture
def browse(tmp_path):
    """Opens a page in Chromium. Returns what the probe saw, and the paths that the report asked for."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    pages, requested = {}, []

    class Pages(BaseHTTPRequestHandler):
        def do_GET(self):
            requested.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(pages.get(self.path, "").encode())

        def log_message(self, *arguments):
            pass

    def visit(page, fragment=""):
        pages.update({"/": PROBE % fragment, "/report": page})
        options = [*FLAGS, f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
        command = [chromium, *options, "--dump-dom", f"http://127.0.0.1:{server.server_port}/"]
        dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
        seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.DOTALL)[1]))
        return seen | {"requests": set(requested) - {*pages, "/favicon.ico"}}

    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield visit
        server.shutdown()


def broken(name, contract):
    """A run with a cause, a symptom and an unknown."""
    run = RunBuilder()
    with run.agent(name, error="OSError"):
        run.tool("unrecorded")
        run.call(name, {}, error="OSError")
    return investigate(run, contract("checks: [{id: seen, at: {tool: unrecorded}, expect: output.ok}]"))


def many_reports(number):
    sample = [support_analyser().investigate(trace) for _, trace in labelled("maf-latest")]
    return [msgspec.structs.replace(sample[n % len(sample)], trace_id=f"{n:032x}") for n in range(number)]


def test_in_a_browser_cause_symptom_and_unknown_differ_in_words_and_outline(browse, contract):
    seen = browse(render_html([broken("pay", contract)]))
    marked = {node["role"]: node for node in seen["nodes"] if node["role"] != "plain"}
    assert {role: node["mark"] for role, node in marked.items()} == {
        "cause": "✖ FIRST FAULT: failed_span",
        "symptom": "▲ symptom: failed_span",
        "unknown": "? unknown: seen",
    }
    assert len({node["dashes"] for node in marked.values()}) == 3
    assert sorted(seen["arrows"]) == ["explains", "request"]


@pytest.mark.parametrize("copies", [1, 2])
def test_in_a_browser_markup_in_span_names_is_text_even_without_the_policy(browse, contract, copies, monkeypatch):
    # Redaction would cut the markup short, and a report that 0.1.0 saved has it whole.
    monkeypatch.setattr("firstfault.run.step.without_content", lambda name, route="": name)
    page = re.sub("<meta http-equiv[^>]*>", "", render_html([broken(MARKUP, contract)] * copies))
    seen = browse(page)
    assert (seen["injected"], seen["requests"], seen["overflows"]) == (False, set(), False)
    (cause,) = [node for node in seen["nodes"] if node["role"] == "cause"]
    assert cause["label"] == f"tool {MARKUP}"
    assert cause["markWidth"] > 100


def test_in_a_browser_a_10000_span_run_opens_on_its_first_fault(browse):
    seen = browse(render_html([Analyser().investigate(SHAPES["workflow"](10_000)[0])]))
    ((headline, bottom),) = seen["headline"]
    assert headline.startswith("undelivered_message at route")
    assert bottom < 300
    assert [node["role"] for node in seen["nodes"]].count("cause") == 1
    assert seen["elements"] < 10_000


def test_in_a_browser_5000_runs_stay_light_and_a_link_opens_its_run(browse):
    seen = browse(render_html(many_reports(5000)), "#run-3")
    assert seen["elements"] < 20_000
    assert seen["open"][:4] == [True, False, True, False]


def test_the_page_refers_to_nothing_outside_itself_and_every_link_has_a_target():
    page = render_html(many_reports(200))
    references = set(re.findall(r'(?:href="|src="|url\()([^")]*)', page)) - {"data:,"}
    assert references <= {f"#{name}" for name in re.findall(r' id="([^"]*)"', page)}
    assert ("<script" in page, "@import" in page, "default-src 'none'" in page) == (False, False, True)


def test_every_run_with_a_finding_can_be_found_by_its_id():
    reports = many_reports(500)
    assert set(re.findall("[0-9a-f]{32}", render_html(reports))) >= {r.trace_id for r in reports if r.findings}


def test_a_character_that_reverses_text_is_spelled_out(contract):
    page = render_html([broken("a\u202eb", contract)])
    assert ("\u202e" in page, "tool a\\u202eb" in page) == (False, True)


def test_a_report_without_an_investigation_says_what_needs_the_trace():
    page = render_html([support_analyser().check(labelled("maf-latest", "tool-error")[0][1])])
    assert ("First fault" in page, "Causal graph" in page, "need the trace" in page) == (True, False, True)
