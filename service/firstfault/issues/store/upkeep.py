"""What is done from time to time: deleting what is past the retention, and looking for spikes."""

from sqlalchemy import Connection, func, select

from firstfault.issues.rows import BY_TERM, Tally
from firstfault.issues.spikes import BASELINE_HOURS, spike
from firstfault.issues.states import ACTIVE
from firstfault.issues.store import counts, formats
from firstfault.issues.store.lifecycle import add_event, update_issue
from firstfault.issues.store.tables import examples, feedback, hits, issues, messages, releases, runs, tallies, terms
from firstfault.issues.times import DAY, HOUR
from firstfault.issues.wording import percent

CALM = 6 * HOUR
"""A spike is a new one only after this long without one."""
_STEP_ROWS = 5000
_SWEPT = "swept"
"""The fact that holds the horizon up to which every row is gone."""


def newest_run(connection: Connection, now: int) -> int:
    return min(now, connection.execute(select(func.max(releases.c.last_run))).scalar() or now)


def expire_some(connection: Connection, days: int, now: int) -> bool:
    """Deletes some of what is too old, by whole days in UTC. Returns whether there is more.

    Age is counted from the newest run, so that recorded runs can be stored and looked at whenever they took place.
    """
    facts = formats.read_facts(connection)
    if not connection.execute(select(releases.c.number).limit(1)).first():
        return False
    horizon = int(facts.get(formats.HORIZON, 0))
    if (due := (newest_run(connection, now) // DAY - days) * DAY) > horizon:
        formats.write_fact(connection, formats.HORIZON, horizon := due)
        _forget_counts(connection, horizon)
    if facts.get(_SWEPT) == str(horizon):
        return False
    some = select(runs.c.trace).where(runs.c.started < horizon).limit(_STEP_ROWS)
    if connection.execute(runs.delete().where(runs.c.trace.in_(some))).rowcount == _STEP_ROWS:
        return True
    used = select(tallies.c.term).where(tallies.c.kind.in_(list(map(int, BY_TERM)))).distinct()
    connection.execute(terms.delete().where(terms.c.number.not_in(used)))
    formats.write_fact(connection, _SWEPT, horizon)
    return False


def _forget_counts(connection: Connection, horizon: int) -> None:
    """All that the pages read goes at once, so that they agree with each other while the rows follow."""
    timed = tallies.c.kind != int(Tally.HITS_EVER_BY_RELEASE)
    connection.execute(tallies.delete().where(timed, tallies.c.hour < horizon // HOUR))
    connection.execute(hits.delete().where(hits.c.issue.in_(select(issues.c.number)), hits.c.started < horizon))
    connection.execute(examples.delete().where(examples.c.started < horizon))
    connection.execute(feedback.delete().where(feedback.c.time < horizon))
    connection.execute(messages.delete().where(messages.c.made < horizon))


def note_spikes(connection: Connection, now: int) -> None:
    hour = now // HOUR
    start = hour - BASELINE_HOURS - 1
    recent = select(issues).where(issues.c.state.in_(ACTIVE), issues.c.last_seen >= now - HOUR)
    found = connection.execute(recent).all()
    hit = counts.by_period(connection, Tally.HITS, [issue.number for issue in found], start)
    ran = counts.by_period(connection, Tally.RUNS, {issue.workflow for issue in found}, start)
    for issue in found:
        if shares := spike(hit[issue.number], ran[issue.workflow], issue.first_seen // HOUR - start, hour - start):
            update_issue(connection, issue.number, {"spiked": now})
            # Whoever was told of the issue within the last hour need not be told again.
            if now - issue.spiked > CALM and now - issue.changed > HOUR:
                note = f"{percent(shares[0].rate)} of runs now, against {percent(shares[1].rate)} before"
                add_event(connection, issue.number, "spiking", now, note)
