"""What the exported spans say."""

import pytest
from msgspec.structs import replace

from firstfault.otlp.protobuf import decode_span
from firstfault.otlp.span import Emitter
from firstfault.render.spans import Exported, WireSpan, revise
from tests.support.sdk import App, span_id

CONTRACT = """
require_complete: true
policy: [{id: reviewed, check: live, severity: warn}]
checks:
  - {id: live, version: 2, at: {tool: pay}, expect: input.amount < 5}
  - {id: blind, at: {tool: pay}, expect: recorded.approved}
  - {id: tried, shadow: true, at: answer, expect: 'mentions(output, "paid")', boundary: apart}
"""


def test_the_verdict_span_carries_status_shadow_results_and_grades_and_only_live_findings_get_spans(contract):
    app = App()
    with app.agent():
        app.tool("pay", {"amount": 9}, {})
        answer = app.answer("Done", {"evaluations.0.evaluation.name": "tone", "evaluations.0.evaluation.label": "pass"})
    added, _ = revise(app.check(contract(CONTRACT)), "settled", Exported(), lambda _: b"")
    spans = {span.name: span.attributes for span in (decode_span(data, Emitter.of({})) for _, data in added)}
    assert list(spans) == ["fault: live", "verdict: failed"]
    finding, verdict = spans.values()
    assert (finding["firstfault.check_version"], finding["firstfault.policy"]) == (2, "reviewed")
    status = [verdict[f"firstfault.{part}"] for part in ("execution", "behaviour", "workflow")]
    assert status == ["passed", "failed", "unchecked"]
    assert verdict["firstfault.shadow"] == [f'tried at {span_id(answer)}: output does not mention "paid"']
    assert verdict["firstfault.evaluations"] == [f"tone at {span_id(answer)}: pass"]
    assert verdict["firstfault.blocked"] == ["contract@1 requires complete evidence, but 1 check could not be decided"]


PAYMENTS = """
checks:
  - {id: small, owner: payments, at: {tool: pay}, expect: input.amount < 5}
  - {id: seen, at: {tool: pay}, expect: recorded.approved}
"""


def payment(contract, amount, agent="agent"):
    app = App()
    with app.agent(agent):
        paid = app.tool("pay", {"amount": amount}, {})
        app.answer("Done")
    return app.check(contract(PAYMENTS)), span_id(paid)


def said(report, before=None, parent=b""):
    added, after = revise(report, "settled", before or Exported(), lambda _: parent)
    return [decode_span(data, Emitter.of({})) for _, data in added], after


def test_the_summaries_tell_the_first_fault_its_evidence_and_its_owner(contract):
    report, _ = payment(contract, 9, "cashier")
    (finding, verdict), _ = said(report)
    evidence = report.findings[0].evidence
    story = ["small failed at tool pay, in cashier.", f"Evidence: {evidence}", "Owner: payments"]
    assert finding.attributes["output.value"].split("\n\n")[:3] == story
    assert verdict.attributes["output.value"].split("\n\n")[:3] == [f"First fault: {story[0]}", *story[1:]]
    assert finding.attributes["langfuse.observation.metadata.owner"] == "payments"


def test_the_attribute_that_sorts_first_holds_the_evidence(contract):
    report, _ = payment(contract, 9)
    evidence = report.findings[0].evidence
    firsts = [span.attributes[min(span.attributes, key=str.lower)] for span in said(report)[0]]
    assert firsts == [evidence, f"small at tool pay: {evidence}"]


def test_the_summary_of_an_unknown_verdict_says_what_is_missing(contract):
    report, _ = payment(contract, 1)
    (verdict,), _ = said(report)
    assert report.verdict == "unknown"
    assert verdict.attributes["output.value"].endswith(f"Not established: {report.unknown[0].reason}")
    assert "langfuse.observation.level" not in verdict.attributes


def test_only_the_summary_is_too_long_to_index_and_it_is_cut_too(contract):
    report, _ = payment(contract, 9)
    report = replace(report, findings=(replace(report.findings[0], evidence="x" * 9000),))
    for span in said(report)[0]:
        long = {key: len(value) for key, value in span.attributes.items() if type(value) is str and len(value) > 255}
        assert long == {"output.value": 2000}


@pytest.mark.parametrize(
    ("parent", "ours"),
    [((5000, 9000), (8000, 9000)), ((5000, 5001), (5000, 5001)), ((5000, 0), (5000, 5000)), ((5000, 7), (7, 7))],
)
def test_a_span_takes_the_last_microsecond_of_its_parent(contract, parent, ours):
    data = WireSpan(start_time_unix_nano=parent[0], end_time_unix_nano=parent[1]).SerializeToString()
    assert {(span.start, span.end) for span in said(payment(contract, 9)[0], parent=data)[0]} == {ours}


def test_a_finding_keeps_its_key_through_revisions_and_is_withdrawn_by_it(contract):
    report, paid = payment(contract, 9)
    (first, _), state = said(report)
    (second, _), state = said(replace(report, findings=(replace(report.findings[0], evidence="other"),)), state)
    (verdict,), _ = said(replace(report, verdict="passed", findings=()), state)
    key = first.attributes["firstfault.key"]
    assert (key.partition("/")[0], second.attributes["firstfault.key"]) == (paid, key)
    assert verdict.attributes["firstfault.withdrawn_keys"] == [key]
