"""A workflow ended while a fan-in still waited for one of its branches.

The finding is the executor that ran and sent nothing or, if there is no such single executor, the edge left
waiting. A workflow that raised, paused or was cancelled is not judged, since its branches never had the chance.
An executor that waits for a person leaves the same spans as one that forgot to send, so that finding is uncertain;
exempt such an executor with `allow`.
"""

from collections.abc import Iterator
from itertools import islice

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result, Suspects
from firstfault.run.run import Run
from firstfault.run.step import DROPS, Step
from firstfault.run.workflow import Workflow

CHECK = Check(id="starved_fan_in", category="routing_failure", recoverable=False)


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    workflow = run.workflow
    if workflow is None or not workflow.waiting or run.paused or run.cancelled:
        return
    senders = {send.executor for send in workflow.messages}
    silent: dict[Step | None, list[Step]] = {}
    dropped: dict[Step | None, list[Step]] = {}
    for executor in workflow.executors:
        if executor not in senders:
            silent.setdefault(executor.parent, []).append(executor)
    for route in workflow.routes:
        if route.delivery in DROPS:
            dropped.setdefault(route.parent, []).append(route)
    scopes = dict.fromkeys(waiting[-1].parent for waiting in workflow.waiting)
    dead_ends = {scope: _DeadEnds(silent.get(scope, []), dropped.get(scope, [])) for scope in scopes}
    for waiting in workflow.waiting:
        scope = waiting[-1].parent
        if scope is not None and scope.error is not None:
            continue
        if run.gaps:
            yield Result(CHECK, waiting[-1], OUTPUT, "unknown", "a fan-in seems to be waiting, in a trace with gaps")
        else:
            yield _blame(workflow, waiting, dead_ends[scope])


class _DeadEnds:
    """Where the branches of one workflow ended: at executors that sent nothing, and at edges that dropped a message."""

    def __init__(self, silent: list[Step], dropped: list[Step]) -> None:
        self.all = Suspects([*silent, *dropped])
        self.any_dropped = bool(dropped)
        self.silent: dict[str, list[Step]] = {}
        for executor in silent:
            self.silent.setdefault(executor.name, []).append(executor)


def _blame(workflow: Workflow, waiting: list[Step], dead_ends: _DeadEnds) -> Result:
    route = waiting[-1]
    arrived = {held.sender for held in waiting}
    group = workflow.group(route)
    absent = [source for source in group.sources if source not in arrived] if group else []
    names = absent if group else (name for name in dead_ends.silent if name not in arrived)
    suspects = list(islice((step for name in names for step in dead_ends.silent.get(name, ())), 2))
    targets = group.targets if group else route.targets
    evidence = f"the fan-in{f' to {targets[0]}' if targets else ''} never fired"
    if len(suspects) == 1 and (group or not dead_ends.any_dropped):
        evidence += f": {suspects[0].name} ran but sent no message"
        return Result(
            CHECK, suspects[0], OUTPUT, "fail", evidence, doubt="a wait for outside input would look the same"
        )
    evidence += f": nothing came from {', '.join(absent)}" if absent else ": a branch sent it nothing"
    return Result(CHECK, route, OUTPUT, "fail", evidence, suspects=dead_ends.all)
