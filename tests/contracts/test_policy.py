"""Policy, shadow mode and versions say what findings mean, and never where the fault is."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firstfault import ConfigError, load_contracts
from firstfault.contracts.versions import numbers
from firstfault.otlp.span import Emitter
from tests.support.commands import firstfault, write_runs
from tests.support.runs import RunBuilder, judge, located
from tests.support.sdk import PASSED, UNKNOWN, summary

CHECKS = """
checks:
  - {id: asked, owner: adapter, at: {tool: get_order}, expect: input.id == 1 %s}
  - {id: found, owner: orders, at: {tool: get_order}, expect: output.found, severity: warn %s}
"""


def lookup(order=2, version=None):
    run = RunBuilder(context={"service.version": version} if version else None)
    run.tool("get_order", {"id": order}, {"found": order == 1})
    return run


def file(head="", asked="", found=""):
    return head + CHECKS % (asked, found)


@pytest.mark.parametrize(
    ("rule", "severity"),
    [
        ("check: asked, severity: info", "warn"),
        ("check: '*', severity: info", "info"),
        ("category: validation_failure, severity: info", "info"),
        ("at: {tool: other}, severity: info", "block"),
        ("recovered: true, severity: info", "block"),
        ("confidence: uncertain, severity: info", "block"),
    ],
)
def test_a_rule_sets_the_severity_of_what_it_matches_and_changes_no_cause(contract, rule, severity):
    report = judge(lookup(), contract(file(f"policy: [{{id: reviewed, {rule}}}]")))
    verdict = "passed" if severity == "info" else "failed"
    assert (summary(report), report.findings[0].severity) == ((verdict, {"asked": ["found"]}), severity)


def test_the_first_matching_rule_wins_and_can_route_a_built_in_finding(contract):
    policy = """
        match: {tool: pay}
        policy:
          - {id: network, category: timeout, owner: networking}
          - {id: no-retried-payments, recovered: true, at: {tool: pay}, severity: block}
          - {id: transient, recovered: true, severity: info}
    """
    run = RunBuilder()
    run.tool("pay", {}, error="TimeoutError")
    run.tool("pay", {}, {})
    report = judge(run, contract(policy))
    (finding,) = report.findings
    assert (finding.owner, finding.severity, finding.policy) == ("networking", "block", "no-retried-payments")
    assert (report.verdict, report.status.execution) == ("recovered", "recovered")


def test_no_rule_turns_an_uncertain_finding_into_a_pass(contract):
    run = RunBuilder()
    run.tool("get_order", result={"found": False})
    report = judge(run, contract(file("policy: [{id: quiet, severity: info}]")))
    assert (report.verdict, report.findings[0].confidence, report.fails("warn")) == ("failed", "uncertain", True)


def test_a_retired_owners_findings_go_to_the_fallback_queue(contract):
    report = judge(lookup(), contract(file("fallback_owner: triage\nretired_owners: [adapter]")))
    assert report.findings[0].owner == "triage"


def test_a_shadow_check_is_reported_apart_and_suppresses_nothing(contract):
    report = judge(lookup(), contract(file(asked=", shadow: true", found=", depends_on: asked")))
    assert (summary(report), report.fails()) == (("failed", {"found": []}), False)
    assert [(f.check, [s.check for s in f.symptoms]) for f in report.shadow] == [("asked", ["found"])]


@settings(max_examples=20)
@given(st.lists(st.sampled_from([1, 2, "raises", "unrecorded"]), min_size=1, max_size=4))
def test_a_file_in_shadow_mode_changes_nothing_that_is_live(tmp_path_factory, calls):
    path = tmp_path_factory.mktemp("shadow") / "trial.yaml"
    head = "shadow: true\nrequire_complete: true\nfallback_owner: new\npolicy: [{id: p, severity: info}]\n"
    path.write_text(file(head + "allow: [{rule: failed_span}]"))
    run = RunBuilder()
    for call in calls:
        content = [] if call == "unrecorded" else [{"id": call}, {"found": call == 1}]
        run.tool("get_order", *content, error="KeyError" if call == "raises" else None)
    plain = judge(run)
    shadowed = msgspec.structs.replace(judge(run, path), shadow=(), outcomes={}, in_shadow=(), contracts=())
    assert shadowed == plain


def test_a_file_in_shadow_mode_does_not_expose_an_ordinary_trace_to_the_rules(contract):
    run = RunBuilder()
    run.add("query", error="KeyError")
    report = judge(run, contract("shadow: true\nchecks: [{id: ok, at: {span: query}, expect: '!step.failed'}]"))
    assert (report.findings, [finding.check for finding in report.shadow]) == ((), ["ok"])


def test_the_command_shows_shadow_findings_and_still_passes(contract, tmp_path):
    traces, shadowed = write_runs(tmp_path / "runs", lookup()), contract(file("shadow: true"))
    for style in ("text", "markdown", "html"):
        result = firstfault("check", traces, "--contracts", shadowed, "--format", style)
        assert (result.exit_code, "In shadow mode" in result.stdout) == (0, True)


def test_a_critical_flow_is_blocked_by_a_gap_or_an_unknown_with_no_finding_invented(contract):
    critical = contract(file("require_complete: true"))
    gapped, unrecorded = lookup(1), RunBuilder()
    gapped.drop(gapped.root)
    unrecorded.tool("get_order")
    for run, why in ((gapped, "the trace has 1 gap"), (unrecorded, "2 checks could not be decided")):
        report = judge(run, critical)
        assert (summary(report), report.fails()) == (UNKNOWN, True)
        assert report.blocked == (f"contract@1 requires complete evidence, but {why}",)
    assert not judge(lookup(1), critical).fails()


@pytest.mark.parametrize(("version", "labels"), [("1.9", ("shop@1",)), ("2.4.1", ("shop@2",)), ("3.0", ()), (None, ())])
def test_each_version_of_a_workflow_gets_its_own_file_or_is_unknown(contract, version, labels):
    for number in (1, 2):
        path = contract(file(f"workflow: shop\nversion: {number}\nworkflow_version: '{number}.*'"), f"{number}.yaml")
    report = judge(lookup(1, version), path.parent)
    assert (report.contracts, summary(report)) == (labels, PASSED if labels else UNKNOWN)


@pytest.mark.parametrize(
    ("version", "outcome"),
    [("2.10", "pass"), ("2.9", "pass"), ("2.8.7", "unknown"), ("abc", "unknown"), (None, "unknown")],
)
def test_a_check_is_never_passed_by_a_trace_older_than_its_field(contract, version, outcome):
    text = "checks: [{id: new, since: '2.9', at: {tool: get_order}, expect: '!has(output.flagged)'}]"
    assert judge(lookup(1, version), contract(text)).outcomes == {"new": {outcome: 1}}


@given(st.lists(st.integers(0, 99), min_size=3, max_size=3), st.lists(st.integers(0, 99), min_size=3, max_size=3))
def test_versions_are_ordered_by_their_numbers(first, second):
    assert (numbers(".".join(map(str, first))) < numbers("v" + ".".join(map(str, second)))) == (first < second)


def test_a_finding_names_the_version_of_the_service_that_broke():
    run = RunBuilder()
    run.tool("pay", error="KeyError", origin=Emitter.of({"service.version": "2.4.1"}))
    assert judge(run).findings[0].service_version == "2.4.1"


@pytest.mark.parametrize("error", [None, "KeyError"])
def test_a_task_that_the_application_calls_failed_fails_the_workflow_status(error):
    run = RunBuilder(context={"task_success": False})
    run.tool("pay", {}, {}, error=error)
    assert judge(run).status.workflow == "failed"


def test_a_finding_and_its_report_name_the_checks_version(contract):
    run = lookup()
    report = judge(run, contract(file(asked=", version: 3")))
    assert located(report) == [("asked", run.spans[1].span_id)]
    assert (report.findings[0].check_version, report.versions.checks) == (3, {"asked": 3})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (file("policy: [{id: p, check: askd, severity: info}]"), "1: no check is called 'askd'; did you mean 'asked'"),
        (file("policy: [{id: p, category: timout, severity: info}]"), "1: .*did you mean 'timeout'"),
        (file("policy: [{id: p, check: asked}]"), "1: .*sets nothing"),
        ("policy: [{id: p, severity: info}]", "1: .*add 'match'"),
        (file("fallback_owner: a\nretired_owners: a"), "1: the fallback owner is retired"),
        (file(asked=", since: latest"), "2: 'since' must start with a number"),
    ],
)
def test_a_mistake_in_policy_is_named_with_its_line(contract, text, words):
    with pytest.raises(ConfigError, match=f"contract.yaml:{words}"):
        load_contracts(contract(text))
