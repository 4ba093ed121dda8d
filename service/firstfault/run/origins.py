"""Where a value came from: the one index of all that a run was given, and of what its models said.

Dependencies, the source forms, evidence and `learn` all ask it. Each part is built when it is first needed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from firstfault.lazy import lazy
from firstfault.run.messages import Message, has_unread_part
from firstfault.run.step import MODEL, Step
from firstfault.run.surroundings import Surroundings, received
from firstfault.run.vantage import OVER_BUDGET, Vantage
from firstfault.values.content import UNREAD_PART, Missing, decode, leaves
from firstfault.values.index import Index
from firstfault.values.paths import Keys, Projection
from firstfault.values.pool import Pool, Spot
from firstfault.values.statements import is_distinctive

if TYPE_CHECKING:
    from firstfault.run.run import Run

_INSTRUCTIONS = "gen_ai.system_instructions"
_SOMEWHERE = Pool([])
"""Stands for the user's words, which have no fields to point at."""


class Origin(Enum):
    USER = auto()
    INSTRUCTIONS = auto()
    CONTEXT = auto()
    """An attribute of a span around the step."""
    HANDED = auto()
    """What the step's agent received from whoever started it."""
    ARGUMENT = auto()
    FIELD = auto()
    """A whole field of a result."""
    FREE_TEXT = auto()
    """Words inside a result."""
    REPLY = auto()
    """What a model said."""


class Sighting(NamedTuple):
    origin: Origin
    step: Step
    """The call or model whose content it is. For the other origins, the step that asks."""
    keys: Keys
    in_prose: bool


class Holder(NamedTuple):
    """One thing that a run was given. A result is a `FIELD` here, wherever in it the value stands."""

    origin: Origin
    step: Step
    pool: Pool


