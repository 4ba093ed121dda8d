"""`found_in`: each value of a field must be found in one of its sources."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any, Literal

from firstfault.contracts.format import listed
from firstfault.contracts.forms.form import Judgement, SourceForm, shown
from firstfault.contracts.scope import Scope
from firstfault.contracts.seen import was_implied
from firstfault.contracts.source_text import Parse
from firstfault.contracts.sources import Calls, Field, Source
from firstfault.localise.subjects import names_an_id
from firstfault.model.redaction import Redactor
from firstfault.model.result import INPUT
from firstfault.values.content import REDACTED, Missing, holds_redaction, leaves
from firstfault.values.mentions import mentions

IN_WORDS = Missing("the user gave a date or number in words, which may mean this value")
_LOOSE = ("request", "seen")


class FoundIn(SourceForm):
    def __init__(self, fields: Mapping[str, str | list[str]], parse: Parse) -> None:
        self._fields = [(parse(field), _sources(listed(texts), parse)) for field, texts in fields.items()]
        super().__init__([source for field, sources in self._fields for source in (field, *sources)])

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        unknown: Missing | None = None
        strays: list[tuple[Source, Source, Any]] = []
        for field, sources in self._fields:
            values = field.values(scope)
            if isinstance(values, Missing):
                unknown = unknown or values
                continue
            is_scalar = len(values) == 1 and type(values[0]) is not dict and type(values[0]) is not list
            for value in values if is_scalar else leaves(values[::-1]):
                found = None if value is None or value == "" else _look_for(value, sources, scope)
                if found is sources[0] and not sources[0].forbidden:
                    continue
                if found is False or (isinstance(found, Source) and found.forbidden):
                    scope.read_inputs[:] = [value] if scope.boundary is INPUT else []
                    return _evidence(value, field, sources, found or None, scope, redactor)
                if isinstance(found, Missing):
                    unknown = unknown or found
                elif found and found.text in _LOOSE and sources[0].text not in _LOOSE and len(values) == 1:
                    strays.append((field, sources[0], value))
        return (_swapped(strays, scope) if len(strays) > 1 else None) or unknown


def _sources(texts: list[str], parse: Parse) -> list[Source]:
    sources = [parse(text.removeprefix("not ")) for text in texts]
    for source, text in zip(sources, texts, strict=True):
        source.forbidden = text.startswith("not ")
    if sources[-1].forbidden:
        raise ValueError(f"'{texts[-1]}' rules out nothing, since no source follows it; add one, such as seen")
    return sources


def _look_for(value: Any, sources: list[Source], scope: Scope) -> Source | Missing | Literal[False]:
    """The first source that has the value."""
    doubt_before = scope.doubt
    unknown: Missing | None = None
    for source in sources:
        found = source.holds(scope, value)
        if found is True and source.forbidden and _is_asked_for(source, scope):
            continue
        if found is True:
            doubt, scope.doubt = scope.doubt, doubt_before
            return (source.forbidden and (unknown or doubt)) or source
        unknown = unknown or (found if isinstance(found, Missing) and not source.forbidden else None)
    doubt, scope.doubt = scope.doubt, doubt_before
    if not unknown and any(source.text == "seen" or "request" in source.roots for source in sources):
        unknown = IN_WORDS if was_implied(scope, value) else None
    return unknown or doubt or (REDACTED if holds_redaction(value) else False)


def _is_asked_for(source: Source, scope: Scope) -> bool:
    """Whether the user named the very field, as in "from the reserve account"."""
    request = scope.trial.run.request(scope.step)
    return isinstance(request, str) and not names_an_id(source.name) and mentions(request, source.name)


def _swapped(strays: list[tuple[Source, Source, Any]], scope: Scope) -> str | None:
    """That the run saw both values does not excuse two fields which have each other's."""
    for (field, source, value), (other, other_source, other_value) in combinations(strays, 2):
        if source.holds(scope, other_value) is True and other_source.holds(scope, value) is True:
            return f"{field.text} and {other.text} are swapped: they have {other_source.text} and {source.text}"
    return None


def _evidence(
    value: Any, field: Source, sources: list[Source], wrong: Source | None, scope: Scope, redactor: Redactor
) -> str:
    allowed = sources[: sources.index(wrong)] if wrong else sources
    ours = shown(field, value, redactor)
    places = ", nor in ".join([_describe(one, ours, scope, redactor) for one in allowed if not one.forbidden])
    subject = f"{field.text} {'has' if '*' in field.text else 'is'} {ours}"
    return (
        subject
        + (f", which was taken from {wrong.text}" if wrong else "")
        + (f", not found in {places}" if places else "")
    )


def _describe(source: Source, ours: str, scope: Scope, redactor: Redactor) -> str:
    if source.text == "seen":
        return "anything that the run had seen"
    values = source.values(scope) if isinstance(source, Field | Calls) and source.keys else None
    if values is None or isinstance(values, Missing):
        return source.text
    holding = shown(source, values[0], redactor) if len(values) == 1 else f"{len(values) or 'no'} values"
    return f"{source.text} ({'a different ' * (holding == ours)}{holding})"
