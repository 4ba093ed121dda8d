"""Where and when a run took place. None of it depends on the contracts, so adding one moves no run elsewhere."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from firstfault.run.run import Run
from firstfault.run.step import AGENT, WORKFLOW, Step

MAX_NAME_CHARS = 200
_EPOCH = datetime.fromtimestamp(0, UTC)


class Whereabouts(NamedTuple):
    started_at: datetime | None
    service: str | None
    release: str | None
    workflow: str | None


def lead_step(run: Run) -> Step:
    """Returns the outermost workflow or agent, or else the root. The root alone may be a gateway's span."""
    for step in run.tree.top_down:
        if step.kind is AGENT or step.kind is WORKFLOW:
            return step
    return run.root


def whereabouts(run: Run) -> Whereabouts:
    lead, start = lead_step(run), run.root.span.start
    resource = lead.span.source.resource
    # While the spans around it are missing, any call may stand in for the root.
    is_stray = lead.kind is not AGENT and lead.kind is not WORKFLOW and lead in run.tree.orphans
    return Whereabouts(
        _EPOCH + timedelta(0, 0, start // 1000) if 0 < start < 1 << 64 else None,
        str(resource.get("service.name") or "")[:MAX_NAME_CHARS] or None,
        str(resource.get("service.version") or "")[:MAX_NAME_CHARS] or None,
        None if is_stray else lead.shown_name[:MAX_NAME_CHARS],
    )
