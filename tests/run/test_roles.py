"""A tool's role is declared, recorded or guessed, and a guess never blocks."""

import json

import pytest

from firstfault import Analyser, ConfigError, load_contracts
from tests.support.commands import firstfault, scenario, write_runs
from tests.support.runs import RunBuilder, judge

FAILED = {"status": "failed"}


def calling(tool, result=FAILED, method=None, annotations=None):
    run = RunBuilder()
    with run.agent():
        call_id = run.ask(tool, {"id": "x_1234"}, result)
        if annotations:
            offered = json.dumps([{"name": tool, "inputSchema": {"type": "object"}, "annotations": annotations}])
            run.spans[-1].attributes = type(run.root.attributes)(
                {**run.spans[-1].attributes, "gen_ai.tool.definitions": offered}
            )
        with run.inside(run.tool(tool, {"id": "x_1234"}, result, call_id=call_id)):
            if method:
                run.add(method, {"http.request.method": method})
        run.answer("Done")
    return run


def gist(report):
    return report.verdict, [finding.severity for finding in report.findings]


@pytest.mark.parametrize(
    ("run", "effect", "basis"),
    [
        (calling("parcel", annotations={"readOnlyHint": True}, method="DELETE"), "read", "annotation"),
        (calling("get_thing", annotations={"readOnlyHint": False}), "write", "annotation"),
        (calling("parcel", method="GET"), "read", "http"),
        (calling("load_wallet", method="POST"), "write", "http"),
        (calling("search_items", method="POST"), "read", "name"),
        (calling("list_item", {"status": "listed"}), "write", "receipt"),
        (calling("track_shipment"), "read", "name"),
        (calling("send_email"), "write", "name"),
        (calling("parcel"), None, "name"),
    ],
)
def test_what_the_trace_records_comes_before_the_name(run, effect, basis):
    (call,) = Analyser().read(run.trace()).all("tool")
    assert (call.role.effect, call.role.basis) == (effect, basis)


@pytest.mark.parametrize("result", [FAILED, "Error: it did not work"])
@pytest.mark.parametrize("tool", ["send_email", "parcel", "track_shipment", "load_wallet", "get_job", "zahlung"])
def test_a_finding_that_rests_on_a_name_or_on_prose_never_blocks_and_says_what_it_assumed(tool, result):
    report = judge(calling(tool, result))
    assert not report.fails("block")
    assert all("; assumed: " in finding.evidence for finding in report.findings)
    assert tool not in ("send_email", "parcel", "zahlung") or gist(report) == ("failed", ["warn"])


@pytest.mark.parametrize(
    ("tools", "tool", "expected"),
    [
        ("{load_wallet: {effect: write}}", "load_wallet", ("failed", ["block"])),
        ("{send_email: {effect: read}}", "send_email", ("passed", [])),
        ("{'par*': {effect: read}}", "parcel", ("passed", [])),
        ("{'*': {effect: read}, parcel: {effect: write}}", "parcel", ("failed", ["block"])),
    ],
)
def test_a_file_with_only_tools_decides_the_role(contract, tools, tool, expected):
    assert gist(judge(calling(tool), contract(f"tools: {tools}"))) == expected


def test_a_recorded_write_that_reports_a_failure_blocks():
    assert gist(judge(calling("load_wallet", method="PUT"))) == ("failed", ["block"])


def test_a_file_of_tools_applies_only_to_the_traces_that_call_one(contract):
    assert judge(calling("other", {}), contract("tools: {parcel: {effect: read}}")).contracts == ()


def test_where_two_files_disagree_the_tool_writes(contract, tmp_path):
    for effect in ("read", "write"):
        contract(f"tools: {{parcel: {{effect: {effect}}}}}", f"{effect}.yaml")
    assert gist(judge(calling("parcel"), tmp_path)) == ("failed", ["block"])


def test_a_file_in_shadow_mode_changes_no_role(contract):
    path = contract("shadow: true\ntools: {parcel: {effect: write}}")
    assert gist(judge(calling("parcel"), path)) == ("failed", ["warn"])


@pytest.mark.parametrize(("entry", "words"), [("{effect: rite}", "write"), ("{efect: read}", "effect"), ("{}", "add")])
def test_a_mistake_under_tools_stops_the_load_with_advice(contract, entry, words):
    with pytest.raises(ConfigError, match=rf"contract.yaml:3\b.*{words}"):
        load_contracts(contract(f"tools:\n  other: {{effect: read}}\n  parcel: {entry}"))


def test_doctor_shows_each_role_and_what_it_rests_on(contract, tmp_path):
    runs = write_runs(tmp_path / "runs.jsonl", calling("parcel"), calling("get_job"), calling("wipe", method="DELETE"))
    path = contract("tools: {parcel: {effect: read, content: untrusted}}")
    said = " ".join(firstfault("doctor", runs, "--contracts", path).stdout.split())
    assert "get_job reads, a guess from its name parcel reads, as declared; its content is untrusted" in said
    assert "wipe writes, by the methods of its HTTP requests" in said


def test_learn_writes_its_guesses_for_review_and_keeps_a_correction(tmp_path):
    path = tmp_path / "learned.yaml"
    firstfault("learn", scenario("healthy-test"), "--output", path)
    entries = load_contracts(path)[0].tools.entries
    assert (entries["lookup_order"].effect, entries["issue_refund"].effect) == ("read", "write")
    path.write_text(path.read_text().replace("lookup_order: {effect: read}", "lookup_order: {effect: write}"))
    firstfault("learn", scenario("healthy-test"), "--output", path)
    assert load_contracts(path)[0].tools.entries["lookup_order"].effect == "write"
