import pytest

from tests.support.runs import RunBuilder, exchange, judge, text

STATES = """
    checks:
      - {id: states, at: answer, for_each: 'results("book*")', expect: 'mentions(output, item.ref)'}
"""


def batch(*answers):
    run = RunBuilder()
    run.answers = []
    for number, words in enumerate(answers):
        with run.agent():
            run.tool("book_room", {"guest": number}, {"ref": f"ref_{number}"})
            run.answers.append(run.answer(words))
    return run


def test_each_invocation_of_a_batch_answers_for_its_own_calls(contract):
    assert judge(batch("ref_0", "ref_1"), contract(STATES)).outcomes == {"states": {"pass": 2}}


def test_an_earlier_answer_of_a_batch_is_checked_but_may_have_been_a_draft(contract):
    run = batch("oops", "ref_1")
    (finding,) = judge(run, contract(STATES)).findings
    assert (finding.span_id, finding.confidence) == (run.answers[0].span_id, "uncertain")


def test_a_lost_answer_is_unknown_for_each_result(contract):
    run = RunBuilder()
    with run.agent():
        run.call("book_room", {}, {"ref": "ref_0"})
    assert [u.reason for u in judge(run, contract(STATES)).unknown] == ["no final answer recorded"]


@pytest.mark.parametrize(("answer", "verdict"), [({"note": "fine"}, "passed"), ({"note": "SSN 1"}, "failed")])
def test_a_text_check_reads_an_answer_that_happens_to_be_json(contract, answer, verdict):
    path = contract("match: {span: request}\nchecks: [{id: c, at: answer, expect: \"!output.contains('SSN')\"}]")
    assert judge(batch(answer), path).verdict == verdict


@pytest.mark.parametrize(("result", "verdict"), [("She has no allergies", "unknown"), ({"rows": 1}, "failed")])
def test_a_call_that_a_sub_agent_may_have_made_in_an_earlier_turn_is_unknown(contract, result, verdict):
    run = RunBuilder(
        "Yes", history=[text("user", "Hi"), *exchange("c0", "records", {}, result), text("assistant", "?")]
    )
    run.call("prescribe", {}, {})
    path = contract("checks: [{id: c, at: {tool: prescribe}, preceded_by: {tool: get_patient}}]")
    assert judge(run, path).verdict == verdict
