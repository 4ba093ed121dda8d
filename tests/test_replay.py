"""Change one boundary, and see what clears."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstfault.model.redaction import Redactor
from firstfault.replay.fixture import StandIns
from tests.support.commands import firstfault, scenario
from tests.support.corpus import SUPPORT_CONTRACT, labelled
from tests.support.sdk import RECIPES, App, span_id

FUNCTIONS = """
async def find_order(order_id):
    print("looking")
    return {"found": False}

def vague(arguments):
    return {}

def broken(order_id):
    raise KeyError(order_id)

def quits(order_id):
    raise SystemExit

def adapter(context):
    return {"order_id": context["app.order_id"]}

def old_adapter(context):
    return {"order_id": context["app.customer_id"]}
"""


@pytest.fixture
def replay(tmp_path, monkeypatch):
    """Replays a run in which a customer id went into order_id, and an unrelated tool raised later."""
    app = App()
    with app.span("request", {"app.order_id": "ord_10042", "app.customer_id": "cus_77091"}), app.agent():
        app.tool("find_order", {"order_id": "cus_77091"}, {"found": False, "ann@example.com": "Ann Lee"})
        app.answer("There is no such order.")
        log = app.tool("log_visit", {}, error="OSError")
    (tmp_path / "trace.pb").write_bytes(app.wire())
    (tmp_path / "shop_functions.py").write_text(FUNCTIONS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def run(*options):
        return firstfault("replay", "trace.pb", "--contracts", RECIPES / "wrong-argument.yaml", *options)

    run.other_span = span_id(log)
    return run


def fates(result):
    return result.exit_code, {outcome["check"]: outcome["fate"] for outcome in json.loads(result.stdout)["outcomes"]}


REST = {"answer-names-the-order": "needs_rerun", "failed_span": "unrelated"}


@pytest.mark.parametrize(
    ("options", "code", "fate"),
    [
        (["--set", "input.order_id=ord_10042"], 0, "cleared"),
        (["--set", 'input={"order_id": "ord_10042"}'], 0, "cleared"),
        (["--set", 'input["order_id"]=ord_1'], 4, "still_fails"),
        (["--set", "input.order_id=[REDACTED]"], 4, "undecided"),
        (["--call", "shop_functions:adapter", "--makes-input"], 0, "cleared"),
        (["--call", "shop_functions:old_adapter", "--makes-input"], 4, "still_fails"),
        (["--set", "input.order_id=ord_10042", "--call", "shop_functions:find_order"], 0, "cleared"),
    ],
)
def test_only_the_right_value_clears_the_finding_and_its_symptom_needs_a_rerun(replay, options, code, fate):
    assert fates(replay(*options, "--format", "json")) == (code, {"order-id-mapped": fate} | REST)


def test_a_functions_output_is_checked(replay):
    code, found = fates(
        replay("--set", "input.order_id=ord_10042", "--call", "shop_functions:vague", "--format", "json")
    )
    assert (code, found["result-is-explicit"]) == (4, "now_fails")


def test_a_function_that_raises_fails_without_quoting_content(replay):
    result = replay("--call", "shop_functions:broken")
    assert (result.exit_code, "raised KeyError" in result.stderr, "77091" in result.output) == (4, True, False)


def test_a_fixture_in_place_of_a_result_clears_the_steps_error(replay, tmp_path):
    (tmp_path / "ok.json").write_text('{"logged": true}')
    code, found = fates(replay("--span", replay.other_span, "--result", "ok.json", "--format", "json"))
    assert (code, found["failed_span"], found["order-id-mapped"]) == (0, "cleared", "unrelated")


def test_the_text_says_what_was_not_proved_and_shows_no_value(replay):
    printed = replay("--set", "input.order_id=ord_10042").stdout
    assert all(words in printed for words in ("Cleared", "Needs a real rerun", "No later step ran again"))
    assert not any(value in printed for value in ("10042", "77091"))


def test_an_exported_fixture_keeps_the_mismatch_and_none_of_the_values(replay, tmp_path):
    assert replay("--fixture", "out.json").exit_code == 0
    saved = json.loads(text := (tmp_path / "out.json").read_text())
    assert (saved["input"], saved["context"]) == ({"order_id": "cus_00001"}, {"app.order_id": "ord_00001"})
    assert saved["findings"][0]["symptoms"][0]["check"] == "answer-names-the-order"
    assert not any(value in text for value in ("10042", "77091", "Ann", "example"))


@given(st.lists(st.text(max_size=50) | st.integers(), max_size=30))
def test_stand_ins_are_equal_exactly_when_their_values_are(values):
    replaced = StandIns(Redactor()).replace(values)
    assert [replaced.index(value) for value in replaced] == [values.index(value) for value in values]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "give --set"),
        (["--set", "order_id=1"], "a path under input"),
        (["--set", "input.order.id=1"], "no place for 'order'"),
        (["--set", "recorded.state.version=1"], "content not recorded"),
        (["--result", "absent.json"], "cannot be read"),
        (["--result", "shop_functions.py"], "not JSON"),
        (["--call", "shop_functions"], "module:function"),
        (["--call", "shop_functions:absent"], "cannot be loaded"),
        (["--fixture", "trace.pb"], "already reads"),
    ],
)
def test_a_mistake_is_named(replay, options, words):
    result = replay(*options)
    assert (result.exit_code, words in result.stderr) == (2, True)


def test_a_recorded_comparison_can_be_changed(tmp_path, contract):
    app = App(content=False)
    app.tool("find", {}, attributes={"firstfault.recorded.matches": False})
    (tmp_path / "trace.pb").write_bytes(app.wire())
    file = contract("checks: [{id: same, at: {tool: find}, expect: recorded.matches}]")
    result = firstfault(
        "replay", tmp_path / "trace.pb", "--contracts", file, "--set", "recorded.matches=true", "--format", "json"
    )
    assert fates(result) == (0, {"same": "cleared"})


@pytest.mark.parametrize("folder", ["maf-latest", "langgraph-openinference", "vercel-ai"])
def test_the_right_order_id_clears_a_real_run(folder):
    _, trace = labelled(folder, "wrong-argument")[0]
    order_id = next(span.attributes["app.order_id"] for span in trace.spans if "app.order_id" in span.attributes)
    options = ["--contracts", SUPPORT_CONTRACT, "--trace", trace.trace_id, "--set", f"input.order_id={order_id}"]
    code, found = fates(firstfault("replay", scenario("wrong-argument", folder), *options, "--format", "json"))
    assert (code, found.pop("order-id-mapped"), set(found.values())) == (0, "cleared", {"needs_rerun"})


def test_the_missing_field_clears_a_real_handoff():
    claims = SUPPORT_CONTRACT.with_name("claims.yaml")
    options = ["--contracts", claims, "--set", "input.policy_id=pol_1", "--format", "json"]
    code, found = fates(firstfault("replay", scenario("handoff-loses-field", "maf-claims"), *options))
    assert (code, found) == (0, {"triage-report-handed-over": "cleared", "failed_span": "needs_rerun"})


def test_a_function_that_exits_fails_the_replay(replay):
    result = replay("--call", "shop_functions:quits")
    assert (result.exit_code, "raised SystemExit" in result.output) == (4, True)


def test_a_check_that_no_longer_applies_is_not_called_cleared(tmp_path, contract):
    app = App()
    with app.agent():
        app.tool("pay", {"amount": 50}, {})
    (tmp_path / "trace.pb").write_bytes(app.wire())
    path = contract("checks: [{id: cap, at: {tool: pay}, when: has(input.amount), expect: input.amount < 9}]")
    result = firstfault("replay", tmp_path / "trace.pb", "--contracts", path, "--set", "input={}", "--format", "json")
    assert fates(result) == (0, {"cap": "not_run"})
