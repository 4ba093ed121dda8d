"""What policy and outside grades add to the exported spans."""

from firstfault.otlp.protobuf import decode_span
from firstfault.otlp.span import Source
from firstfault.report.spans import Exported, revise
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
    spans = {span.name: span.attributes for span in (decode_span(data, Source.of({})) for _, data in added)}
    assert list(spans) == ["fault: live", "verdict: failed"]
    finding, verdict = spans.values()
    assert (finding["firstfault.check_version"], finding["firstfault.policy"]) == (2, "reviewed")
    status = [verdict[f"firstfault.{part}"] for part in ("execution", "behaviour", "workflow")]
    assert status == ["passed", "failed", "unchecked"]
    assert verdict["firstfault.shadow"] == [f'tried at {span_id(answer)}: output does not mention "paid"']
    assert verdict["firstfault.evaluations"] == [f"tone at {span_id(answer)}: pass"]
    assert verdict["firstfault.blocked"] == ["contract@1 requires complete evidence, but 1 check could not be decided"]