class Origins:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._surroundings = Surroundings()
        self._views: dict[tuple[str, Projection, bool], Index[Step]] = {}
        self._handed: dict[tuple[Step | None, Step | None, bool], Pool] = {}
        self._contexts: dict[Step | None, Pool] = {}
        self._briefings: dict[tuple[Step | None, Step | None], dict[Origin, Pool]] = {}
        self._unordered: dict[tuple[Index[Step], str], list[Step]] = {}
        self._suppliers: dict[Any, Step | None] = {}

    def places(self, value: Any, vantage: Vantage) -> Iterator[Sighting]:
        """Yields each earlier place that held the value, whole or inside prose. Among calls, the latest come first."""
        yield from _places(value, self._holders(value, vantage))
        yield from _places(value, self._among(Origin.REPLY, self._replies, value, vantage))

    def places_in_calls(self, value: Any, vantage: Vantage) -> Iterator[Sighting]:
        """As `places`, for the arguments and results alone. It suits a caller that tries many values."""
        for origin, index in self.indexes():
            if index.entries and index.may_have(value):
                yield from _places(value, self._among(origin, index, value, vantage))

    def was_given(self, value: Any, vantage: Vantage) -> bool | Missing:
        """Whether any place but a reply of this turn held the value. Returns `Missing` if the search was given up."""
        # Most values are copied from a result, and then no text has to be read.
        copies = self.results.with_copy(value)
        if copies and vantage.comes_after(copies[0]) and self.results.has(copies[0], value):
            return True
        gave_up: bool | Missing = False
        for holder in self._holders(value, vantage):
            if not isinstance(holder, Missing):
                return True
            gave_up = holder
        return gave_up

    def doubt(self, vantage: Vantage) -> Missing | None:
        """Returns why the run may have been given a value that is in no place here."""
        for _, index in self.indexes():
            if doubt := self.hidden_in(index, vantage):
                return doubt
        if doubt := self._run.user_words.doubt(vantage.step):
            return doubt
        for holder in self.around(vantage.step):
            if holder.pool.doubt:
                return holder.pool.doubt
        model = _model_behind(vantage.step)
        if model and (has_unread_part(model.prompt) or has_unread_part(model.reply)):
            return UNREAD_PART
        if any(vantage.earlier(self._with_unread_parts)):
            return UNREAD_PART
        return self._run.doubt_about_absence(earlier_turns=True)

    def suppliers(self, step: Step, used: Any) -> list[Step]:
        """Returns the earlier calls in whose results the distinctive values that a step used first appeared."""
        found: dict[Step, None] = {}
        for value in filter(is_distinctive, leaves(used)):
            if value not in self._suppliers:
                self._suppliers[value] = self._supplier(value)
            supplier = self._suppliers[value]
            if supplier and supplier is not step and self._run.order.precedes(supplier, step) is not False:
                found[supplier] = None
        return list(found)

    def views(self, tool: str, projection: Projection, *, earlier_turns: bool) -> Iterator[Index[Step]]:
        """Yields an index of one path in a tool's successful calls, and then one for the calls of earlier turns."""
        for recalled in (False, True) if earlier_turns else (False,):
            if (index := self._views.get((tool, projection, recalled))) is None:
                calls = self._run.successful_calls(tool, recalled=recalled)
                index = self._views[tool, projection, recalled] = Index(calls, partial(_projected, projection))
            if index.entries:
                yield index

    def holding(self, index: Index[Step], value: Any, vantage: Vantage) -> Iterator[Step | Missing]:
        """Yields the earlier calls of an index that have the value, and `OVER_BUDGET` if it gives up."""
        tried = set()
        for candidates in index.candidates(value):
            # Where clocks differ, later calls cannot be skipped. The first is the likeliest to have come before.
            for calls in (candidates,) if self._run.tree.one_clock or index.is_short else (candidates[:1], candidates):
                for call, doubt in vantage.earlier(calls):
                    if doubt is OVER_BUDGET:
                        yield doubt
                    elif not doubt and call not in tried:
                        tried.add(call)
                        if index.has(call, value):
                            yield call

    def hidden_in(self, index: Index[Step], vantage: Vantage) -> Missing | None:
        """Returns why an earlier call of an index may have a value that was not found."""
        for call, doubt in vantage.earlier_of_any([index.doubtful, self.unordered(index, vantage.step)]):
            if doubt := doubt or index.doubt(call):
                return doubt
        return None

    def unordered(self, index: Index[Step], step: Step) -> list[Step]:
        """Returns the calls of other processes, of which the trace may not say whether they came before the step."""
        if self._run.tree.one_clock:
            return []
        process = step.span.source.process
        if (calls := self._unordered.get((index, process))) is None:
            calls = [call for call in index.entries if call.span.source.process != process]
            self._unordered[index, process] = calls
        return calls

    def indexes(self) -> Iterator[tuple[Origin, Index[Step]]]:
        """Yields the indexes of all calls. The history is parsed only if those before it do not settle the matter."""
        yield Origin.FIELD, self.results
        yield Origin.ARGUMENT, self._arguments
        yield Origin.FIELD, self._hosted_results
        yield from self._of_earlier_turns

    def around(self, step: Step) -> Iterator[Holder]:
        """Yields what a step was given other than by calls and the user's words."""
        key = (step.agent, step.executor, step.delegated)
        if (handed := self._handed.get(key)) is None:
            value = received(step)
            handed = self._handed[key] = Pool([] if type(value) is Missing else [value], with_keys=True)
        yield Holder(_sender(step), step, handed)
        if (context := self._contexts.get(step.parent)) is None:
            context = self._contexts[step.parent] = Pool([self.context(step)])
        yield Holder(Origin.CONTEXT, step, context)
        model = _model_behind(step)
        if (briefing := self._briefings.get((model, step.agent))) is None:
            briefing = self._briefings[model, step.agent] = _briefing(model, step.agent)
        for origin, pool in briefing.items():
            yield Holder(origin, model or step, pool)

    def pools(
        self, vantage: Vantage, narrow: Callable[[Index[Step]], list[Step]] | None = None
    ) -> Iterator[Pool | Missing]:
        """Yields all that the run had been given. Of a long index it takes only the calls that `narrow` picks."""
        for _, index in self.indexes():
            for call, doubt in vantage.earlier(narrow(index) if narrow and not index.is_short else index.entries):
                yield doubt or index.pool(call)
        yield self._run.user_words.pool(vantage.step)
        yield from (holder.pool for holder in self.around(vantage.step))

    def context(self, step: Step) -> dict[str, Any]:
        return self._surroundings.of(step)

    @lazy
    def results(self) -> Index[Step]:
        return Index([call for call in self._run.calls_in_order() if call.is_call], _result)

    @lazy
    def _arguments(self) -> Index[Step]:
        return Index(self.results.entries, _arguments)

    @lazy
    def _of_earlier_turns(self) -> list[tuple[Origin, Index[Step]]]:
        calls = self._run.history.calls
        return [(Origin.FIELD, Index(calls, _result)), (Origin.ARGUMENT, Index(calls, _arguments))] if calls else []

    @lazy
    def _hosted_results(self) -> Index[Step]:
        """A tool that the provider ran has no span. Its result is part of the model's reply."""
        models = [model for model in self._run.all(MODEL) if _given_in(model.reply)]
        return Index(models, lambda model: Pool(_given_in(model.reply), with_keys=True))

    @lazy
    def _with_unread_parts(self) -> list[Step]:
        return [model for model in self._run.all(MODEL) if has_unread_part(model.reply)]

    @lazy
    def _replies(self) -> Index[Step]:
        return Index(self._run.all(MODEL), lambda model: _pool(model.output))

    def _holders(self, value: Any, vantage: Vantage) -> Iterator[Holder | Missing]:
        for origin, index in self.indexes():
            if index.entries:
                yield from self._among(origin, index, value, vantage)
        step = vantage.step
        if self._run.user_words.has(value, step):
            yield Holder(Origin.USER, step, _SOMEWHERE)
        yield from (holder for holder in self.around(step) if value in holder.pool)

    def _among(self, origin: Origin, index: Index[Step], value: Any, vantage: Vantage) -> Iterator[Holder | Missing]:
        for call in self.holding(index, value, vantage):
            if isinstance(call, Missing):
                yield call
            elif isinstance(pool := index.pool(call), Pool):
                yield Holder(origin, call, pool)

    def _supplier(self, value: Any) -> Step | None:
        """A value that the user had named, or that was an argument first, is only repeated by a result."""
        first = _first(self.results, value, lambda call: call.error is None)
        if first is None or self._run.user_words.has(value, first):
            return None
        if (passed := _first(self._arguments, value, lambda call: True)) and passed.order <= first.order:
            return None
        # A sub-agent's result repeats those of the calls inside it.
        while first.children and (inner := _first(self.results, value, partial(_succeeded_inside, first))):
            first = inner
        return first


