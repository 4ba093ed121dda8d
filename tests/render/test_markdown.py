import re

import msgspec
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from firstfault import Analyser, render_markdown
from firstfault.model.report import Draft
from firstfault.render.markdown import escape
from firstfault.render.terminal import printable
from tests.support.corpus import labelled, support_analyser
from tests.support.long_runs import SHAPES
from tests.support.runs import RunBuilder, investigate

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKUP = "<img src=x> [a](b) ![c](d) *e* _f_ `g` ``` ~~h~~ | &amp; \\\n# i"


def reports(scenario):
    return [support_analyser().investigate(trace) for _, trace in labelled("maf-latest", scenario)]


def headings(page):
    return re.findall("^#+ (.*)", page, re.MULTILINE)


def test_one_run_is_told_from_verdict_to_limits():
    (report, _) = reports("two-faults")
    assert headings(render_markdown([report])) == [
        f"Failed: trace {report.trace_id}",
        "First fault: order-is-the-customers",
        "Contributing factors",
        "Key events",
        "Tokens, time and cost",
        "Next steps",
        "Not established",
    ]


def test_an_efficiency_finding_gives_its_measurement_saving_and_risk():
    page = render_markdown(reports("tool-loop")[:1])
    assert re.search(r"\| Duplicate calls \| .* ran 5 times .* \| [\d,]+ tokens, \d+ ms, \$[\d.]+ \| Low\. ", page)


def test_many_runs_are_grouped_by_check_and_owner_with_blockers_first():
    page = render_markdown([*reports("tool-loop"), *reports("wrong-argument"), *reports("recovered-retry")])
    assert page.startswith("# 4 of 6 runs failed\n\n4 failed, 2 recovered.")
    assert re.findall(r"^\| (\S+) \| (\S+) \| (?:block|warn) \| (\d) \| (\d) \|", page, re.MULTILINE) == [
        ("order-id-mapped", "request-adapter", "2", "2"),
        ("tool_loop", "support-triage", "2", "2"),
        ("failed_span", "support-triage", "2", "0"),
    ]


def test_no_runs_make_a_page_that_says_so():
    assert render_markdown([]) == "# No runs\n"


def test_a_huge_run_and_thousands_of_runs_fit_in_a_comment():
    sample = reports("*")
    many = (msgspec.structs.replace(sample[n % len(sample)], trace_id=f"{n:032x}") for n in range(5000))
    assert len(render_markdown(many)) < 65_536
    assert len(render_markdown([Analyser().investigate(SHAPES["retries"](10_000)[0])])) < 65_536


def test_markup_in_names_adds_no_element():
    def elements(name):
        run = RunBuilder()
        with run.agent(name, error="OSError"):
            run.tool(name, {}, error="OSError")
            run.tool(name + "2", {}, error="OSError")
        report = investigate(run)
        return re.findall(r"<\w+", PARSER.render(render_markdown([report]) + "\n" + render_markdown([report] * 2)))

    assert elements(MARKUP) == elements("plain")


@given(st.text(st.sampled_from([*"\\`*_[]()<>|&~#!-+=.:@$ \n\u202e1aw"]), min_size=1).filter(str.strip))
@example("1. a")
@example("- - -")
@example("a_b_ _c")
def test_escaped_text_reads_back_as_itself(words):
    (inline,) = [token for token in PARSER.parse(f"- {escape(words)}") if token.type == "inline"]
    assert [child.type for child in inline.children] == ["text"]
    assert inline.children[0].content.replace("\u2060", "") == printable(words).strip()


def test_addresses_and_mentions_are_defused_and_plain_names_left_alone():
    assert escape("https://a.io www.a.io @team") == r"https\://a.io www\.a.io @&#8288;team"
    assert escape("lookup_order, support@1: $0.25") == "lookup_order, support@1: $0.25"


def test_of_many_drafts_only_the_examples_are_investigated_and_the_page_is_the_same():
    full = [*reports("wrong-argument"), *reports("healthy-test")] * 5
    investigated = []

    def draft(report):
        return Draft(msgspec.structs.replace(report, investigation=None), lambda: investigated.append(1) or report)

    assert render_markdown(map(draft, full)) == render_markdown(full)
    assert 0 < len(investigated) <= 6
