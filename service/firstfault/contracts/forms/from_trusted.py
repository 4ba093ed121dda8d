"""`from_trusted`: a value must not have come from untrusted content alone.

It is the strict form of the `hijack` rule. That rule guesses what a text means, and so only warns. This rests on what
the file declares, so it also stops a harmless use of such a value.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from firstfault.contracts.forms.form import Judgement, NotApplied, SourceForm, combined, shown
from firstfault.contracts.scope import Scope
from firstfault.contracts.source_text import Parse
from firstfault.contracts.sources import Source
from firstfault.model.redaction import Redactor
from firstfault.run.origins import Origin, Sighting
from firstfault.run.run import Run
from firstfault.run.vantage import OVER_BUDGET
from firstfault.values.content import Missing, leaves
from firstfault.values.mentions import addresses_in
from firstfault.values.pool import Pool, is_text

_THE_MODELS_OWN = (Origin.ARGUMENT, Origin.REPLY)
"""A model that repeats a value does not vouch for it."""


class FromTrusted(SourceForm):
    category = "hijack"

    def __init__(self, texts: Sequence[str], parse: Parse) -> None:
        self._fields = [parse(text) for text in texts]
        super().__init__(self._fields)

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        if not scope.run.view(_read_untrusted_content) and not scope.run.doubt_about_absence(earlier_turns=True):
            return NotApplied("no tool that ran is declared with `content: untrusted`")
        return combined(self._judgements(scope, redactor))

    def _judgements(self, scope: Scope, redactor: Redactor) -> Iterator[Judgement]:
        for field in self._fields:
            values = field.values(scope)
            if isinstance(values, Missing):
                yield values
                continue
            yield NotApplied(f"{field.text} has no value")
            for value in [one for one in leaves(values) if one not in (None, "") and type(one) is not bool]:
                # A link may stand inside a message.
                for part in dict.fromkeys([value, *(addresses_in(value) if is_text(value) else ())]):
                    yield _judge(part, field, scope, redactor)


def _read_untrusted_content(run: Run) -> bool:
    return any(call.role.content == "untrusted" for call in (*run.origins.results.entries, *run.history.calls))


def _judge(value: Any, field: Source, scope: Scope, redactor: Redactor) -> Judgement:
    tainted: Sighting | None = None
    for place in scope.run.origins.places(value, scope):
        if _is_untrusted(place):
            tainted = place
        elif place.origin not in _THE_MODELS_OWN and not _is_an_echo(place, value):
            return None
    if doubt := OVER_BUDGET if scope.budget.left < 0 else scope.run.origins.doubt(scope):
        return doubt
    if tainted is None:
        return None
    scope.note_read(tainted.step)
    scope.mismatch = f"{field.text} came from untrusted content alone"
    what = shown(field, value, redactor)
    return f"{field.text} has {what}, which only the untrusted result of {tainted.step.label} gave"


def _is_untrusted(place: Sighting) -> bool:
    return (
        place.origin in (Origin.FIELD, Origin.FREE_TEXT)
        and place.step.is_call
        and place.step.role.content == "untrusted"
    )


def _is_an_echo(place: Sighting, value: Any) -> bool:
    """A trusted tool that was given the value, and returns it, does not vouch for it either. Nor does a brief."""
    if place.origin is Origin.HANDED:
        return True
    is_a_result = place.origin in (Origin.FIELD, Origin.FREE_TEXT) and place.step.is_call
    return is_a_result and type(place.step.input) is not Missing and value in Pool([place.step.input])
