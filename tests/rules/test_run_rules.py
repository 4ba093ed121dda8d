import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

import firstfault
from firstfault.cli.main import main
from firstfault.model.taxonomy import CATEGORIES
from firstfault.rules.registry import BUILT_IN
from tests.support.corpus import TRACES
from tests.support.runs import UNRECORDED, RunBuilder, judge, located


def retrieve(run, documents, **attributes):
    return run.add(
        "retrieval faq", {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": documents, **attributes}
    )


@pytest.mark.parametrize(
    ("documents", "attributes", "verdict"),
    [
        ("[]", {}, "failed"),
        (UNRECORDED, {"result_count": 0}, "failed"),
        ('[{"id": 1}]', {}, "passed"),
        (UNRECORDED, {}, "unknown"),
    ],
)
def test_only_a_retrieval_that_is_recorded_as_empty_fails(documents, attributes, verdict):
    run = RunBuilder()
    retrieve(run, documents, **attributes)
    assert judge(run).verdict == verdict


def test_an_empty_retrieval_that_is_then_widened_has_recovered():
    run = RunBuilder()
    retrieve(run, "[]", **{"gen_ai.retrieval.query.text": "narrow"})
    wide = retrieve(run, '[{"id": 1}]', **{"gen_ai.retrieval.query.text": "wide"})
    assert [(f.check, f.recovered_by) for f in judge(run).findings] == [("empty_retrieval", wide.span_id)]


def rally(handoffs, work=lambda run, turn: None, payload=lambda turn: {}):
    run = RunBuilder()
    run.askers = []
    for turn in range(handoffs):
        me, other = ("a", "b") if turn % 2 == 0 else ("b", "a")
        with run.agent(me):
            work(run, turn)
            run.ask(f"transfer_to_{other}", payload(turn))
            run.askers.append(run.spans[-1])
    return run


def test_two_round_trips_with_no_work_are_a_loop_at_the_first_handoff():
    run = rally(4)
    assert located(judge(run)) == [("handoff_loop", run.askers[0].span_id)]
    assert [judge(rally(3)).findings, judge(run, handoff_round_trips=3).findings] == [(), ()]


def test_round_trips_that_do_new_work_or_carry_news_are_healthy():
    working = rally(6, work=lambda run, turn: turn % 2 and run.tool("fetch", {"page": turn}, {}))
    drafting = rally(6, payload=lambda turn: {"draft": turn})
    assert [judge(working).findings, judge(drafting).findings] == [(), ()]


def test_a_loop_explains_the_agent_that_gave_up_but_hides_no_wrong_answer(contract):
    run = RunBuilder()
    with run.agent(error="MaxTurnsExceeded"):
        for _ in range(3):
            run.call("poll", {}, {})
        run.answer("It is ready")
    report = judge(run, contract("checks: [{id: told, at: answer, expect: false}]\nmatch: {tool: poll}"))
    assert {f.check: [s.check for s in f.symptoms] for f in report.findings} == {
        "told": ["failed_span"],
        "tool_loop": ["failed_span"],
    }


def test_calls_with_unrecorded_results_are_an_uncertain_loop_only_in_a_run_that_failed():
    run = RunBuilder(context={"task_success": False})
    calls = [run.tool("poll", {"job": 1}) for _ in range(3)]
    assert [(f.check, f.span_id, f.confidence) for f in judge(run).findings] == [
        ("tool_loop", calls[0].span_id, "uncertain")
    ]


def test_exhausted_retries_are_a_symptom_at_the_last_attempt():
    run = RunBuilder()
    attempts = [run.tool("fetch", {"id": 1}, error="OSError") for _ in range(3)]
    (finding,) = judge(run).findings
    assert firstfault.Symptom("retry_exhaustion", attempts[-1].span_id) in finding.symptoms
    assert [s.check for s in judge(run, retry_threshold=4).findings[0].symptoms] == ["failed_span"] * 2


@pytest.mark.parametrize(("later_error", "verdict"), [(None, "recovered"), ("TimeoutError", "failed")])
def test_an_injected_fault_is_the_first_finding_and_is_recovered_if_the_run_absorbed_it(later_error, verdict):
    run = RunBuilder()
    marked = retrieve(run, "[1]", **{"chaos.injected": True, "chaos.fault_type": "latency_spike"})
    run.answer("Done", error=later_error)
    report = judge(run)
    assert (report.verdict, located(report)[0]) == (verdict, ("injected_fault", marked.span_id))


@pytest.mark.parametrize(
    ("error", "checks", "status"),
    [(None, ["incomplete_task"], "unattributed"), ("OSError", ["failed_span"], "attributed")],
)
def test_a_failed_task_is_a_finding_only_if_nothing_else_explains_it(error, checks, status):
    run = RunBuilder(context={"task_success": False})
    run.answer("Done", error=error)
    report = judge(run)
    assert ([f.check for f in report.findings], report.attribution.status) == (checks, status)


@firstfault.rule("no_admin", severity="warn", owner="security", version=2)
def no_admin(run):
    for step in run.all(firstfault.Kind.TOOL):
        if isinstance(step.input, firstfault.Missing):
            yield firstfault.Violation(step, step.input.reason, unknown=True)
        elif step.input["role"] == "admin":
            yield firstfault.Violation(step, "it asked for the admin role", at_input=True)


def with_own_rule(arguments, **fields):
    run = RunBuilder()
    run.tool("grant", arguments, {}, **fields)
    return firstfault.Analyser(rules=[no_admin]).check(run.trace())


def test_a_users_rule_joins_the_same_graph():
    report = with_own_rule({"role": "admin"}, error="PermissionError")
    assert [(f.check, f.owner, [s.check for s in f.symptoms]) for f in report.findings] == [
        ("no_admin", "security", ["failed_span"])
    ]
    assert report.versions.rules["no_admin"] == 2


@pytest.mark.parametrize(
    ("arguments", "reason"), [(UNRECORDED, "content not recorded"), ({}, "the rule raised KeyError")]
)
def test_a_users_rule_that_cannot_decide_or_raises_makes_the_verdict_unknown(arguments, reason):
    report = with_own_rule(arguments)
    assert (report.verdict, [u.reason for u in report.unknown]) == ("unknown", [reason])


def test_an_installed_package_adds_a_rule_by_its_entry_point(tmp_path):
    (tmp_path / "house_rules.py").write_text(
        "import firstfault\n@firstfault.rule('always')\ndef always(run):\n"
        "    '''It never holds.'''\n    yield firstfault.Violation(run.root, 'as promised')\n"
    )
    (metadata := tmp_path / "house_rules-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: house-rules\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[firstfault.rules]\nalways = house_rules:always\n")

    def output(*arguments):
        command = [sys.executable, "-c", "from firstfault.cli.main import main; main()", *arguments]
        return subprocess.run(
            command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True
        ).stdout

    assert "It never holds." in output("rules", "always")
    assert "evidence  as promised" in output("check", str(TRACES / "maf-latest" / "healthy-test.jsonl.gz"))


@pytest.mark.parametrize("rule", BUILT_IN, ids=lambda rule: rule.check.id)
def test_the_rules_command_lists_and_explains_each_rule(rule):
    assert rule.manual.splitlines()[0] in CliRunner().invoke(main, ["rules"]).stdout
    explained = CliRunner().invoke(main, ["rules", rule.check.id]).stdout
    assert rule.manual in explained
    assert CATEGORIES[rule.check.category].next_step in explained
