"""`states`: an output that gives a value of some sort must give the one that a call returned."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from firstfault.contracts.earlier import note_read
from firstfault.contracts.forms.form import Judgement, SourceForm, shown
from firstfault.contracts.scope import Scope
from firstfault.contracts.source_text import Parse
from firstfault.contracts.sources import NEAREST, Source
from firstfault.model.redaction import Redactor
from firstfault.run.step import TOOL
from firstfault.values.content import REDACTED, Missing, as_text, holds_redaction
from firstfault.values.dates import moment
from firstfault.values.equality import Pool, id_format, is_mentioned, is_money, number
from firstfault.values.statements import Statement, statements

MAX_CALLS = 32


class States(SourceForm):
    def __init__(self, texts: Sequence[str], parse: Parse) -> None:
        self._output = parse("output")
        self._sources = [parse(text) for text in texts]
        super().__init__([self._output, *self._sources])

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        unknown: Missing | None = None
        output = self._output.values(scope)
        text = output if isinstance(output, Missing) else "\n".join(map(as_text, output))
        for source in self._sources:
            judgement = self._judge_one(source, text, scope, redactor)
            if isinstance(judgement, str):
                return judgement
            unknown = unknown or judgement
        return unknown

    def _judge_one(self, source: Source, text: str | Missing, scope: Scope, redactor: Redactor) -> Judgement:
        values: list[Any] = []
        calls = []
        for step, found in islice(source.groups(scope), NEAREST):
            if isinstance(found, Missing):
                return found
            note_read(scope, step)
            values += [value for value in found if type(value) not in (dict, list)]
            calls.append(step)
        if not values:
            return None
        if isinstance(text, Missing):
            return text
        if any(is_mentioned(text, value) for value in values):
            return None
        if holds_redaction([values, text]):
            return REDACTED
        # To leave a value out is no fault. Nor is it to give another of that call, of a later one, or of the user's.
        calls += [
            call for call in scope.trial.run.all(TOOL)[-NEAREST:] if call.order > calls[0].order and not call.targets
        ]
        request = scope.trial.run.request(scope.step)
        allowed = Pool([*[[call.input, call.output] for call in calls if call is not scope.step], request])
        rivals = [
            one.text
            for one in statements(text)
            if _is_same_sort(one, values[0], source) and not _is_among(one, allowed)
        ]
        rivals += [one for one in _alternatives(scope, values[0]) if is_mentioned(text, one) and one not in allowed]
        if not rivals:
            return None
        if doubt := (request if isinstance(request, Missing) else scope.trial.doubt_about_absence(earlier_turns=False)):
            return doubt
        given = redactor.show(rivals[0], revealed=redactor.reveals([source.name]))
        return f"output states {given} in place of {source.text}, which is {shown(source, values[0], redactor)}"


def _alternatives(scope: Scope, name: Any) -> Iterator[Any]:
    """The names beside this one in the lists that the run chose from."""
    stack = [call.output for call in scope.trial.run.all(TOOL)[-MAX_CALLS:]] if type(name) is str else []
    while stack:
        value = stack.pop()
        stack += value.values() if type(value) is dict else value if type(value) is list else ()
        items = [item for item in value if type(item) is dict] if type(value) is list else []
        for key in {key for item in items for key, held in item.items() if held == name}:
            yield from [item[key] for item in items if type(item.get(key)) is str and item[key] != name]


def _is_among(stated: Statement, pool: Pool) -> bool:
    return any(reading in pool for reading in stated.readings)


def _is_same_sort(stated: Statement, value: Any, source: Source) -> bool:
    if type(value) is str and (when := moment(value)):
        return stated.sort == "dates" if when.days and when.minute is None else stated.sort in ("dates", "times")
    if stated.sort == "ids":
        return id_format(stated.text) == id_format(str(value)) and not is_money(source.name)
    if number(value) is None:
        return False
    is_amount = any(type(key) is str and is_money(key) for key in source.keys[-2:])
    return stated.sort == "amounts" or (stated.sort == "numbers" and not is_amount)
