"""Put rows in the place of others, with all that is derived from them: hits, counts and opinions."""

from collections.abc import Collection, Sequence

from sqlalchemy import Column, Connection, bindparam, select

from firstfault.issues.entries import Feedback
from firstfault.issues.pseudonyms import HASH_BYTES
from firstfault.issues.rows import Row, changes, unpack, with_opinions
from firstfault.issues.store import bulk
from firstfault.issues.store.tables import feedback, hits, runs, tallies

_REPLACE_RUN = "ON CONFLICT (trace) DO UPDATE SET " + ", ".join(f"{name} = excluded.{name}" for name in Row._fields[1:])
_ADD_UP = f"ON CONFLICT (kind, subject, term, hour) DO UPDATE SET runs = {tallies.name}.runs + excluded.runs"
_REPLACE_FEEDBACK = "ON CONFLICT (target, source) DO UPDATE SET liked = excluded.liked, time = excluded.time"
_DELETE_HIT = hits.delete().where(*[column == bindparam(f"old_{column.name}") for column in hits.primary_key])


def rows_with(connection: Connection, column: Column[bytes], values: Collection[bytes]) -> dict[bytes, Row]:
    return {found.trace: Row(*found) for found in bulk.look_up(connection, column, values)}


def replace_rows(connection: Connection, old: Collection[Row], new: Collection[Row]) -> None:
    """Each of `old` is a stored row, for whose trace `new` has another."""
    if gone := [
        {"old_issue": issue, "old_started": row.started, "old_trace": row.trace}
        for row in old
        for issue in unpack(row.issues)
    ]:
        connection.execute(_DELETE_HIT, gone)
    bulk.insert(connection, runs, new, _REPLACE_RUN)
    faulty = [row for row in new if row.issues]
    made = [
        (issue, row.started, row.trace, row.release, row.user_hash) for row in faulty for issue in unpack(row.issues)
    ]
    bulk.insert(connection, hits, made)
    differences = [(int(kind), *place, number) for (kind, *place), number in changes(old, new).items()]
    bulk.insert(connection, tallies, differences, _ADD_UP)


def add_feedback(connection: Connection, given: Sequence[Feedback], now: int) -> int:
    """Returns how many of them are about a stored run. The others wait for theirs."""
    latest = {(one.target, one.source): one.liked for one in given}
    bulk.insert(connection, feedback, [(*key, liked, now) for key, liked in latest.items()], _REPLACE_FEEDBACK)
    matched = _reconsider(connection, {one.target for one in given})
    return sum(one.target in matched for one in given)


def apply_earlier_feedback(connection: Connection, rows: Collection[Row]) -> None:
    """Feedback can come before its run is judged, and a session's also concerns its later runs."""
    if connection.execute(select(feedback.c.target).limit(1)).first():
        _reconsider(connection, _liked(connection, _targets(rows)).keys())


def _targets(rows: Collection[Row]) -> set[bytes]:
    return {target for row in rows for target in (row.trace, row.session_hash) if target}


def _liked(connection: Connection, targets: Collection[bytes]) -> dict[bytes, bool]:
    """Returns, for each target with feedback, whether nobody disliked it."""
    verdicts: dict[bytes, bool] = {}
    for given in bulk.look_up(connection, feedback.c.target, targets):
        verdicts[given.target] = bool(given.liked) and verdicts.get(given.target, True)
    return verdicts


def _reconsider(connection: Connection, targets: Collection[bytes]) -> set[bytes]:
    """Brings the opinions of these traces and sessions up to date, and returns the targets that have runs."""
    rows = rows_with(connection, runs.c.trace, [target for target in targets if len(target) != HASH_BYTES])
    sessions = {target for target in targets if len(target) == HASH_BYTES}
    # What a session's feedback means for one of its runs depends on the others.
    sessions |= _liked(connection, {row.session_hash for row in rows.values() if row.session_hash}).keys()
    rows |= rows_with(connection, runs.c.session_hash, sessions)
    known = _targets(rows.values())
    changed = [row for row in with_opinions([*rows.values()], _liked(connection, known)) if row != rows[row.trace]]
    replace_rows(connection, [rows[row.trace] for row in changed], changed)
    return known
