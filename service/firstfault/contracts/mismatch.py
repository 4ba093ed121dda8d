"""Say how a wrong value relates to the expected one, or where else it came from. Neither value is quoted."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from firstfault.contracts.paths import Path
from firstfault.contracts.scope import Scope
from firstfault.conventions import DIGEST
from firstfault.model.redaction import Redactor
from firstfault.run.origins import Origin, Sighting
from firstfault.values.content import Missing
from firstfault.values.english.fields import is_usual_field, looks_like_a_field
from firstfault.values.equality import identity
from firstfault.values.numbers import number
from firstfault.values.paths import last_name
from firstfault.values.relations import difference_between, slip_between
from firstfault.values.sums import MAX_PLAIN_COUNT

MAX_COMPARED = 50
"""Evidence looks at this many values and places. It only words a failure that is already decided."""
_ELSEWHERE = {
    Origin.USER: "in the user's words",
    Origin.INSTRUCTIONS: "in the instructions",
    Origin.HANDED: "in what the agent was handed",
    Origin.REPLY: "only in the model's own words",
}


class Mismatch(NamedTuple):
    words: str = ""
    """They go at the end of the evidence, and start with their own punctuation."""
    field: str = ""
    """The field that does have the wrong value, if it may be named."""
    kind: str = ""
    """The part of the words that every run with this cause shares. "More than" is left out, as it varies by chance."""

    def of(self, subject: str) -> str:
        """Returns the kind of mismatch for a finding."""
        return f"{subject} is {self.kind or 'not as expected'}"


def mismatch(
    actual: Any,
    expected: Sequence[Any],
    origin: Path | str,
    scope: Scope,
    redactor: Redactor,
    *,
    own: str = "",
    with_origin: bool = True,
) -> Mismatch:
    """Returns how a wrong value, from the field named `own`, stands to the `expected` ones.

    `origin` is their path, or the text that gives them. Where the wrong value came from is beside the point if they
    are only bounds, or if it is known to be from nowhere.
    """
    if type(actual) not in (str, int, float) or str(actual).startswith(DIGEST):
        return Mismatch()
    # With a value that the contract spells out, a relation would give the hidden one away.
    hidden = [value for value in expected[:MAX_COMPARED] if not redactor.names(value)]
    name = _name(origin)
    if slip := next(filter(None, (slip_between(actual, value) for value in hidden)), None):
        return Mismatch(f"; it is {slip} {name}", kind=f"{slip} {name}")
    if not with_origin:
        return Mismatch()
    aside = scope.aside()
    if isinstance(origin, Path) and (field := _field_beside(actual, origin, own, aside)):
        kind = f"the value of another field, {field}"
        return Mismatch(f"; it is {kind}", field, kind)
    elsewhere = _elsewhere(actual, origin, aside)
    difference = difference_between(actual, hidden[0]) if len(expected) == len(hidden) == 1 else None
    parts = [f"{difference} {name}"] if difference and not elsewhere.field else []
    if elsewhere.words:
        parts.append(elsewhere.words)
    return Mismatch(f"; it is {', and '.join(parts)}" if parts else "", elsewhere.field, elsewhere.words)


def _name(origin: Path | str) -> str:
    if isinstance(origin, Path) and origin.tool and not origin.function and origin.name not in ("", "input", "output"):
        return f"{origin.tool}'s {origin.name}"
    return str(origin)


def _field_beside(actual: Any, path: Path, own: str, scope: Scope) -> str | None:
    """Returns the name of a field that has the value, in the same record as the expected one."""
    keys = path.keys
    if path.function or not keys or type(keys[-1]) is not str or path.root in ("step", "recorded"):
        return None
    if len(keys) == 1 and path.root in ("context", "that"):
        return None
    parent = replace(path, keys=keys[:-1], as_text=False)
    records = next(scope.groups(parent), (None, []))[1] if parent.each_call else scope.values(parent)
    if isinstance(records, Missing):
        return None
    itself = own if path.root in ("input", "output", "item") else None
    for record in records[:MAX_COMPARED]:
        fields = islice(record.items(), MAX_COMPARED) if type(record) is dict else ()
        for name, value in fields:
            if name not in (keys[-1], itself) and looks_like_a_field(name) and identity(value) == identity(actual):
                return str(name)
    return None


def _elsewhere(actual: Any, origin: Path | str, scope: Scope) -> Mismatch:
    amount = number(actual)
    if len(str(actual)) < 3 if amount is None else amount in range(MAX_PLAIN_COUNT + 1):
        return Mismatch()  # It would be found anywhere.
    origins = scope.run.origins
    places = list(islice(origins.places(actual, scope), MAX_COMPARED))
    if not places:
        is_certain = scope.at_input and scope.budget.left >= 0 and origins.doubt(scope) is None
        return Mismatch("nowhere in what the run had seen" if is_certain else "")
    place = min(places, key=lambda one: (one.origin not in (Origin.FIELD, Origin.CONTEXT), one.in_prose))
    return _described(place, origin)


def _described(place: Sighting, origin: Path | str) -> Mismatch:
    name, source = last_name(place.keys), place.step.shown_name
    if place.origin is Origin.CONTEXT and looks_like_a_field(name):
        return Mismatch(f"the value of another field, {name}", name)
    if place.origin in (Origin.FIELD, Origin.ARGUMENT) and not place.in_prose:
        if isinstance(origin, Path) and name and name == origin.name:
            return Mismatch(f"the {name} of another item or call, in {source}", name)
        # Any other key may be content, as in a map from customers' names to their balances.
        if looks_like_a_field(name) and is_usual_field(name):
            return Mismatch(f"the value of another field, {name}, in {source}", name)
    if place.origin in _ELSEWHERE or place.origin is Origin.CONTEXT:
        return Mismatch(_ELSEWHERE.get(place.origin, "in the context"))
    return Mismatch(f"in {'the arguments' if place.origin is Origin.ARGUMENT else 'a result'} of {source}")