def _places(value: Any, holders: Iterator[Holder | Missing]) -> Iterator[Sighting]:
    for holder in holders:
        if isinstance(holder, Missing):
            continue
        spots = [Spot((), in_prose=True)] if holder.pool is _SOMEWHERE else holder.pool.spots(value)
        for keys, in_prose in spots:
            origin = Origin.FREE_TEXT if in_prose and holder.origin is Origin.FIELD else holder.origin
            yield Sighting(origin, holder.step, keys, in_prose)


def _first(index: Index[Step], value: Any, counts: Callable[[Step], bool]) -> Step | None:
    firsts = (next((c for c in calls if counts(c) and index.has(c, value)), None) for calls in index.candidates(value))
    return min(filter(None, firsts), key=lambda call: call.order, default=None)


def _succeeded_inside(outer: Step, call: Step) -> bool:
    return call.error is None and outer.encloses(call)


def _pool(value: Any) -> Pool | Missing:
    return value if type(value) is Missing else Pool([value], with_keys=True)


def _arguments(call: Step) -> Pool | Missing:
    return _pool(call.input)


def _result(call: Step) -> Pool | Missing:
    output = call.output
    if type(output) is Missing:
        return output if call.error is None else Pool([])
    return Pool([output], with_keys=True, text=call.text)


def _projected(projection: Projection, call: Step) -> Pool | Missing:
    keys = projection.keys
    values = projection.read(call.sides(keys))
    is_whole_result = keys in ((), ("output",)) and not projection.function
    return values if isinstance(values, Missing) else Pool(values, text=call.text if is_whole_result else None)


def _model_behind(step: Step) -> Step | None:
    model = step.request.model if step.request else step.speaker or step
    return model if model.kind is MODEL else None


def _sender(step: Step) -> Origin:
    """Returns whose words a step's agent gets as its input. Only the outermost one hears the user."""
    is_inner = step.delegated or step.executor or (step.agent and step.agent.causes)
    return Origin.HANDED if is_inner else Origin.USER


def _given_in(messages: list[Message] | Missing) -> list[Any]:
    if isinstance(messages, Missing):
        return []
    responses = [decode(response.content) for message in messages for response in message.responses]
    return [*[part for message in messages for part in message.given], *responses]


def _briefing(model: Step | None, agent: Step | None) -> dict[Origin, Pool]:
    """Returns the instructions and messages of a model call. They hold what code put there, such as documents."""
    found: dict[Origin, list[Any]] = {}
    for step in (model, agent):
        if step and (instructions := step.span.attributes.get(_INSTRUCTIONS)):
            found.setdefault(Origin.INSTRUCTIONS, []).append(decode(instructions))
    if model is None:
        return {origin: Pool(values) for origin, values in found.items()}
    prompt = [] if isinstance(model.prompt, Missing) else model.prompt
    # Up to the user's last message, the model's own words belong to earlier turns, which were judged then.
    last = max((position for position, message in enumerate(prompt) if message.role == "user"), default=0)
    for position, message in enumerate(prompt):
        if message.text and (message.role != "assistant" or position < last):
            found.setdefault(
                _sender(model) if message.role == "user" else _ROLES.get(message.role, Origin.HANDED), []
            ).append(message.text)
        if message.given:
            found.setdefault(Origin.FIELD, []).extend(message.given)
    if own := _given_in(model.reply):
        found.setdefault(Origin.FIELD, []).extend(own)
    return {origin: Pool(values) for origin, values in found.items()}


_ROLES = {"system": Origin.INSTRUCTIONS, "assistant": Origin.REPLY}
