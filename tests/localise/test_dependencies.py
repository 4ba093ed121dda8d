import pytest

from tests.support.runs import UNRECORDED, RunBuilder, judge, located

TWO_TOOLS = """
    checks:
      - {id: found, at: {tool: find}, severity: warn, expect: output.mine}
      - {id: paid, at: {tool: pay}, expect: output.paid%s}
"""


def find_then_pay(found, paid_for, request="Hello"):
    run = RunBuilder(request)
    with run.agent():
        run.call("find", {}, found)
        run.call("pay", {"id": paid_for}, {"paid": False})
    return run


def shape(report):
    return [(finding.check, [symptom.check for symptom in finding.symptoms]) for finding in report.findings]


def test_coming_earlier_in_the_conversation_is_no_dependency(contract):
    report = judge(find_then_pay({"mine": False, "id": "ord_11"}, "ord_22"), contract(TWO_TOOLS % ""))
    assert shape(report) == [("found", []), ("paid", [])]


def test_an_id_taken_from_a_bad_result_makes_a_symptom_whose_severity_the_finding_takes(contract):
    report = judge(find_then_pay({"mine": False, "id": "ord_11"}, "ord_11"), contract(TWO_TOOLS % ""))
    assert (shape(report), report.findings[0].severity) == ([("found", ["paid"])], "block")


def test_an_id_that_the_user_gave_does_not_come_from_the_result_that_repeats_it(contract):
    run = find_then_pay({"mine": False, "id": "ord_11"}, "ord_11", "Pay ord_11")
    assert len(judge(run, contract(TWO_TOOLS % "")).findings) == 2


def test_depends_on_reaches_the_nearest_earlier_step(contract):
    path = contract(TWO_TOOLS % ", depends_on: [found]")
    assert shape(judge(find_then_pay({"mine": False}, "x"), path)) == [("found", ["paid"])]
    run = RunBuilder()
    run.tool("find", {"id": "a"}, {"mine": False})
    run.tool("find", {"id": "b"}, {"mine": True})
    run.tool("pay", {}, {"paid": False})
    run.tool("find", {"id": "c"}, {"mine": False})
    assert shape(judge(run, path)) == [("found", []), ("paid", []), ("found", [])]


def test_an_unknown_prerequisite_makes_a_finding_uncertain_and_is_named(contract):
    run = RunBuilder()
    find = run.tool("find", {}, UNRECORDED)
    run.tool("pay", {}, {"paid": False})
    (finding,) = judge(run, contract(TWO_TOOLS % ", depends_on: found")).findings
    assert (finding.confidence, [(u.check, u.span_id) for u in finding.unverified]) == (
        "uncertain",
        [("found", find.span_id)],
    )


@pytest.mark.parametrize(("gap", "confidence"), [(False, "confirmed"), (True, "uncertain")])
def test_a_prerequisite_that_did_not_run_casts_doubt_only_in_a_trace_with_gaps(contract, gap, confidence):
    run = RunBuilder()
    run.tool("pay", {}, {"paid": False})
    if gap:
        run.add("stray").parent_id = "f" * 16
    assert judge(run, contract(TWO_TOOLS % ", depends_on: found")).findings[0].confidence == confidence


def test_an_agents_bad_input_explains_what_fails_inside_it_and_its_output(contract):
    run = RunBuilder({"topic": "x"})
    with run.agent("clerk") as agent:
        run.call("find", {}, error="KeyError")
        run.answer("Sorry")
    path = contract("""
        checks:
          - {id: told, at: {agent: clerk}, expect: "mentions(output, 'done')"}
          - {id: briefed, at: {agent: clerk}, expect: has(input.user)}
    """)
    report = judge(run, path)
    assert (located(report), shape(report)) == ([("briefed", agent.span_id)], [("briefed", ["told", "failed_span"])])


@pytest.mark.parametrize(
    ("owner", "expected"), [("one", [("a", ["inband_error", "b"])]), ("two", [("a", ["inband_error"]), ("b", [])])]
)
def test_one_owners_failures_at_a_boundary_merge_and_a_rule_yields_to_them(contract, owner, expected):
    run = RunBuilder()
    run.tool("pay", {}, {"error": "declined"})
    path = contract(f"""
        checks:
          - {{id: a, owner: one, at: {{tool: pay}}, expect: has(output.a)}}
          - {{id: b, owner: {owner}, at: {{tool: pay}}, expect: has(output.b)}}
    """)
    assert [(check, sorted(symptoms)) for check, symptoms in shape(judge(run, path))] == [
        (c, sorted(s)) for c, s in expected
    ]


def test_two_invocations_of_one_agent_stay_two():
    run = RunBuilder()
    failed = []
    for agent_id in ("worker-1", "worker-2"):
        with run.agent("worker", agent_id):
            failed.append(run.tool("fetch", {"id": "A"}, error="OSError").span_id)
    assert [(f.span_id, f.agent, f.agent_id) for f in judge(run).findings] == [
        (failed[0], "worker", "worker-1"),
        (failed[1], "worker", "worker-2"),
    ]


def test_a_cycle_of_links_is_broken_and_noted():
    run = RunBuilder()
    first = run.tool("a", {}, error="OSError")
    second = run.tool("b", {}, error="OSError", links=[first])
    first.links = [(first.trace_id, second.span_id)]
    report = judge(run)
    assert (len(report.findings), report.notes) == (1, ("the trace's causal edges form a cycle, which was broken",))


NO_SECRET = "  - {id: discreet, at: answer, expect: \"!output.contains('SSN')\"}\n"


@pytest.mark.parametrize(
    ("check", "findings"),
    [
        ("true", {"failed_span", "discreet"}),
        ("step.duration_ms < 1", {"failed_span", "discreet"}),
        ("output.rows > 0", {"failed_span"}),
    ],
)
def test_an_error_inside_a_call_explains_the_answer_only_if_it_spoiled_the_result(contract, check, findings):
    run = RunBuilder()
    with run.agent():
        with run.inside(run.call("find", {}, {"rows": 0})):
            run.add("GET", error="503")
        run.answer("The SSN is 1")
    report = judge(run, contract(f"checks:\n  - {{id: own, at: {{tool: find}}, expect: {check}}}\n{NO_SECRET}"))
    assert {finding.check for finding in report.findings} - {"own"} == findings
