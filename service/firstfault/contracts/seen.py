"""The source `seen`: all that a run had been given by the time of a step."""

import re
from collections.abc import Iterator
from typing import Any

from firstfault.contracts.facts import received
from firstfault.contracts.scope import Scope
from firstfault.contracts.sources import Source, Values, earlier
from firstfault.run.content import REDACTED, Missing, decode, holds_redaction
from firstfault.run.step import MODEL, RETRIEVAL, TOOL, Step
from firstfault.run.values import Pool

MAX_CONTEXT_CHARS = 100
_INSTRUCTIONS = "gen_ai.system_instructions"
# What a model or a tool said is no context, however short it is. Nor is what describes the call.
_NO_CONTEXT = re.compile(
    r"input|output|result|argument|completion|message|prompt|response|token|usage|^(?:gen_ai|llm|ai|firstfault)\."
)


def surroundings(step: Step) -> dict[str, Any]:
    """The short attributes of the spans around a step, which is where applications say whose request it is."""
    found: dict[str, Any] = {}
    around = step.parent
    while around:
        attributes = around.span.attributes
        for key in attributes.wire:
            if key not in found and not _NO_CONTEXT.search(key.replace("ai.telemetry.metadata.", "")):
                value = attributes.get(key)
                if type(value) in (int, float) or (type(value) is str and len(value) <= MAX_CONTEXT_CHARS):
                    found[key] = value
        around = around.parent
    return found


class Seen(Source):
    text = "seen"

    def values(self, scope: Scope) -> Values:
        found: list[Any] = []
        for pool in self.pools(scope):
            if isinstance(pool, Missing):
                return pool
            found += pool.values
        return found

    def holds(self, scope: Scope, value: Any) -> bool | Missing:
        return any(type(pool) is Pool and value in pool for pool in self.pools(scope)) or self.doubt(scope) or False

    def doubt(self, scope: Scope) -> Missing | None:
        """Why a value that is in none of the pools may have been seen all the same."""
        for pool in self.pools(scope):
            if isinstance(pool, Missing):
                return pool
            if holds_redaction(pool.values):
                return REDACTED
        return scope.trial.doubt_about_absence(earlier_turns=True)

    def pools(self, scope: Scope) -> Iterator[Pool | Missing]:
        """The cheapest and likeliest first, since a search ends at the first that has the value."""
        run, step, memo = scope.trial.run, scope.step, scope.trial.memo
        if (calls := memo.get(Seen)) is None:
            calls = memo[Seen] = [call for call in run.calls_in_order() if call.kind in (TOOL, RETRIEVAL)]
        for call, doubt in earlier(scope, calls):
            yield from (doubt,) if doubt else _pools_of(call, memo)
        request = run.request(step)
        yield request if isinstance(request, Missing) else Pool([request])
        if type(handed := received(step)) is not Missing:
            yield Pool([handed])
        for call in run.history.calls:
            yield from _pools_of(call, memo)
        yield Pool([*surroundings(step).values(), *_briefing(step)])


def _pools_of(call: Step, memo: dict[Any, Any]) -> list[Pool | Missing]:
    if (pools := memo.get((Seen, call))) is None:
        sides = (call.input,) if call.error is not None and type(call.output) is Missing else (call.output, call.input)
        pools = memo[Seen, call] = [side if type(side) is Missing else Pool([side]) for side in sides]
    return pools


def _briefing(step: Step) -> Iterator[Any]:
    """The instructions and messages of the model behind a step. They hold what code put there, such as documents."""
    model = step.request.model if step.request else step.speaker or step
    for holder in (model, step.agent):
        if holder and (instructions := holder.span.attributes.get(_INSTRUCTIONS)):
            yield decode(instructions)
    if model.kind is MODEL and not isinstance(model.prompt, Missing):
        # Up to the user's last message, the model's own words belong to earlier turns, which were judged then.
        last = max((position for position, message in enumerate(model.prompt) if message.role == "user"), default=0)
        yield from [m.text for position, m in enumerate(model.prompt) if position < last or m.role != "assistant"]
