"""Each efficiency finding, and the look-alikes that must not raise it."""

import pytest

from firstfault import Analyser, read_traces
from tests.support.corpus import CLAIMS_FOLDERS, SHARED, SUPPORT_FOLDERS, labelled
from tests.support.runs import RunBuilder, exchange, investigate, text, used

INPUT_PRICE, OUTPUT_PRICE = 2.5e-6, 10e-6
"""Of gpt-4o, for a token."""


def found(run, contract_file=None):
    return investigate(run, contract_file).investigation.efficiency


def calls(*made):
    """An agent whose model asks for each call in turn, at 1,000 + 50 tokens a time."""
    run = RunBuilder()
    with run.agent():
        for name, result in made:
            run.call(name, {"id": 1}, result, error="OSError" if result is None else None)
            run.spans[-2].attributes.wire.update(used(1000))
    return run


def test_waste_is_the_failed_call_and_the_model_call_that_asked_for_it():
    investigation = investigate(calls(("fetch", None), ("fetch", {"n": 1}))).investigation
    wasted = investigation.wasted
    assert (wasted.steps, wasted.tokens, wasted.duration_ms, investigation.spent.tokens) == (2, 1050, 4.0, 2100)
    assert wasted.cost_usd == pytest.approx(1000 * INPUT_PRICE + 50 * OUTPUT_PRICE)
    assert investigation.after_fault is None


def test_work_after_a_standing_fault_is_counted_apart():
    after = investigate(calls(("fetch", None), ("other", {}))).investigation.after_fault
    assert (after.steps, after.tokens) == (2, 1050)


def test_overlapping_failures_count_their_time_once_and_the_agent_that_they_broke_not_at_all():
    run = RunBuilder()
    with run.agent(error="OSError"):
        first, second = run.tool("a", {}, error="OSError"), run.tool("b", {}, error="OSError")
        second.start, second.end = first.start, first.end
    assert investigate(run).investigation.wasted.duration_ms == 2.0


def test_a_total_is_unknown_if_any_call_lacks_its_count_or_price():
    run = RunBuilder()
    run.answer("a", attributes=used(10, model="home-made"))
    investigation = investigate(run).investigation
    assert (investigation.spent.tokens, investigation.spent.cost_usd) == (60, None)
    run.answer("b")
    investigation = investigate(run).investigation
    assert investigation.spent.tokens is None
    assert investigation.notes == ("no token count is recorded for 1 model call", "no price is known for 1 model call")


def test_a_duplicate_call_saves_itself_and_the_model_call_behind_it():
    (one,) = found(calls(("fetch", {"n": 1}), ("fetch", {"n": 1})))
    assert (one.kind, one.saved_tokens, one.saved_ms, one.risk) == ("duplicate_calls", 1050, 4.0, "low")


@pytest.mark.parametrize(
    "made",
    [
        [("poll", {"busy": True}), ("poll", {"busy": True}), ("poll", {"busy": False})],
        [("read", {"n": 1}), ("write", {}), ("read", {"n": 1})],
        [("fetch", None), ("fetch", {"n": 1})],
        [("fetch", {"n": "[REDACTED]"}), ("fetch", {"n": "[REDACTED]"})],
    ],
    ids=["polling", "reading back", "a retry", "redacted results"],
)
def test_a_repeat_with_a_purpose_is_no_duplicate(made):
    assert found(calls(*made)) == ()


def test_a_loop_that_a_contract_allows_is_no_duplicate(contract):
    allowance = contract("allow: [{rule: tool_loop, tool: poll}]")
    assert found(calls(("poll", {}), ("poll", {})), allowance) == ()


def asked_twice(*, second=100, error=None, together=False):
    run = RunBuilder()
    with run.agent():
        one, two = run.answer("a", attributes=used(100), error=error), run.answer("b", attributes=used(second))
        if together:
            two.start = one.start
    return run


def test_a_prompt_sent_again_saves_the_second_call():
    (one,) = found(asked_twice())
    assert (one.kind, one.saved_tokens) == ("repeated_prompt", 150)


@pytest.mark.parametrize("change", [{"second": 180}, {"error": "RateLimitError"}, {"together": True}])
def test_other_instructions_a_retry_and_parallel_samples_are_no_repeated_prompt(change):
    assert found(asked_twice(**change)) == ()


def searched(result, read):
    run = RunBuilder()
    with run.agent():
        run.call("search", {}, result)
        run.answer("done", attributes=used(read))
    return run


