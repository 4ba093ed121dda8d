"""The store, in both databases."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select, text

from firstfault.errors import ConfigError, InputError, StoreError
from firstfault.issues.rows import Row, changes
from firstfault.issues.store import database, details, tables
from firstfault.issues.store.store import Store
from firstfault.issues.times import DAY, HOUR, as_datetime
from tests.issues.harness import NOW, detail, events, issues_in, run, trace, verdict


def test_an_issue_has_its_runs_users_times_and_rate_in_each_release(store):
    old = [run(number, started=NOW - 3 * DAY, release="9.0") for number in range(4)]
    new = [run(10 + n, *["a"][: n < 3], started=NOW - DAY + n, release="10.0", user=f"u{n % 2}") for n in range(6)]
    store.add([*new, *old], NOW)
    issue = issues_in(store)["a"]
    assert (issue.runs, issue.users, issue.first_release) == (3, 2, "10.0")
    assert (issue.first_seen, issue.last_seen) == (as_datetime(NOW - DAY), as_datetime(NOW - DAY + 2))
    assert [(one.release, one.runs, one.rate) for one in issue.releases] == [("9.0", 0, 0), ("10.0", 3, 0.5)]


def test_filters_narrow_the_issues_and_the_runs_that_are_counted(store):
    store.add([run(1, "a", started=NOW - 2 * DAY, user="ada"), run(2, "a", release="2.0"), run(3, "b", owner="x")], NOW)

    def counts(**filters):
        return {name: issue.runs for name, issue in issues_in(store, **filters).items()}

    assert list(counts().items()) == [("a", 2), ("b", 1)]
    assert counts(since=NOW - DAY) == {"a": 1, "b": 1}
    assert counts(release="2.0") == counts(user=b"ada".ljust(8)) == {"a": 1}
    assert counts(owner="x") == counts(check="b") == {"b": 1}
    assert counts(service="other") == counts(owner="' OR 1=1 --\0") == {}


def test_a_revision_moves_a_run_and_an_earlier_one_that_comes_late_does_not_move_it_back(store):
    store.add([run(1, "a", example=b"{}"), run(2, "a", started=NOW - HOUR), run(3, "b")], NOW)
    store.add([run(1, "c", spans=6), run(3, spans=6)], NOW)
    store.add([run(1, "a"), run(3, "b")], NOW)
    found = issues_in(store)
    assert {name: issue.runs for name, issue in found.items()} == {"a": 1, "c": 1}
    assert (found["a"].first_seen, found["a"].examples) == (as_datetime(NOW - HOUR), [trace(2).hex()])


def test_spans_that_come_after_the_rest_was_deleted_add_to_a_run(store):
    store.add([run(1, "a", user="ada"), run(1, "b", spans=1, is_sequel=True), run(1, spans=9, is_sequel=True)], NOW)
    assert {name: (one.runs, one.users) for name, one in issues_in(store).items()} == {"a": (1, 1), "b": (1, 1)}


def random_run(number, issues, age, release, session, spans):
    return run(number, *issues, started=NOW - age * 9 * HOUR, release=release, session=session, spans=spans)


SESSIONS = st.sampled_from(["s1", "s2"])
RUNS = st.builds(
    random_run,
    st.integers(0, 5),
    st.sets(st.sampled_from("abc"), max_size=2),
    st.integers(0, 5),
    st.sampled_from(["", "1", "2"]),
    st.none() | SESSIONS,
    st.integers(1, 2),
)
ENTRIES = RUNS | RUNS | st.builds(verdict, st.integers(0, 5) | SESSIONS, st.booleans())


@settings(max_examples=15)
@given(st.lists(st.lists(ENTRIES, min_size=2, max_size=8), min_size=2, max_size=5))
def test_after_any_resends_revisions_and_feedback_every_count_is_that_of_the_rows(new_location, batches):
    with Store(new_location(), create=True) as store:
        for batch in [*batches, batches[-1]]:
            store.add(batch, NOW)
        with store.reading() as connection:
            rows = [Row(*row) for row in connection.execute(select(tables.runs))]
            tallies = {tuple(row[:4]): row.runs for row in connection.execute(select(tables.tallies)) if row.runs}
        found = issues_in(store)
    assert tallies == changes([], rows)
    latest = {}
    for entry in [entry for batch in batches for entry in batch if hasattr(entry, "spans")]:
        if entry.trace not in latest or entry.spans >= latest[entry.trace].spans:
            latest[entry.trace] = entry
    hit = {name: [one.started for one in latest.values() if name in [c.id for c in one.causes]] for name in "abc"}
    assert {name: (one.runs, one.runs_ever, one.first_seen, one.last_seen) for name, one in found.items()} == {
        name: (len(times), len(times), as_datetime(min(times)), as_datetime(max(times)))
        for name, times in hit.items()
        if times
    }


def test_writers_that_start_and_write_at_once_count_each_run_once_and_open_the_issue_once(new_location):
    location = new_location()

    def write(offset):
        with Store(location, create=True) as store:
            for start in range(offset, 40, 10):
                store.add([run(number, "a") for number in range(start, start + 10)], NOW)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, (0, 3, 6)))
    with Store(location) as store:
        assert (issues_in(store)["a"].runs_ever, events(store, "a")) == (46, ["new"])


@pytest.mark.parametrize(
    ("next_release", "release", "delay", "state"),
    [
        (False, "3.0", -HOUR, "regressed"),
        (True, "3.0", HOUR, "regressed"),
        (False, "2.0", HOUR, "regressed"),
        (False, "", HOUR, "regressed"),
        (False, "2.0", -HOUR, "resolved"),
        (True, "2.0", HOUR, "resolved"),
        (True, "", HOUR, "resolved"),
        (False, "1.0", HOUR, "resolved"),
    ],
)
def test_a_resolved_issue_regresses_in_a_new_release_or_later_in_the_newest(store, next_release, release, delay, state):
    store.add([run(1, "a", release="2.0"), run(2, "a", started=NOW - 2 * DAY)], NOW)
    store.change_state("a", "resolve", "fixed", NOW, next_release=next_release)
    store.add([run(number, "a", started=NOW + delay, release=release) for number in (3, 4)], NOW + 2 * HOUR)
    assert issues_in(store)["a"].state == state
    assert events(store, "a").count("regressed") == (state == "regressed")


def test_a_muted_issue_is_counted_and_stays_muted_with_its_reason(store):
    store.add([run(1, "a")], NOW)
    store.change_state("a", "mute", "a false\nalarm \x1b[2J", NOW)
    store.add([run(2, "a", release="2.0", started=NOW + HOUR), run(3, "b")], NOW + HOUR)
    issue = issues_in(store, "muted")["a"]
    assert (issue.runs, issue.reason, events(store, "a")) == (2, "a false alarm \\x1b[2J", ["new", "muted"])
    assert list(issues_in(store, "open")) == ["b"]


@pytest.mark.parametrize(("prefix", "problem"), [("a", "several issues"), ("%", "no issue"), ("", "no issue")])
def test_an_id_must_name_one_issue(store, prefix, problem):
    store.add([run(1, "a1"), run(2, "a2")], NOW)
    with pytest.raises(InputError, match=problem):
        store.change_state(prefix, "mute", "", NOW)


def test_old_rows_go_and_their_issue_keeps_its_state_and_first_release(store):
    old = run(1, "a", started=NOW - 40 * DAY, traits={"model": "retired"}, example=b"{}")
    store.add([old, verdict(1, False)], NOW - 40 * DAY)
    store.change_state("a", "mute", "known", NOW)
    assert not store.expire_some(30, NOW)
    assert issues_in(store)["a"].runs == 1, "age counts from the newest run"
    store.add([run(2, release="2.0")], NOW)
    assert not store.expire_some(30, NOW)
    assert store.add([old], NOW).too_old == 1
    issue = issues_in(store)["a"]
    assert (issue.runs, issue.runs_ever, issue.state, issue.first_release) == (0, 1, "muted", "1.0")
    with store.reading() as connection:
        kept = (tables.runs, tables.hits, tables.examples, tables.feedback)
        assert [connection.execute(select(func.count()).select_from(table)).scalar() for table in kept] == [1, 0, 0, 0]
        assert "retired" not in connection.execute(select(tables.terms.c.name)).scalars().all()


@pytest.mark.parametrize("started", [0, NOW + 9000 * DAY])
def test_a_run_whose_clock_is_not_set_counts_as_of_now(store, started):
    for delay in (0, HOUR):
        store.add([run(1, "a", started=started)], NOW + delay)
    assert issues_in(store)["a"].last_seen == as_datetime(NOW)


def missed(store):
    with store.reading() as connection:
        return [one.trace_id for found in details.missed(connection) for one in found.latest]


def test_feedback_counts_before_or_after_its_run_and_a_later_verdict_replaces_it(store):
    assert store.add([verdict(1, False), verdict(2, False)], NOW).matched == 0
    store.add([run(1, "a"), run(2), run(3, "a"), run(4), run(5)], NOW)
    assert (
        store.add([verdict(3, True), verdict(4, False), verdict(5, False), verdict(5, True, "grader")], NOW).matched
        == 4
    )
    store.add([verdict(4, True), run(1, "a", spans=6)], NOW)
    issue = detail(store, "a")
    assert (issue.feedback.disliked, issue.feedback.liked, issue.feedback.runs) == (1, 1, 2)
    assert (issue.feedback_of_other_runs.disliked, issue.feedback_of_other_runs.runs) == (2, 3)
    assert set(missed(store)) == {trace(2).hex(), trace(5).hex()}


def test_a_disliked_session_is_missed_until_one_of_its_runs_has_an_issue(store):
    store.add(
        [run(1, session="s"), run(2, session="s"), run(3, session="t"), verdict("s", False), verdict(2, True)], NOW
    )
    assert missed(store) == [trace(1).hex()]
    store.add([run(4, "a", session="s")], NOW)
    assert (missed(store), detail(store, "a").feedback.disliked) == ([], 1)


def test_another_key_is_refused_until_the_store_is_changed_over(new_location):
    location = new_location()
    with Store(location, create=True) as first, Store(location._replace(key="another long secret")) as second:
        first.add([run(1)], NOW)
        with pytest.raises(ConfigError, match="written with another key"):
            second.add([run(2, "a")], NOW)
        second.rekey()
        second.add([run(2, "a")], NOW)
        with pytest.raises(ConfigError, match="written with another key"):
            first.add([run(3, "a")], NOW)
        assert issues_in(first)["a"].runs == 1


def test_a_query_that_never_ends_is_stopped_and_holds_up_no_writer(store, monkeypatch):
    endless = text("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n")

    def read_while_writing():
        with monkeypatch.context() as patch:
            patch.setattr(database, "READ_SECONDS", 0.1)
            with store.reading() as connection:
                connection.execute(select(tables.runs)).all()
                patch.undo()
                store.add([run(1, "a")], NOW)
                connection.execute(endless)

    with pytest.raises(StoreError, match="time limit"):
        read_while_writing()
    assert list(issues_in(store)) == ["a"]
