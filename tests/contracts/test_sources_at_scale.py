"""The source forms on long runs, where every source comes first and every use after."""

import json
from contextlib import ExitStack

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from firstfault import Analyser, load_contracts
from firstfault.values.clues import clues, offers
from firstfault.values.pool import Pool
from tests.support.long_runs import calls_made
from tests.support.runs import RunBuilder, source, text

FITS = {"same_item": {"of": 'calls("pick").output.boxes.*', "key": {"id": "input.id"}, "has": {"kg": "input.kg"}}}
BY_NAME = {"same_item": {**FITS["same_item"], "key": {"shed": "input.shed", "name": "input.name"}}}
SEEN = {"found_in": {"input.id": "seen"}}
PICKED = {"found_in": {"input.id": 'calls("pick").output.boxes.*.id'}}
GROUNDED = {"grounded": {"input.note": ["ids", "amounts"]}}


def box(n):
    return {"id": f"box_{n}", "kg": n, "name": f"Crate no. {n}", "shed": "A", "seal": f"f00d{n:06}beef"}


def picked(n):
    fees = [{"eur": n * 1000 + 0.25}, {"eur": 0.5}, {"eur": 0.125}, {"eur": 0.125}]
    return {"boxes": [box(n)], "fees": fees, "memo": f"Goes with AB 77 {n:05} for {n * 1000 + 17.5:,} km"}


CASES = {
    "seen": (SEEN, box, "pass"),
    "seen in another case": (SEEN, lambda n: {"id": f"BOX_{n}"}, "pass"),
    "seen in a text, in groups": (SEEN, lambda n: {"id": f"AB77{n:05}"}, "pass"),
    "a number seen in a text": (SEEN, lambda n: {"id": n * 1000 + 17.5}, "pass"),
    "never seen": (SEEN, lambda n: {"id": f"bag_{n}"}, "fail"),
    "picked": (PICKED, box, "pass"),
    "never picked": (PICKED, lambda n: {"id": f"bag_{n}"}, "fail"),
    "the same item": (FITS, box, "pass"),
    "the same item by name": (BY_NAME, lambda n: box(n) | {"name": f"the crate no. {n}"}, "pass"),
    "two items mixed": (FITS, lambda n: box(n) | {"kg": n + 1}, "fail"),
    "two items mixed by name": (BY_NAME, lambda n: box(n) | {"name": f"the crate no. {n}", "kg": n + 1}, "fail"),
    "an item that is nowhere": (FITS, lambda n: {"id": f"bag_{n}", "kg": n}, None),
    "a stated id": (GROUNDED, lambda n: {"note": f"Sent box_{n}"}, "pass"),
    "a shortened id": (GROUNDED, lambda n: {"note": f"Sealed d{n:06}b"}, "pass"),
    "a stated total": (GROUNDED, lambda n: {"note": f"It costs ${n * 1000 + 1}"}, "pass"),
    "an invented amount": (GROUNDED, lambda n: {"note": f"It costs ${10**12 + n**3 * 70_001}.37"}, "fail"),
    "an invented id": (GROUNDED, lambda n: {"note": f"Sent bag_{n}"}, "fail"),
}


def sources_then_uses(uses, arguments, *, pick=picked):
    run = RunBuilder()
    with run.agent():
        run.answer("At once")
        for n in range(1, uses + 1):
            run.tool("pick", {}, pick(n))
        for n in range(1, uses + 1):
            run.tool("ship", arguments(n), {"sent": n})
    return run


@pytest.fixture
def analyser(contract):
    def build(body, at=None):
        entry = {"id": "c", "at": at or {"tool": "ship"}, **body}
        return Analyser(load_contracts(contract(json.dumps({"match": {"tool": "ship"}, "checks": [entry]}))))

    return build


def assert_decided_and_linear(analyser, build, outcome):
    made = []
    for uses in (300, 1200):
        report, calls = calls_made(analyser, build(uses).trace())
        assert report.outcomes == {"c": {outcome: uses} if outcome else {}}
        made.append(calls)
    assert made[1] < 1.2 * 4 * made[0]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_every_use_is_decided_in_a_linear_number_of_calls(analyser, case):
    body, arguments, outcome = CASES[case]
    assert_decided_and_linear(analyser(body), lambda uses: sources_then_uses(uses, arguments), outcome)


@pytest.mark.parametrize("body", [SEEN, PICKED, FITS])
def test_the_items_of_one_long_list_are_found_in_a_linear_number_of_calls(analyser, body):
    def build(uses):
        run = RunBuilder()
        with run.agent():
            run.tool("pick", {}, {"boxes": [box(n) for n in range(uses)]})
            for n in range(uses):
                run.tool("ship", box(n), {"sent": n})
        return run

    assert_decided_and_linear(analyser(body), build, "pass")


@pytest.mark.slow
def test_a_running_total_is_grounded_at_every_step_in_a_linear_number_of_calls(analyser):
    def build(uses):
        run = RunBuilder()
        with run.agent():
            run.answer("At once")
            for n in range(1, uses + 1):
                run.tool("pick", {}, {"eur": 10.25})
                run.tool("ship", {"note": f"${n * 10.25:.2f}"}, {})
        return run

    assert_decided_and_linear(analyser(GROUNDED), build, "pass")


