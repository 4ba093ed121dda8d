"""`found_in`: each value of a field must be found in one of its sources."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any, Literal

from firstfault.contracts.format import listed
from firstfault.contracts.forms.form import Judgement, NotApplied, SourceForm, shown
from firstfault.contracts.mismatch import MAX_COMPARED, mismatch
from firstfault.contracts.scope import Scope
from firstfault.contracts.source_text import Parse
from firstfault.contracts.sources import Field, Source
from firstfault.model.redaction import Redactor
from firstfault.values.content import REDACTED, Missing, holds_redaction, leaves
from firstfault.values.english.fields import names_an_id
from firstfault.values.mentions import mentions

IN_WORDS = Missing("the user gave a date or number in words, which may mean this value")
_LOOSE = ("request", "seen")


class FoundIn(SourceForm):
    def __init__(self, fields: Mapping[str, str | list[str]], parse: Parse) -> None:
        self._fields = [(parse(field), _sources(listed(texts), parse)) for field, texts in fields.items()]
        super().__init__([source for field, sources in self._fields for source in (field, *sources)])

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        unknown: Missing | None = None
        compared = False
        strays: list[tuple[Source, Source, Any]] = []
        for field, sources in self._fields:
            values = field.values(scope)
            if isinstance(values, Missing):
                unknown = unknown or values
                continue
            for value in reversed(leaves(values)):
                if value is None or value == "":
                    continue
                compared, found = True, _look_for(value, sources, scope)
                if isinstance(found, Missing):
                    unknown = unknown or found
                elif found is False or found.forbidden:
                    scope.read_inputs[:] = [value] if scope.at_input else []
                    return _evidence(value, field, sources, found or None, scope, redactor)
                elif found.text in _LOOSE and sources[0].text not in _LOOSE and len(values) == 1:
                    strays.append((field, sources[0], value))
        if not compared and not unknown:
            return scope.doubt or NotApplied(f"{self._fields[0][0].text} has no value")
        return _swapped(strays, scope) or unknown


def _sources(texts: list[str], parse: Parse) -> list[Source]:
    sources = [parse(text.removeprefix("not ")) for text in texts]
    for source, text in zip(sources, texts, strict=True):
        source.forbidden = text.startswith("not ")
    if sources[-1].forbidden:
        raise ValueError(f"'{texts[-1]}' rules out nothing, since no source follows it; add one, such as seen")
    return sources


def _look_for(value: Any, sources: list[Source], scope: Scope) -> Source | Missing | Literal[False]:
    """Returns the first source that has the value."""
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
    if not unknown and any(source.text == "seen" or source.reads("request") for source in sources):
        unknown = IN_WORDS if scope.run.user_words.may_imply(value, scope.step) else None
    return unknown or doubt or (REDACTED if holds_redaction(value) else False)


def _is_asked_for(source: Source, scope: Scope) -> bool:
    """Whether the user named the very field, as in "from the reserve account"."""
    request = scope.run.request(scope.step)
    return isinstance(request, str) and not names_an_id(source.name) and mentions(request, source.name)


def _swapped(strays: list[tuple[Source, Source, Any]], scope: Scope) -> str | None:
    """That the run saw both values does not excuse two fields which have each other's."""
    for (field, source, value), (other, other_source, other_value) in combinations(strays, 2):
        if source.holds(scope, other_value) is True and other_source.holds(scope, value) is True:
            scope.mismatch = f"{field.text} and {other.text} are swapped"
            return f"{scope.mismatch}: they have {other_source.text} and {source.text}"
    return None


def _evidence(
    value: Any, field: Source, sources: list[Source], wrong: Source | None, scope: Scope, redactor: Redactor
) -> str:
    allowed = [one for one in (sources[: sources.index(wrong)] if wrong else sources) if not one.forbidden]
    if wrong:
        scope.mismatch = f"{field.text} is taken from {wrong.text}"
        evidence = f"{_subject(field, shown(field, value, redactor))}, which was taken from {wrong.text}"
        return evidence + (f", not found in {', nor in '.join(map(_name, allowed))}" if allowed else "")
    first = allowed[0]
    expected = _latest_values(first, scope)
    is_unseen = any(source.text == "seen" for source in allowed)
    relation = mismatch(value, expected, first.origin, scope, redactor, own=field.name, with_origin=not is_unseen)
    scope.mismatch = relation.of(field.text) if relation.kind else f"{field.text} is not in {_name(allowed[-1])}"
    ours, places = shown(field, value, redactor, relation.field), list(map(_name, allowed))
    if len(expected) == 1 and isinstance(first, Field) and (theirs := shown(first, expected[0], redactor)) != ours:
        places[0] += f" ({theirs})"
    return f"{_subject(field, ours)}, not found in {', nor in '.join(places)}{relation.words}"


def _subject(field: Source, value: str) -> str:
    return f"{field.text} {'has' if '*' in field.text else 'is'} {value}"


def _name(source: Source) -> str:
    return "anything that the run had seen" if source.text == "seen" else source.text


def _latest_values(source: Source, scope: Scope) -> list[Any]:
    """Returns the plain values of the latest call that a source reads, for the evidence to compare with."""
    values = next(source.groups(scope.aside()), (None, []))[1] if source.keys else []
    return (
        [] if isinstance(values, Missing) else [one for one in values[:MAX_COMPARED] if type(one) not in (dict, list)]
    )
