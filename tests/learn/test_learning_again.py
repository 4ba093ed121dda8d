"""Learning onto an existing file keeps what its reviewers did."""

import re

import pytest

from firstfault import ConfigError, load_contracts
from tests.learn.shop import checker, healthy, learned, order, refund


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    path = tmp_path_factory.mktemp("learned") / "shop.yaml"
    learned(path, healthy())
    return path.read_text()


@pytest.fixture
def again(tmp_path):
    def learn(text, runs=None):
        learn.path.write_bytes(text.encode())
        lesson = learned(learn.path, runs or healthy())
        return learn.path.read_bytes().decode(), {change.name: change.fate for change in lesson.changes}

    learn.path = tmp_path / "shop.yaml"
    return learn


def block(text, name):
    return re.search(rf"  # [^\n]*\n  - id: {name}\n(?:    [^\n]*\n)+\n", text)[0]


def test_the_same_runs_leave_the_file_as_it_is(first, again):
    assert again(first) == (first, {})


def test_owners_severities_comments_and_own_checks_survive_byte_for_byte(first, again):
    edited = first.replace(
        "  - id: place-order-once\n", "  # Ask Finance first.\n  - id: place-order-once\n    owner: pay  # really\n"
    )
    edited = edited.replace(
        "checks:\n", "fallback_owner: triage\nchecks:\n  - {id: mine, at: answer, expect: true}\n\n"
    )
    edited = edited.replace("severity: warn", "severity: block", 3)
    assert again(edited) == (edited, {})


def test_a_deleted_check_stays_rejected_and_those_that_depended_on_it_still_load(first, again):
    assert "depends_on: place-order-arguments-sourced" in first
    edited = first.replace(block(first, "place-order-arguments-sourced"), "")
    assert again(edited) == (edited, {"place-order-arguments-sourced": "rejected"})
    assert checker(again.path)(order(1, "twice")).findings[0].check == "place-order-once"


def test_an_edited_check_is_kept_and_reported(first, again):
    edited = first.replace("input.total > 500", "input.total > 750")
    text, changes = again(edited)
    assert ("input.total > 750" in text, changes) == (True, {"place-order-after-request-approval": "reviewed"})


def raising_the_limit(monkeypatch):
    monkeypatch.setattr("tests.learn.shop.APPROVAL_LIMIT", 800)
    return healthy(80)


def test_a_warning_follows_a_changed_policy_and_keeps_its_owner(first, again, monkeypatch):
    name = "place-order-after-request-approval"
    text, changes = again(
        first.replace(f"  - id: {name}\n", f"  - id: {name}\n    owner: risk\n"), raising_the_limit(monkeypatch)
    )
    assert changes[name] == "updated"
    assert re.search(r"owner: risk\n    at: .*\n    when: input.total > 800\n", block(text, name))
    assert "version: 2\n" in text


def test_a_check_that_blocks_is_never_changed(first, again, monkeypatch):
    name = "place-order-after-request-approval"
    raised = block(first, name).replace("severity: warn", "severity: block")
    text, changes = again(first.replace(block(first, name), raised), raising_the_limit(monkeypatch))
    assert changes[name] == "contradicted"
    assert block(text, name).partition("\n")[2] == raised.partition("\n")[2]


def test_an_untouched_check_that_the_runs_contradict_goes_and_may_come_back(first, again):
    text, changes = again(first, [order(seed, "never-released") for seed in range(40)])
    assert changes["hold-stock-then-release-hold"] == "removed"
    assert "- id: hold-stock-then-release-hold" not in text
    assert again(text)[1]["hold-stock-then-release-hold"] == "added"


def test_a_few_runs_do_not_wear_down_what_many_showed(first, again):
    text, changes = again(first, healthy(6))
    assert set(changes.values()) <= {"added"}
    assert re.sub(r"held in.*", "", block(first, "place-order-arguments-sourced")) in re.sub(r"held in.*", "", text)


@pytest.mark.parametrize("dash", ["", "    "])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_checks_are_added_to_a_written_file_in_its_own_style(again, dash, ending):
    lines = ["# Ours.", "checks:", f"{dash}- id: mine", f"{dash}  at: {{tool: place_order}}", f"{dash}  expect: >"]
    written = ending.join([*lines, f"{dash}    input.count > 0", "", "# The end.", "reveal: [count]"])
    text, changes = again(written)
    assert text.startswith(ending.join(lines))
    assert f"# The end.{ending}reveal: [count]{ending}" in text
    assert set(re.findall(r"\r\n?|\n", text)) == {ending}
    (contract,) = load_contracts(again.path)
    assert {clause.check.id for clause in contract.clauses} == {"mine", *changes}
    assert len(changes) > 15


def test_a_file_for_another_workflow_gets_a_second_document(again):
    written = "checks:\n  - {id: mine, at: {tool: elsewhere}, expect: true}\n"
    text, _ = again(written)
    assert text.startswith(f"{written}\n---\nworkflow: clerk\n")


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        (
            "checks: [{id: a, at: {tool: place_order}, expect: true}]\n",
            "shop.yaml:1: 'checks' is written inside brackets",
        ),
        ("checks:\n  - id: a\n    at: {tool: place_order}\n    expct: true\n", "shop.yaml:4: unknown key 'expct'"),
    ],
)
def test_a_file_that_cannot_be_added_to_is_left_alone(again, written, problem):
    with pytest.raises(ConfigError, match=problem):
        again(written)
    assert again.path.read_text() == written


def test_a_few_faulty_runs_do_not_remove_a_check(first, again):
    text, changes = again(first, [order(seed, "twice") for seed in range(3)])
    assert (changes["place-order-once"], "- id: place-order-once\n" in text) == ("contradicted", True)


def test_a_check_whose_comment_was_reworded_is_not_removed(first, again):
    edited = first.replace("# hold_stock is followed by", "# The auditors ask that hold_stock is followed by")
    text, changes = again(edited, [order(seed, "never-released") for seed in range(40)])
    assert (changes["hold-stock-then-release-hold"], "The auditors ask" in text) == ("contradicted", True)


def test_a_comment_among_the_learned_entries_survives(first, again, monkeypatch):
    edited = first.replace("learned: [\n", "learned: [\n  # Agreed with Finance.\n")
    text, _ = again(edited, raising_the_limit(monkeypatch))
    assert ("version: 2\n" in text, "  # Agreed with Finance.\n" in text) == (True, True)


def test_a_rejected_check_stays_out_when_the_agent_is_renamed(first, again):
    text, changes = again(first.replace(block(first, "place-order-once"), ""), healthy(agent="cashier"))
    assert (changes["place-order-once"], "- id: place-order-once" in text) == ("rejected", False)
    assert "match: {agent: cashier}" in text


def test_a_rejected_check_stays_out_when_a_like_one_takes_its_id(again):
    text, _ = again("", [refund(seed) for seed in range(30)])
    runs = [refund(seed, result={"state": "completed"}) for seed in range(30)]
    text, _ = again(text.replace(block(text, "issue-refund-ends-well"), ""), runs)
    assert re.findall(r"expect: reports_success\((.*)\)", text) == ["output.state"]


def test_a_file_with_every_check_deleted_loads_and_gains_only_new_ones(first, again):
    emptied = re.sub(r"(?s)checks:\n.*?(?=# What `learn`)", "checks:\n\n", first)
    emptied = re.sub(r" place-order-once=\w+,", "", emptied)
    text, _ = again(emptied)
    assert re.findall(r"- id: (\S+)", text) == ["place-order-once"]
    assert checker(again.path)(order(1, "twice")).findings[0].check == "place-order-once"