def test_the_context_of_a_deep_trace_is_read_in_a_linear_number_of_calls(analyser):
    def build(uses):
        run = RunBuilder(context={"app.user": "usr_55"})
        with ExitStack() as stack:
            for n in range(uses):
                stack.enter_context(run.inside(run.add("level", {"depth": n})))
                run.tool("ship", {"id": ["usr_55", n][n % 2]}, {})
        return run

    assert_decided_and_linear(analyser(SEEN), build, "pass")


def batch(uses, *, shipped="box"):
    run = RunBuilder()
    for n in range(uses):
        with run.agent():
            said = {"gen_ai.input.messages": json.dumps([text("user", f"Please send box_{n}")])}
            run.answer("At once", attributes=said)
            run.tool("ship", {"id": f"{shipped}_{n}"}, {"id": f"van_{n}"})
            run.answer(f"It is in van_{n}", attributes=said)
    return run


@pytest.mark.parametrize(
    ("body", "at"),
    [
        ({"found_in": {"input.id": "request"}}, None),
        (SEEN, None),
        ({"grounded": {"output": ["ids"]}}, "answer"),
        ({"states": 'results("ship").id'}, "answer"),
        ({"states": 'results("ship").id'}, {"agent": "helper"}),
    ],
)
def test_each_invocation_of_a_batch_is_decided_in_a_linear_number_of_calls(analyser, body, at):
    assert_decided_and_linear(analyser(body, at), batch, "pass")


def test_what_the_user_says_only_later_is_no_source(analyser):
    run = RunBuilder()
    with run.agent():
        for n in range(20):
            run.answer(f"Well {n}", attributes={"gen_ai.input.messages": json.dumps([text("user", f"Send box_{n}")])})
            run.tool("ship", {"id": f"box_{n + 1}"}, {"sent": n})
    assert analyser({"found_in": {"input.id": "request"}}).check(run.trace()).outcomes == {"c": {"fail": 20}}


def test_a_number_in_words_excuses_only_the_steps_after_it_in_a_long_conversation(analyser):
    run = RunBuilder()
    with run.agent():
        for n in range(20):
            said = "Send half of it" if n == 15 else f"Send box_{n}"
            run.answer(f"Well {n}", attributes={"gen_ai.input.messages": json.dumps([text("user", said)])})
            run.tool("ship", {"kg": n + 0.5}, {"sent": n})
    outcomes = analyser({"found_in": {"input.kg": "request"}}).check(run.trace()).outcomes
    assert outcomes == {"c": {"fail": 15, "unknown": 5}}


def test_the_steps_of_one_turn_share_one_copy_of_the_request():
    run = Analyser().read(batch(3).trace())
    run.request(run.steps[-1])
    first, second = run.steps[2:4]
    assert run.request(first) == "Please send box_0"
    assert run.request(first) is run.request(second)


@pytest.mark.parametrize("case", ["never seen", "never picked", "two items mixed", "an invented id"])
@pytest.mark.parametrize("unreadable", ["[REDACTED]", '{"boxes": [{"id": "ba'])
def test_one_unreadable_call_among_many_makes_a_miss_unknown(analyser, case, unreadable):
    body, arguments, _ = CASES[case]
    run = sources_then_uses(30, arguments, pick=lambda n: unreadable if n == 3 else picked(n))
    assert analyser(body).check(run.trace()).outcomes == {"c": {"unknown": 30}}


@pytest.mark.parametrize(
    ("case", "outcome"), [("seen", "pass"), ("never seen", "unknown"), ("never picked", "unknown")]
)
def test_a_call_of_unresolved_order_among_many_makes_only_a_miss_unknown(analyser, case, outcome):
    body, arguments, _ = CASES[case]
    run = sources_then_uses(30, arguments)
    run.tool("pick", {}, picked(99), origin=source("other"))
    assert analyser(body).check(run.trace()).outcomes == {"c": {outcome: 30}}


PARTS = st.sampled_from(
    "ab|AB|x|1|12|0|345|6789|+|-|_|.|,|(|)|/|:|\\| |ß|é|東|京|\uff11|k|true|May|2027-03|9:55|two".split("|")
)
WORDS = st.lists(PARTS, max_size=5).map("".join)
NUMBERS = st.sampled_from([1, 2, -12, 12.0, 1.12, 12_000, 12345, True])


@given(WORDS, st.one_of(WORDS, NUMBERS), WORDS, st.sampled_from(["", " ", "-"]))
@example("call 0 30 1234 5678", "+493012345678", "", "!")
@example("on 16 March", "2027-03-16", "", "!")
def test_a_pool_that_has_a_value_offers_one_of_its_clues(before, value, after, gap):
    pool = Pool([f"{before} {gap.join(str(value))}{after}", before])
    assert value not in pool or any(key in offers(pool, sort) for sort, key in clues(value))
