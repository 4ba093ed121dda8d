"""What is learned catches each kind of fault at its own step, and leaves healthy runs alone."""

import random
import re

import pytest

from firstfault import Settings
from firstfault.learn.conditions import roundest
from firstfault.learn.learning import learn
from firstfault.values.content import leaves
from tests.learn.shop import GOODS, NAMES, checker, healthy, learned, order, traces
from tests.support.runs import RunBuilder

FAULTS = {
    "other-customer": "get-profile-result-echoes",
    "empty": "search-goods-finds-something",
    "drift": "search-goods-result-shape",
    "invented-id": "hold-stock-arguments-sourced",
    "not-the-named-item": "hold-stock-fits-search-goods",
    "never-released": "hold-stock-then-release-hold",
    "mixed-items": "place-order-fits-search-goods",
    "cents": "place-order-arguments-sourced",
    "wrong-day": "place-order-arguments-sourced",
    "dropped-coupon": "place-order-coupon-as-asked",
    "unapproved": "place-order-after-request-approval",
    "denied": "place-order-after-request-approval",
    "bounced": "place-order-ends-well",
    "twice": "place-order-once",
    "other-amount": "answer-states-the-results",
    "other-id": "answer-is-grounded",
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("learned") / "shop.yaml"
    learned(path, healthy())
    return path


@pytest.mark.parametrize(("fault", "check"), FAULTS.items())
def test_a_green_fault_is_blamed_on_its_own_step_as_a_warning(file, fault, check):
    run = order(1000, fault)
    first = checker(file)(run).findings[0]
    assert (first.check, first.span_id, first.severity) == (check, run.blamed.span_id, "warn")


def test_unseen_healthy_runs_pass(file):
    assert {report.verdict for report in map(checker(file), healthy(200, start=100))} == {"passed"}


def test_the_approval_limit_is_a_round_number_near_the_true_one(file):
    (limit,) = re.findall(r"when: input\.total > ([\d.]+)", file.read_text())
    assert float(limit) == 500


@pytest.mark.parametrize(
    ("low", "high", "limit"), [(97.53, 104.2, 100), (0, 81.4, 0), (12, 31, 30), (0.64, 0.71, 0.7), (-3, 2, 0)]
)
def test_a_limit_is_round_and_in_a_wide_gap_near_the_safe_end(low, high, limit):
    assert roundest(low, high) == limit


def test_the_usual_order_of_lookups_is_no_obligation(file):
    assert not re.search(r"preceded_by:\s+\{?tool: (get_profile|search_goods)", file.read_text())


def test_the_file_holds_no_value_of_any_run(file):
    text = file.read_text()
    values = {*NAMES, *GOODS, "gold", "furniture"}
    for trace in traces(healthy()):
        for span in trace.spans:
            values |= {
                *re.findall(r"[a-z]+_\d{6}|\d+\.\d\d|2027-\d\d-\d\d", " ".join(map(str, leaves(dict(span.attributes)))))
            }
    assert len(values) > 300
    assert [value for value in values if value in text] == []


def test_names_that_are_keys_of_a_table_stay_out_of_the_file(tmp_path):
    runs = []
    for number in range(30):
        people = [
            f"{first}{last}" for first, last in zip(["anna", "ben", "cleo"], "xyzuvw"[number % 4 :], strict=False)
        ]
        runs.append(run := RunBuilder(f"Pay {people[0]} $5.25"))
        with run.agent():
            run.call("get_balances", {}, {"balances": {name: {"amount": number + 0.25} for name in people}})
            run.call("pay_person", {"person": people[0], "amount": 5.25}, {"status": "paid"})
            run.answer("Paid.")
    learned(tmp_path / "c.yaml", runs)
    text = (tmp_path / "c.yaml").read_text()
    assert "balances.keys()" in text
    assert not re.search("anna|ben[x-z]|cleo", text)


def test_a_tenth_of_faulty_runs_changes_nothing_and_they_are_listed(file, tmp_path):
    faulty = [
        order(2000 + number, fault) for number, fault in enumerate(["invented-id", "twice", "cents", "unapproved"])
    ]
    lesson = learned(tmp_path / "dirty.yaml", [*healthy(), *faulty])
    assert sorted(int(outlier.trace_id, 16) for outlier in lesson.outliers) == [41, 42, 43, 44]
    check = checker(tmp_path / "dirty.yaml")
    assert {fault: check(order(1000, fault)).findings[0].check for fault in FAULTS} == FAULTS


def test_numbers_that_agree_by_chance_are_not_tied(tmp_path):
    runs, dice = [], random.Random(1)
    for _ in range(40):
        runs.append(run := RunBuilder("Go"))
        with run.agent():
            run.call("get_state", {}, {f"field_{name}": dice.randint(1, 2) for name in "abcdefghijklmnop"})
            run.call("set_mode", {f"knob_{name}": dice.randint(1, 2) for name in "qrstuvwxyz"}, {"status": "saved"})
            run.answer("Saved.")
    learned(tmp_path / "c.yaml", runs)
    assert "found_in" not in (tmp_path / "c.yaml").read_text()


def test_a_tool_that_always_polls_is_allowed_to(tmp_path):
    runs = []
    for number in range(10):
        runs.append(run := RunBuilder(f"Watch job_{number}000"))
        with run.agent():
            for _ in range(4):
                run.call("poll_job", {"job_id": f"job_{number}000"}, {"state": "running"})
            run.answer("Still running.")
    lesson = learned(tmp_path / "c.yaml", runs)
    assert "  - rule: tool_loop\n    tool: poll_job\n" in (tmp_path / "c.yaml").read_text()
    assert (lesson.outliers, checker(tmp_path / "c.yaml")(runs[0]).verdict) == ([], "passed")


def test_each_workflow_gets_a_document_that_leaves_the_others_alone(tmp_path):
    learned(tmp_path / "c.yaml", [*healthy(30), *healthy(25, start=50, agent="Night Desk")])
    check = checker(tmp_path / "c.yaml")
    assert [check(order(1, agent=name)).contracts for name in ("clerk", "Night Desk")] == [
        ("clerk@1",),
        ("night-desk@1",),
    ]


def test_the_order_of_the_input_does_not_change_the_file(file, tmp_path):
    backwards = list(traces(healthy()))[::-1]
    assert learn(lambda: backwards, tmp_path / "c.yaml", "", Settings()).text == file.read_text()
