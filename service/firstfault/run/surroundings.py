"""What a step was given from outside its conversation: by the spans around it, and by whoever started its agent."""

import re
from collections.abc import Iterator
from typing import Any

from firstfault.run.step import HANDOFF, SPAN, TOOL, Step
from firstfault.values.content import Missing

MAX_CONTEXT_CHARS = 100
NOTHING_RECEIVED = Missing("the step belongs to no agent or executor")
# What a model or a tool said is no context, however short it is. Nor is what describes the call.
_NO_CONTEXT = re.compile(
    r"input|output|result|argument|completion|message|prompt|response|token|usage|^(?:gen_ai|llm|ai|firstfault)\."
)


class Surroundings:
    """The short attributes of the spans around each step, which is where applications say whose request it is."""

    def __init__(self) -> None:
        self._inside: dict[Step, dict[str, Any]] = {}
        """What holds inside each span, so that a deep trace is not climbed again for each step."""

    def of(self, step: Step) -> dict[str, Any]:
        climbed, around = [], step.parent
        while around and around not in self._inside:
            climbed.append(around)
            around = around.parent
        found = self._inside[around] if around else {}
        for around in reversed(climbed):
            if own := dict(_short_attributes(around)):
                found = own | found | own  # The nearest come first, and win.
            self._inside[around] = found
        return found


def _short_attributes(step: Step) -> Iterator[tuple[str, Any]]:
    attributes = step.span.attributes
    for key in attributes.wire:
        if not _NO_CONTEXT.search(key.replace("ai.telemetry.metadata.", "")):
            value = attributes.get(key)
            if type(value) in (int, float) or (type(value) is str and len(value) <= MAX_CONTEXT_CHARS):
                yield key, value


def received(step: Step) -> Any:
    """Returns what was handed to the step's agent or executor."""
    if agent := step.agent:
        caller = agent.parent
        while agent.delegated and caller and caller.kind is SPAN:  # Some frameworks put spans of their own in between.
            caller = caller.parent
        for transfer in (*agent.causes, caller):
            if transfer and transfer.kind in (HANDOFF, TOOL) and agent in transfer.receivers:
                return transfer.input
    holder = step.executor if step.executor and not step.delegated else agent
    return holder.input if holder else NOTHING_RECEIVED
