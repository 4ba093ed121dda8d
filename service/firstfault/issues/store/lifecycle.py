"""An issue's own row: it opens, gains and loses runs, regresses, and is resolved or muted by a person."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, func, select

from firstfault.errors import InputError
from firstfault.issues.entries import RunEntry
from firstfault.issues.identity import Cause
from firstfault.issues.rows import Row, unpack
from firstfault.issues.states import ACTIONS, ALERTING, Resolution, regresses
from firstfault.issues.store import bulk
from firstfault.issues.store.numbering import Name
from firstfault.issues.store.tables import events, hits, issues, releases, workflows
from firstfault.render.terminal import printable

MAX_REASON_CHARS = 500
_UNTOUCHED = {"state": "open", "reason": "", "last_known_release": 0, "awaits_release": False, "spiked": 0}


def add_event(connection: Connection, issue: int, kind: str, now: int, note: str = "") -> None:
    values = {"issue": issue, "kind": kind, "time": now, "note": note, "untold": kind in ALERTING}
    connection.execute(events.insert(), values)


def update_issue(connection: Connection, number: int, values: Mapping[str, Any]) -> None:
    connection.execute(issues.update().where(issues.c.number == number), values)


def change_state(
    connection: Connection, number: int, action: str, reason: str, now: int, *, next_release: bool
) -> None:
    """Raises InputError."""
    if len(reason) > MAX_REASON_CHARS:
        raise InputError(f"the reason has over {MAX_REASON_CHARS} characters")
    (state, event), reason = ACTIONS[action], printable(" ".join(reason.split()))
    last_known = connection.execute(select(func.max(releases.c.number))).scalar() or 0
    values = {"state": state, "reason": reason, "changed": now, "last_known_release": last_known}
    update_issue(connection, number, values | {"awaits_release": next_release})
    add_event(connection, number, f"{event} for the next release" if next_release else event, now, reason)


class Ledger:
    """The issues of one batch of runs."""

    def __init__(
        self, connection: Connection, entries: Sequence[RunEntry], workflow_numbers: Mapping[Name, int], now: int
    ) -> None:
        """Makes a row for each issue that has none. It is not listed until `settle` has given it runs."""
        self._connection, self._now = connection, now
        latest: dict[str, tuple[RunEntry, Cause]] = {}
        for entry in entries:
            for cause in entry.causes:
                if cause.id not in latest or latest[cause.id][0].started <= entry.started:
                    latest[cause.id] = entry, cause
        found = bulk.among(connection, select(issues), issues.c.id, latest)
        for issue_id in sorted(latest.keys() - {issue.id for issue in found}):
            entry, cause = latest[issue_id]
            values = {"id": issue_id, "workflow": workflow_numbers[entry.service, entry.workflow], "changed": now}
            values |= {"check_id": cause.check, "step": cause.step, "mismatch": cause.mismatch, **_standing(cause)}
            values |= {"runs_ever": 0, "first_seen": entry.started, "last_seen": entry.started, **_UNTOUCHED}
            found.append(connection.execute(issues.insert().returning(issues), values).one())
        self._issues = {issue.number: issue for issue in found}
        self.numbers: dict[str, int] = {issue.id: issue.number for issue in found}
        for issue in found:
            entry, cause = latest[issue.id]
            if (issue.owner, issue.severity) != (cause.owner, cause.severity) and entry.started >= issue.last_seen:
                update_issue(connection, issue.number, _standing(cause))

    def settle(self, old: Sequence[Row], new: Sequence[Row], horizon: int) -> None:
        """Call this once the hits of `new` have replaced those of `old`."""
        lost, gained = _by_issue(old), _by_issue(new)
        unread = (lost.keys() | gained.keys()) - self._issues.keys()
        self._issues |= {
            one.number: one for one in bulk.among(self._connection, select(issues), issues.c.number, unread)
        }
        for number in sorted(lost.keys() | gained.keys()):
            issue, before = self._issues[number], {row.trace for row in lost[number]}
            values: dict[str, Any] = {"runs_ever": issue.runs_ever + len(gained[number]) - len(before)}
            values |= self._seen(issue, gained[number], horizon, has_lost=bool(before))
            fresh = [row for row in gained[number] if row.trace not in before]
            if fresh and not issue.runs_ever and not self._has_history(number):
                add_event(self._connection, number, "new", self._now)
            elif fresh and issue.state == "resolved" and (note := self._regression(issue, fresh)):
                values |= {"state": "regressed", "reason": note, "changed": self._now}
                add_event(self._connection, number, "regressed", self._now, note)
            update_issue(self._connection, number, values)

    def _has_history(self, number: int) -> bool:
        return self._connection.execute(select(events.c.number).where(events.c.issue == number)).first() is not None

    def _seen(self, issue: Any, gained: list[Row], horizon: int, *, has_lost: bool) -> dict[str, int]:
        times = [row.started for row in gained]
        if has_lost:  # The first or the last run may have been withdrawn, so the rest are asked.
            for end in (func.min(hits.c.started), func.max(hits.c.started)):
                times += filter(
                    None, [self._connection.execute(select(end).where(hits.c.issue == issue.number)).scalar()]
                )
            times += [issue.first_seen] if issue.first_seen < horizon else []
        elif issue.runs_ever:
            times += [issue.first_seen, issue.last_seen]
        return {"first_seen": min(times), "last_seen": max(times)} if times else {}

    def _regression(self, issue: Any, fresh: list[Row]) -> str | None:
        """Returns what is to be said of the issue's return, if one of the runs shows that it is back."""
        service = select(workflows.c.service).where(workflows.c.number == issue.workflow).scalar_subquery()
        named = select(releases.c.number, releases.c.name).where(releases.c.service == service, releases.c.name != "")
        names = {one.number: one.name for one in self._connection.execute(named.order_by(releases.c.first_run))}
        resolution = Resolution(issue.changed, issue.last_known_release, issue.awaits_release)
        newest = next(reversed(names), None)
        for row in sorted(fresh, key=lambda row: row.started):
            if regresses(resolution, row.started, row.release if row.release in names else None, newest):
                return f"came back in release {names[row.release]}" if row.release in names else "came back"
        return None


def _standing(cause: Cause) -> dict[str, str]:
    return {"owner": cause.owner, "severity": cause.severity}


def _by_issue(rows: Sequence[Row]) -> defaultdict[int, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        for issue in unpack(row.issues):
            grouped[issue].append(row)
    return grouped
