"""`states`: an output that gives a value of some sort must give the one that a call returned."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

from firstfault.contracts.forms.form import Judgement, NotApplied, SourceForm, combined, shown
from firstfault.contracts.mismatch import mismatch
from firstfault.contracts.scope import Scope
from firstfault.contracts.source_text import Parse
from firstfault.contracts.sources import Source
from firstfault.model.redaction import Redactor
from firstfault.run.order import position_of
from firstfault.run.step import TOOL, Step
from firstfault.run.vantage import OVER_BUDGET
from firstfault.values.content import REDACTED, Missing, as_text, holds_redaction
from firstfault.values.dates import moment
from firstfault.values.english.fields import is_money
from firstfault.values.mentions import mentions
from firstfault.values.numbers import number
from firstfault.values.paths import EACH_VALUE, walk
from firstfault.values.pool import Pool
from firstfault.values.statements import Statement, id_format, statements


class States(SourceForm):
    def __init__(self, texts: Sequence[str], parse: Parse) -> None:
        self._output = parse("output")
        self._sources = [parse(text) for text in texts]
        super().__init__([self._output, *self._sources])

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        output = self._output.values(scope)
        text = output if isinstance(output, Missing) else "\n".join(map(as_text, output))
        return combined(_judge_one(source, text, scope, redactor) for source in self._sources)


def _judge_one(source: Source, text: str | Missing, scope: Scope, redactor: Redactor) -> Judgement:
    values: list[Any] = []
    calls = []
    for step, found in source.groups(scope):
        if isinstance(found, Missing):
            return found
        scope.note_read(step)
        plain = [value for value in found if type(value) not in (dict, list)]
        if plain and isinstance(text, Missing):
            return text
        if any(mentions(text, value) for value in plain):
            return None
        values += plain
        calls.append(step)
    if not values or isinstance(text, Missing):
        return NotApplied(f"{source.text} has no value")
    if holds_redaction([values, text]):
        return REDACTED
    rival = _rival(text, values[0], source, calls, scope)
    if rival is None or isinstance(rival, Missing):
        return rival
    request = scope.run.request(scope.step)
    if doubt := (request if isinstance(request, Missing) else scope.run.doubt_about_absence(earlier_turns=False)):
        return doubt
    given = redactor.show(rival.text, revealed=redactor.reveals([source.name]))
    relation = mismatch(next(iter(rival.readings), None), values, source.origin, scope, redactor)
    scope.mismatch = relation.of(f"what output states for {source.text}")
    right = shown(source, values[0], redactor)
    return f"output states {given} in place of {source.text}, which is {right}{relation.words}"


def _rival(text: str, value: Any, source: Source, calls: list[Step], scope: Scope) -> Statement | Missing | None:
    """Returns what the text gives in the value's place.

    To leave a value out is no fault. Nor is it to give another of that call, of a later one, or of the user's.
    """
    rivals = [one for one in statements(text) if _is_same_sort(one, value, source)]
    rivals += [Statement("ids", name, (name,)) for name in _alternatives(scope, value) if mentions(text, name)]
    tools = scope.run.all(TOOL)
    start = bisect_right(tools, calls[0].order, key=position_of)
    if not scope.budget.spend(len(tools) - start if rivals else 0) or scope.budget.left < 0:
        return OVER_BUDGET
    if not rivals:
        return None
    excusing = [call for call in (*calls, *[c for c in tools[start:] if not c.targets]) if call is not scope.step]
    allowed = Pool([*[[call.input, call.output] for call in excusing], scope.run.request(scope.step)])
    return next((one for one in rivals if not any(reading in allowed for reading in one.readings)), None)


def _alternatives(scope: Scope, name: Any) -> Iterator[str]:
    """Yields the names beside this one in the lists that the run chose from."""
    if type(name) is not str:
        return
    origins = scope.run.origins
    for call in origins.holding(origins.results, name, scope):
        if isinstance(call, Missing) or not isinstance(pool := origins.results.pool(call), Pool):
            continue
        in_lists = [keys for keys, in_prose in pool.spots(name) if not in_prose and keys[1:] and type(keys[-2]) is int]
        for keys in dict.fromkeys([(*keys[:-2], EACH_VALUE, keys[-1]) for keys in in_lists]):
            if isinstance(others := walk(call.output, keys), list):
                yield from [other for other in others if type(other) is str and other != name]


def _is_same_sort(stated: Statement, value: Any, source: Source) -> bool:
    if type(value) is str and (when := moment(value)):
        return stated.sort == "dates" if when.days and when.minute is None else stated.sort in ("dates", "times")
    if stated.sort == "ids":
        return id_format(stated.text) == id_format(str(value)) and not is_money(source.name)
    if number(value) is None:
        return False
    is_amount = any(type(key) is str and is_money(key) for key in source.keys[-2:])
    return stated.sort == "amounts" or (stated.sort == "numbers" and not is_amount)
