"""A green gate means that something was checked, and no less than before."""

import json
import shlex
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from firstfault import ConfigError
from firstfault.render.junit import Suite
from tests.support.commands import firstfault, scenario, write_runs
from tests.support.corpus import ROOT, SUPPORT_CONTRACT
from tests.support.runs import UNRECORDED, RunBuilder, judge

SUPPORT = ("--contracts", SUPPORT_CONTRACT)


def cases(document):
    suite = ElementTree.fromstring(document).find("testsuite")
    kinds = [next((child.tag for child in case if child.tag != "system-out"), "pass") for case in suite]
    assert [int(suite.get(key)) for key in ("tests", "failures", "skipped")] == [
        len(kinds),
        kinds.count("failure"),
        kinds.count("skipped"),
    ]
    return kinds


@pytest.mark.parametrize(
    ("name", "kind", "code"),
    [
        ("healthy-test", "pass", 0),
        ("recovered-retry", "pass", 0),
        ("wrong-argument", "failure", 4),
        ("truncated", "skipped", 0),
    ],
)
def test_junit_has_a_case_for_each_trace_and_never_passes_an_unknown(name, kind, code):
    result = firstfault("check", scenario(name), *SUPPORT, "--format", "junit")
    assert (set(cases(result.stdout_bytes)), result.exit_code) == ({kind}, code)


@given(st.text(st.characters(), min_size=1))
def test_any_text_from_a_trace_stays_text_in_junit(name):
    run, suite = RunBuilder(), Suite()
    run.tool(f"]]><x>{name}", error="KeyError")
    suite.add(judge(run), fails=True)
    assert cases(suite.document()) == ["failure"]


@pytest.fixture(params=["ordinary spans", "another agent", "content off"])
def unchecked(request, tmp_path):
    run = RunBuilder()
    if request.param != "ordinary spans":
        run.tool("lookup_order" if request.param == "content off" else "other")
    return write_runs(tmp_path / "runs.json", run)


@pytest.mark.parametrize("gate", [("--fail-on", "block"), ("--format", "junit")])
def test_a_gate_that_checked_nothing_fails(unchecked, gate):
    result = firstfault("check", unchecked, *SUPPORT, *gate)
    assert (result.exit_code, "nothing was checked" in result.stderr) == (4, True)
    assert "junit" not in gate or cases(result.stdout_bytes)[-1] == "failure"


def test_a_plain_check_prints_its_reports_and_fails_only_if_no_file_applied(unchecked):
    result = firstfault("check", unchecked, *SUPPORT, "--format", "json")
    (report,) = map(json.loads, result.stdout.splitlines())
    assert (result.exit_code, "no file applied" in result.stderr) == ((0, False) if report["contracts"] else (4, True))


def test_the_same_traces_succeed_when_nothing_may_fail_the_gate(unchecked):
    assert firstfault("check", unchecked, *SUPPORT, "--fail-on", "never").exit_code == 0


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "ci" / "reference-run.jsonl"
    path.parent.mkdir()
    path.write_bytes(firstfault("check", scenario("healthy-test"), *SUPPORT, "--format", "json").stdout_bytes)
    return path


def test_a_gate_that_judged_fewer_traces_than_the_saved_run_fails(saved):
    result = firstfault("check", scenario("recovered-retry"), *SUPPORT, "--compare-to", saved)
    assert (result.exit_code, "judged 2 traces, and the saved run" in result.stderr) == (4, True)


def test_a_check_that_stopped_matching_fails_the_gate(saved, contract):
    renamed = contract(SUPPORT_CONTRACT.read_text().replace("search_policy", "find_policy"))
    result = firstfault("check", scenario("healthy-test"), "--contracts", renamed, "--compare-to", saved)
    assert (result.exit_code, "policy-found was decided in 0 traces" in result.stderr) == (4, True)


@pytest.mark.parametrize("content", [None, b"", b"{}"])
def test_a_saved_run_that_is_absent_empty_or_wrong_is_bad_input(tmp_path, content):
    if content is not None:
        (tmp_path / "saved").write_bytes(content)
    assert firstfault("check", scenario("healthy-test"), "--compare-to", tmp_path / "saved").exit_code == 2


