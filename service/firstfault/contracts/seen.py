"""The sources `request` and `seen`: what the user had said, and all that a run had been given, by a step's time."""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any

from firstfault.contracts.earlier import earlier, hidden, holder
from firstfault.contracts.facts import received
from firstfault.contracts.index import FEW, Index
from firstfault.contracts.paths import Path
from firstfault.contracts.scope import EARLIER_TURNS, OVER_BUDGET, Scope
from firstfault.contracts.sources import Field, Source, Values, look_in
from firstfault.run.history import EARLIER
from firstfault.run.step import MODEL, RETRIEVAL, TOOL, Step
from firstfault.values.content import REDACTED, Missing, decode
from firstfault.values.equality import Pool
from firstfault.values.statements import gives_in_words, implicable_sort, may_imply

MAX_CONTEXT_CHARS = 100
_INSTRUCTIONS = "gen_ai.system_instructions"
# What a model or a tool said is no context, however short it is. Nor is what describes the call.
_NO_CONTEXT = re.compile(
    r"input|output|result|argument|completion|message|prompt|response|token|usage|^(?:gen_ai|llm|ai|firstfault)\."
)


def surroundings(step: Step, known: dict[Step, dict[str, Any]] | None = None) -> dict[str, Any]:
    """The short attributes of the spans around a step, which is where applications say whose request it is.

    `known` keeps what was found inside each span, so that a deep trace is not climbed again for each step.
    """
    known = {} if known is None else known
    climbed, around = [], step.parent
    while around and around not in known:
        climbed.append(around)
        around = around.parent
    found = known[around] if around else {}
    for around in reversed(climbed):
        own = dict(_short_attributes(around))
        found = known[around] = own | found | own if own else found  # The nearest come first, and win.
    return found


def _short_attributes(step: Step) -> Iterator[tuple[str, Any]]:
    attributes = step.span.attributes
    for key in attributes.wire:
        if not _NO_CONTEXT.search(key.replace("ai.telemetry.metadata.", "")):
            value = attributes.get(key)
            if type(value) in (int, float) or (type(value) is str and len(value) <= MAX_CONTEXT_CHARS):
                yield key, value


class Said(Field):
    def __init__(self) -> None:
        super().__init__(Path("request"), (), None)

    def holds(self, scope: Scope, value: Any) -> bool | Missing:
        scope.doubt = scope.doubt or (EARLIER_TURNS if scope.trial.run.history.unrecorded else None)
        return _was_said(scope, value)


def _was_said(scope: Scope, value: Any) -> bool | Missing:
    if (said := scope.trial.run.user_words.turns_by(scope.step)) <= FEW:
        return whole if isinstance(whole := _request(scope), Missing) else look_in(whole, value)
    index = _turns(scope)
    for candidates in index.holding(value):
        if any(index.has(turn, value) for turn in takewhile(said.__gt__, candidates)):
            return True
    return REDACTED if index.unreadable and index.unreadable[0] < said else False


def was_implied(scope: Scope, value: Any) -> bool:
    """Whether the user gave a date or number in words, which may mean the value."""
    if (said := scope.trial.run.user_words.turns_by(scope.step)) <= FEW:
        return isinstance(request := scope.trial.run.request(scope.step), str) and may_imply(request, value)
    if (sort := implicable_sort(value)) is None:
        return False
    turns = _turns(scope).table((was_implied, sort), lambda pool: [gives_in_words(pool.values[0], sort)])
    return True in turns and turns[True][0] < said


def _turns(scope: Scope) -> Index[int]:
    """In a long conversation or a batch, each step has a request of its own, so the turns are searched apart."""
    if (index := scope.trial.memo.get(_turns)) is None:
        turns = scope.trial.run.user_words.all_turns()
        index = scope.trial.memo[_turns] = Index(list(range(len(turns))), lambda turn: [Pool([turns[turn]])])
    return index


