"""Write a batch of runs. Writing a run again changes nothing, so a batch may safely be repeated."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, select

from firstfault.issues.entries import RunEntry
from firstfault.issues.rows import NONE, UNRATED, Row, pack, revised, unpack
from firstfault.issues.store import bulk, numbering
from firstfault.issues.store.lifecycle import Ledger
from firstfault.issues.store.partial_runs import join_known_issues
from firstfault.issues.store.replacing import apply_earlier_feedback, replace_rows, rows_with
from firstfault.issues.store.tables import examples, runs
from firstfault.issues.times import DAY

MAX_EXAMPLES = 5
_EARLIEST = 1_000_000_000_000
"""A start before 2001, or more than `_FURTHEST` ahead, comes from a clock that is not set."""
_FURTHEST = 30 * DAY


def add_runs(connection: Connection, entries: Sequence[RunEntry], horizon: int, now: int) -> int:
    """Returns how many were left out for being from before `horizon`. They may have been counted and deleted."""
    stored = rows_with(connection, runs.c.trace, {entry.trace for entry in entries})
    for entry in entries:
        if not _EARLIEST < entry.started < now + _FURTHEST:
            entry.started = stored[entry.trace].started if entry.trace in stored else now
    timely = [entry for entry in entries if entry.started >= horizon]
    if timely:
        join_known_issues(connection, timely)
        _add(connection, timely, stored, horizon, now)
    return len(entries) - len(timely)


def _add(connection: Connection, entries: list[RunEntry], stored: dict[bytes, Row], horizon: int, now: int) -> None:
    workflows = numbering.workflow_numbers(connection, entries)
    releases = numbering.release_numbers(connection, entries)
    packed = numbering.packed_terms(connection, {data for entry in entries for data in (entry.traits, entry.checks)})
    ledger = Ledger(connection, entries, workflows, now)
    rows: dict[bytes, Row] = {}
    bodies: dict[tuple[int, bytes], bytes] = {}
    for entry in entries:
        issues = pack([ledger.numbers[cause.id] for cause in entry.causes]) if entry.causes else NONE
        new = Row(
            entry.trace,
            entry.started,
            workflows[entry.service, entry.workflow],
            releases[entry.service, entry.release],
            entry.verdict,
            entry.spans,
            entry.user,
            entry.session,
            packed[entry.traits],
            packed[entry.checks],
            issues,
            UNRATED,
        )
        old = rows.get(entry.trace) or stored.get(entry.trace)
        row = rows[entry.trace] = revised(old, new, is_sequel=entry.is_sequel)
        if entry.example and (entry.is_sequel or row.spans == new.spans):
            bodies |= {(issue, entry.trace): entry.example for issue in unpack(issues)}
    changed = [row for trace, row in rows.items() if row != stored.get(trace)]
    replaced = [stored[row.trace] for row in changed if row.trace in stored]
    replace_rows(connection, replaced, changed)
    ledger.settle(replaced, changed, horizon)
    _keep_examples(connection, bodies, rows, replaced)
    apply_earlier_feedback(connection, changed)


def _keep_examples(
    connection: Connection, bodies: Mapping[tuple[int, bytes], bytes], rows: Mapping[bytes, Row], replaced: list[Row]
) -> None:
    for old in replaced:
        if withdrawn := set(unpack(old.issues)) - set(unpack(rows[old.trace].issues)):
            connection.execute(examples.delete().where(examples.c.issue.in_(withdrawn), examples.c.trace == old.trace))
    fresh: dict[int, list[tuple[int, bytes, int, bytes]]] = {}
    for (issue, trace), body in bodies.items():
        if issue in unpack(rows[trace].issues):
            fresh.setdefault(issue, []).append((issue, trace, rows[trace].started, body))
    for issue, candidates in fresh.items():
        latest = sorted(candidates, key=lambda example: example[2])[-MAX_EXAMPLES:]
        replace = "ON CONFLICT (issue, trace) DO UPDATE SET started = excluded.started, body = excluded.body"
        bulk.insert(connection, examples, latest, replace)
        own = examples.c.issue == issue
        kept = select(examples.c.trace).where(own).order_by(examples.c.started.desc()).limit(MAX_EXAMPLES)
        connection.execute(examples.delete().where(own, examples.c.trace.not_in(kept)))
