"""A run that is judged while it waits lacks its outer spans, and with them the name of its workflow."""

from collections.abc import Sequence

import msgspec
from sqlalchemy import Connection

from firstfault.issues.entries import RunEntry
from firstfault.issues.store import bulk
from firstfault.issues.store.listing import ISSUES
from firstfault.issues.store.tables import issues


def join_known_issues(connection: Connection, entries: Sequence[RunEntry]) -> None:
    """Moves such a run to its service's issue with the same cause. Else it would open a twin, and get round a mute."""
    partial = [entry for entry in entries if entry.has_gaps and entry.causes]
    checks = {cause.check for entry in partial for cause in entry.causes}
    found = bulk.among(connection, ISSUES.where(issues.c.runs_ever > 0), issues.c.check_id, checks)
    placed = sorted([one for one in found if one.workflow_name], key=lambda one: one.runs_ever)
    known = {one.id for one in placed}
    largest = {(one.service, one.check_id, one.step, one.mismatch): one for one in placed}
    for entry in partial:
        for position, cause in enumerate(entry.causes):
            twin = largest.get((entry.service, cause.check, cause.step, cause.mismatch))
            if twin and cause.id not in known:
                entry.causes[position] = msgspec.structs.replace(cause, id=twin.id)
                entry.workflow = twin.workflow_name