def test_the_sample_workflows_command_passes_on_the_runs_that_were_saved(saved, tmp_path, monkeypatch):
    steps = YAML(typ="safe").load(ROOT / "examples" / "github-workflow.yaml")["jobs"]["contracts"]["steps"]
    (command,) = [step["run"] for step in steps if step.get("run", "").startswith("firstfault")]
    for folder, file in (("traces", scenario("healthy-test")), ("contracts", SUPPORT_CONTRACT)):
        (tmp_path / folder).mkdir()
        shutil.copy(file, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    result = firstfault(*shlex.split(command.partition(">")[0])[1:])
    assert (result.exit_code, set(cases(result.stdout_bytes))) == (0, {"pass"})


USERS_TESTS = """
import json, sys
from opentelemetry import trace

def lookup(order_id):
    tracer = trace.get_tracer("shop")
    call = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find_order"}
    call |= {"gen_ai.tool.call.arguments": json.dumps({"order_id": order_id})} if order_id else {}
    with tracer.start_as_current_span("request", attributes={"app.order_id": "ord_10042"}):
        tracer.start_span("find_order", attributes=call).end()

def test_unused():
    assert not {"firstfault.engine.analysis", "msgspec", "opentelemetry.sdk"} & set(sys.modules)

def test_wrong(agent_traces):
    lookup("cus_" + str(77 * 1001))
    agent_traces.assert_passes("contract.yaml")

def test_right(agent_traces):
    lookup("ord_10042")
    assert agent_traces.assert_passes("contract.yaml") == agent_traces.reports("contract.yaml")

def test_unrecorded(agent_traces):
    lookup("ord_10042")
    lookup(None)
    agent_traces.assert_passes("contract.yaml")

def test_silent(agent_traces):
    agent_traces.assert_passes("contract.yaml")
"""


def test_the_fixture_judges_each_tests_own_spans_and_loads_nothing_until_it_is_used(tmp_path, contract):
    contract("checks: [{id: mapped, at: {tool: find_order}, expect: 'input.order_id == context[\"app.order_id\"]'}]")
    (tmp_path / "test_shop.py").write_text(USERS_TESTS)
    subprocess.run([sys.executable, "-m", "pytest", "--junitxml=out.xml"], cwd=tmp_path, capture_output=True)
    said = {
        case.get("name"): case.findtext("failure") for case in ElementTree.parse(tmp_path / "out.xml").iter("testcase")
    }
    assert (said["test_unused"], said["test_right"]) == (None, None)
    assert "FIRST FAULT: mapped" in said["test_wrong"]
    assert "77077" not in said["test_wrong"]
    assert "content not recorded" in said["test_unrecorded"]
    assert "nothing was checked" in said["test_silent"]


PAY = "checks:\n- {id: valid, at: {tool: pay}, expect: has(input.id)}\n"
SHIP = PAY.replace("pay", "ship")
TRIAL = "- {id: trial, at: {tool: pay}, when: input.id == 1, expect: 'true', shadow: true}"
GOOD = {"id": 1}


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        (([PAY, SHIP], [("pay", GOOD), ("ship", GOOD)]), ([PAY, SHIP], [("pay_v2", {}), ("ship", GOOD)]), "w0/valid"),
        (([PAY], [("pay", GOOD), ("pay", {"id": 2})]), ([PAY], [("pay", GOOD), ("pay", UNRECORDED)]), "valid"),
        (([PAY], [("pay", GOOD)]), (["shadow: true\n" + PAY], [("pay", GOOD)]), "valid"),
        (([PAY + TRIAL], [("pay", GOOD)]), ([PAY + TRIAL], [("pay", {"id": 2})]), None),
    ],
    ids=["same id in two files", "one step became unknown", "live became shadow", "only a shadow check was lost"],
)
def test_comparing_finds_each_live_check_that_decides_less(tmp_path, before, after, lost):
    def check(files, calls, *options):
        (tmp_path / "contracts").mkdir(exist_ok=True)
        for number, text in enumerate(files):
            (tmp_path / "contracts" / f"w{number}.yaml").write_text(text)
        run = RunBuilder()
        for name, arguments in calls:
            run.tool(name, arguments, {})
        return firstfault(
            "check", write_runs(tmp_path / "run.json", run), "--contracts", tmp_path / "contracts", *options
        )

    (tmp_path / "saved.jsonl").write_text(check(*before, "--format", "json").stdout)
    result = check(*after, "--compare-to", tmp_path / "saved.jsonl")
    assert (result.exit_code, f"{lost} was decided in 0" in result.output) == ((4, True) if lost else (0, False))


def test_a_misspelt_severity_is_named(agent_traces):
    with pytest.raises(ConfigError, match="fail_on is 'never'; use one of"):
        agent_traces.assert_passes(fail_on="never")