def _request(scope: Scope) -> Pool | Missing:
    request = scope.trial.run.request(scope.step)
    if isinstance(request, Missing):
        return request
    pool: Pool | None = scope.trial.memo.get(_request)
    if pool is None or pool.values[0] is not request:
        pool = scope.trial.memo[_request] = Pool([request])
    return pool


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
        return (found := self.find(scope, value)) is True or self.doubt(scope) or found

    def find(self, scope: Scope, value: Any) -> bool | Missing:
        """The cheapest and likeliest places first. `Missing` if the search was given up."""
        calls = self.calls(scope)
        for first in calls.holding_exactly(value)[:1]:
            if scope.comes_after(first) and calls.has(first, value):
                return True
        if (
            type(call := holder(scope, calls, value)) is Step
            or _was_said(scope, value) is True
            or value in _handed(scope)
        ):
            return True
        recalled = holder(scope, self.recalled(scope), value)
        if type(recalled) is Step or value in _context(scope):
            return True
        return OVER_BUDGET if call or recalled else False

    def doubt(self, scope: Scope) -> Missing | None:
        """Why a value that was not found may have been seen all the same."""
        unheard = _was_said(scope, None)
        return (
            hidden(scope, self.calls(scope))
            or (unheard if isinstance(unheard, Missing) else None)
            or (REDACTED if _handed(scope).is_redacted else None)
            or hidden(scope, self.recalled(scope))
            or (REDACTED if _context(scope).is_redacted else None)
            or scope.trial.doubt_about_absence(earlier_turns=True)
        )

    def calls(self, scope: Scope) -> Index[Step]:
        if (index := scope.trial.memo.get(Seen)) is None:
            calls = [call for call in scope.trial.run.calls_in_order() if call.kind in (TOOL, RETRIEVAL)]
            index = scope.trial.memo[Seen] = Index(calls, _pools_of)
        return index

    def recalled(self, scope: Scope) -> Index[Step]:
        if (index := scope.trial.memo.get((Seen, EARLIER))) is None:
            index = scope.trial.memo[Seen, EARLIER] = Index(scope.trial.run.history.calls, _pools_of)
        return index

    def pools(
        self, scope: Scope, narrow: Callable[[Index[Step]], list[Step]] | None = None
    ) -> Iterator[Pool | Missing]:
        """All of them, or only for the calls that `narrow` picks from an index."""
        yield from _earlier_pools(scope, self.calls(scope), narrow)
        yield _request(scope)
        yield _handed(scope)
        recalled = self.recalled(scope)
        for call in narrow(recalled) if narrow and not recalled.is_short else recalled.entries:
            yield from recalled.pools(call)
        yield _context(scope)


SEEN = Seen()


def _earlier_pools(
    scope: Scope, index: Index[Step], narrow: Callable[[Index[Step]], list[Step]] | None
) -> Iterator[Pool | Missing]:
    for call, doubt in earlier(scope, narrow(index) if narrow and not index.is_short else index.entries):
        yield from (doubt,) if doubt else index.pools(call)


def _pools_of(call: Step) -> list[Pool | Missing]:
    sides = (call.input,) if call.error is not None and type(call.output) is Missing else (call.output, call.input)
    return [side if type(side) is Missing else Pool([side]) for side in sides]


def _handed(scope: Scope) -> Pool:
    step, memo = scope.step, scope.trial.memo
    if (pool := memo.get(key := (_handed, step.agent, step.executor, step.delegated))) is None:
        pool = memo[key] = Pool([] if type(handed := received(step)) is Missing else [handed])
    return pool


def _context(scope: Scope) -> Pool:
    step, memo = scope.step, scope.trial.memo
    model = step.request.model if step.request else step.speaker or step
    briefed = model.kind is MODEL or _INSTRUCTIONS in model.span.attributes.wire
    if (pool := memo.get(key := (_context, step.parent, step.agent, briefed and model))) is None:
        pool = memo[key] = Pool(
            [*surroundings(step, memo.setdefault(surroundings, {})).values(), *_briefing(model, step.agent)]
        )
    return pool


def _briefing(model: Step, agent: Step | None) -> Iterator[Any]:
    """The instructions and messages of the model behind a step. They hold what code put there, such as documents."""
    for step in (model, agent):
        if step and (instructions := step.span.attributes.get(_INSTRUCTIONS)):
            yield decode(instructions)
    if model.kind is MODEL and not isinstance(model.prompt, Missing):
        # Up to the user's last message, the model's own words belong to earlier turns, which were judged then.
        last = max((position for position, message in enumerate(model.prompt) if message.role == "user"), default=0)
        yield from [m.text for position, m in enumerate(model.prompt) if position < last or m.role != "assistant"]
