"""The contrast and spikes show what is there, and not what chance explains."""

from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstfault.issues.chance import Share, chance_of_excess
from firstfault.issues.contrast import Cohort, contrast
from firstfault.issues.spikes import spike
from firstfault.issues.times import HOUR
from firstfault.learn.chance import by_drawing
from tests.issues.harness import NOW, detail, events, issues_in, run

SHARES = st.integers(1, 200).flatmap(lambda whole: st.builds(Share, st.integers(0, whole), st.just(whole)))


@given(SHARES, SHARES)
def test_the_chance_is_that_of_exact_arithmetic(ours, theirs):
    exact = by_drawing(ours.part, ours.whole, ours.part + theirs.part, ours.whole + theirs.whole)
    assert chance_of_excess(ours, theirs) == pytest.approx(exact if ours.rate > theirs.rate else 1, rel=1e-6)


def cohort(random, runs):
    return Cohort(runs, Counter((f"trait {n}", value) for n in range(10) for value in random.choices("abcd", k=runs)))


def test_runs_that_differ_in_nothing_show_a_difference_about_once_in_a_hundred_at_most():
    random = Random(1)
    assert sum(bool(contrast(cohort(random, random.randint(1, 60)), cohort(random, 300))) for _ in range(200)) <= 2


def words(ours, healthy, step=""):
    return [difference.words for difference in contrast(ours, healthy, step)]


def test_a_trait_shows_once_there_are_runs_enough_and_a_tiny_gap_never_does():
    healthy = Cohort(1_000_000, {("model", "new"): 300_000})
    assert [words(Cohort(n, {("model", "new"): n}), healthy) for n in (2, 8)] == [[], ["model is new"]]
    assert words(Cohort(100_000, {("model", "new"): 32_000}), healthy) == []


def test_tools_come_last_a_weak_companion_is_left_out_and_the_failed_step_goes_without_saying():
    ours = Cohort(500, {("tool", "pay"): 500, ("release", "2"): 400, ("model", "new"): 170})
    healthy = Cohort(900, {("tool", "pay"): 90, ("tool", "ask"): 900, ("release", "2"): 180, ("model", "new"): 180})
    assert words(ours, healthy, "tool pay") == ["release is 2", "did not call ask"]


def test_the_store_compares_an_issue_with_the_healthy_runs_alone(store):
    sick = [run(n, "a", traits={"model": "new"}) for n in range(20)]
    others = [run(100 + n, "b", traits={"model": "new"}) for n in range(200)]
    store.add([*sick, *others, *[run(1000 + n, traits={"model": "old" if n else "new"}) for n in range(50)]], NOW)
    assert [(one.words, one.share, one.healthy_share) for one in detail(store, "a").contrast] == [
        ("model is new", 1, 0.02)
    ]


@pytest.mark.parametrize(
    ("hits", "runs", "first_hour", "spikes"),
    [(100, 1000, 0, True), (100, 10_000, 0, False), (20, 1000, 0, False), (5, 5, 0, False), (100, 1000, 47, False)],
)
def test_a_spike_is_a_much_higher_rate_in_an_issue_that_is_not_new(hits, runs, first_hour, spikes):
    earlier = dict.fromkeys(range(first_hour, 48), 10 if first_hour == 0 else 100)
    assert bool(spike(earlier | {48: hits}, dict.fromkeys(range(48), 1000) | {48: runs}, first_hour, 48)) == spikes


def test_a_lasting_spike_is_one_event_and_a_muted_issue_has_none(store):
    def add_hour(hour, failing):
        now = NOW + hour * HOUR
        store.add([run(1000 * (hour + 9) + n, *"ab" * (n < failing), started=now) for n in range(100)], now)
        store.note_spikes(now)

    for hour in range(-8, 0):
        add_hour(hour, 1)
    store.change_state("b", "mute", "", NOW - 2 * HOUR)
    assert not issues_in(store)["a"].spiking
    for hour in range(3):
        add_hour(hour, 50)
    assert (events(store, "a"), events(store, "b")) == (["new", "spiking"], ["new", "muted"])
    assert detail(store, "a").history[0].note == "50% of runs now, against 1.0% before"
