"""Find where one agent passed work to another, whether or not the framework gave that a span."""

import re
from bisect import bisect_right

from firstfault.run.step import HANDOFF, TOOL, Request, Step
from firstfault.values.english.names import words

_TRANSFER = re.compile(r"(?:transfer(?:_back)?|hand_?off|delegate)_to_(.+)", re.IGNORECASE)


def is_handoff(request: Request) -> bool:
    return _TRANSFER.fullmatch(request.call.name) is not None


def link_handoffs(unrun: list[Request], explicit: list[Step], tools: list[Step], agents: list[Step]) -> list[Step]:
    """Mark every transfer with its sender and target. Returns new steps for those that have no span.

    `unrun` are the transfers that models asked for and no tool span ran; `explicit` are handoff spans.
    """
    spanless = _join_requests(unrun, explicit)
    for agent in agents:
        caller = agent.parent
        while agent.delegated and caller and caller.kind is not TOOL and caller.agent is not caller:
            caller = caller.parent
        if agent.delegated and caller and caller.kind is TOOL and not caller.targets:
            _transfer(caller, agent)
    by_name: dict[tuple[str, ...], list[Step]] = {}
    for agent in agents:
        by_name.setdefault(tuple(words(agent.name)), []).append(agent)
    for step in (*explicit, *spanless, *tools):
        if step.kind is HANDOFF or (not step.targets and _TRANSFER.fullmatch(step.name)):
            target = _named_target(step)
            named = by_name.get(tuple(words(target)), [])
            position = bisect_right(named, step.order, key=lambda agent: agent.order)
            if position < len(named):
                _transfer(step, named[position])
            else:
                step.sender, step.targets = step.sender or _owner(step), (target,)
    return spanless


def _join_requests(unrun: list[Request], explicit: list[Step]) -> list[Step]:
    free: dict[Step | None, list[Step]] = {}
    for step in reversed(explicit):
        free.setdefault(step.agent, []).append(step)
    spanless = []
    for request in unrun:
        model = request.model
        if spans := free.get(model.agent):
            step = spans.pop()
        else:
            step = request.spanless_step(HANDOFF)
            spanless.append(step)
        step.request, request.step = request, step
    return spanless


def _named_target(step: Step) -> str:
    if step.targets:
        return step.targets[0]
    named = _TRANSFER.fullmatch(step.name)
    target = named[1] if named else step.name
    if target == "agent" and type(step.input) is dict:  # One tool serves every target.
        return str(step.input.get("agent_name") or step.input.get("agent") or target)
    return target


def _owner(step: Step) -> str:
    return step.agent.name if step.agent else ""


def _transfer(step: Step, receiver: Step) -> None:
    step.sender, step.targets = step.sender or _owner(step), (receiver.name,)
    step.receivers = (receiver,)
    if not step.encloses(receiver):
        receiver.causes = [*receiver.causes, step]