def test_an_oversized_retrieval_saves_the_documents_past_the_tenth():
    (one,) = found(searched({"documents": ["x" * 800] * 40}, read=8200))
    assert (one.kind, one.saved_tokens) == ("oversized_retrieval", 6000)
    assert one.saved_usd == pytest.approx(6000 * INPUT_PRICE)


@pytest.mark.parametrize(
    ("result", "read"),
    [
        ({"documents": ["x" * 800] * 40}, 1500),
        ({"documents": ["x" * 8000] * 4}, 8200),
        ({"documents": ["x" * 20] * 40}, 8200),
        ({"results": ["x" * 800] * 40}, 8200),
    ],
    ids=["reranked", "few", "short", "not documents"],
)
def test_a_result_that_is_cut_small_or_of_another_kind_is_no_oversized_retrieval(result, read):
    assert found(searched(result, read)) == ()


def conversation(sizes, *, cached=False):
    run = RunBuilder()
    with run.agent():
        for size in sizes:
            run.answer(f"at {size}", attributes=used(size, cached=size - 500 if cached else 0))
    return run


GROWING = [1000, 5000, 9000, 14000, 19000, 29000]


def test_history_growth_saves_what_lies_past_the_window():
    (one,) = found(conversation(GROWING))
    assert (one.kind, one.saved_tokens) == ("history_growth", 5000 + 10000 + 20000)


@pytest.mark.parametrize(
    "run",
    [conversation(GROWING, cached=True), conversation(range(30000, 33000, 500)), conversation([*GROWING, 2000])],
    ids=["cached", "large from the start", "already trimmed"],
)
def test_a_history_that_costs_little_more_is_no_finding(run):
    assert found(run) == ()


def handed_over(result_chars, *, transfer=True):
    run = RunBuilder()
    with run.agent("first"):
        run.call("read", {}, {"page": "x" * result_chars})
        if transfer:
            run.ask("transfer_to_second", {}, "")
    with run.agent("second"):
        run.answer("done", attributes=used(result_chars // 4 + 100))
    return run


def test_handoff_bloat_saves_all_but_a_brief():
    (one,) = found(handed_over(20000))
    assert (one.kind, one.saved_tokens) == ("handoff_bloat", pytest.approx(4500, abs=10))


def test_a_small_handoff_or_none_is_no_bloat():
    assert found(handed_over(2000)) == found(handed_over(20000, transfer=False)) == ()


def routed(reply=None, **usage):
    run = RunBuilder()
    with run.agent("router"):
        run.model(reply or text("assistant", "billing"), attributes=used(**{"given": 400, "produced": 2} | usage))
    with run.agent("writer"):
        run.answer("Yes.", attributes=used(400, 2))
    return run


@pytest.mark.parametrize(
    ("model", "smaller"),
    [
        ("gpt-4o-2024-08-06", "gpt-4o-mini"),
        ("claude-sonnet-4-5", "claude-haiku-4-5"),
        ("gemini-2.5-pro", "gemini-2.5-flash"),
    ],
)
def test_a_large_model_that_only_picks_a_label_gets_its_smaller_sibling_proposed(model, smaller):
    (one,) = found(routed(model=model))
    assert (one.kind, one.risk, len(one.span_ids)) == ("model_tier", "high", 1)
    assert one.remedy.startswith(f"Try {smaller},")
    assert one.saved_usd > 0


@pytest.mark.parametrize(
    "run",
    [
        routed(model="gpt-4o-mini"),
        routed(model="home-made"),
        routed(produced=300),
        routed(given=9000),
        routed(exchange("c", "find", {}, {})[0]),
    ],
    ids=["small already", "no price", "long reply", "long prompt", "uses tools"],
)
def test_real_work_or_a_small_model_is_no_tier_finding(run):
    assert found(run) == ()


def test_a_fault_that_ends_the_run_would_save_the_work_before_it():
    run = calls(("fetch", {"n": 1}), ("pay", None))
    assert found(run) == ()
    run.root.failed = True
    (one,) = found(run)
    assert (one.kind, one.saved_tokens) == ("unabsorbed_fault", 2100)


@pytest.mark.parametrize("folder", [*SUPPORT_FOLDERS, *CLAIMS_FOLDERS])
def test_healthy_runs_have_no_efficiency_finding(folder):
    runs = labelled(folder, "*healthy*")
    assert {Analyser().investigate(trace).investigation.efficiency for _, trace in runs} == {()}


def test_real_healthy_runs_have_no_efficiency_finding():
    path = SHARED / "public" / "tau-airline" / "healthy-test.jsonl.gz"
    if not path.exists():
        pytest.skip("third-party data is absent")
    assert {Analyser().investigate(trace).investigation.efficiency for trace in read_traces([path])} == {()}
