"""`once_per`: a step must succeed at most once for each value of a key."""

from collections.abc import Hashable, Sequence

import msgspec

from firstfault.contracts.digests import incomparable
from firstfault.contracts.evidence import show
from firstfault.contracts.expression import Expression
from firstfault.contracts.forms.form import Form, Judgement
from firstfault.contracts.scope import Broken, Scope
from firstfault.model.redaction import Redactor
from firstfault.run.history import EARLIER
from firstfault.run.run import EARLIER_TURNS
from firstfault.run.step import TOOL, Step
from firstfault.values.content import REDACTED, Missing, holds_redaction
from firstfault.values.equality import identity

UNCLEAR_OUTCOME = Missing("an earlier call with the same key may have failed: its outcome is not recorded")


class _Ledger(msgspec.Struct):
    first: dict[Hashable, Step] = {}
    """For each key, the step that used it first."""
    unread: Missing | None = None
    """Why some earlier step's key is not known."""
    sample: Sequence[object] = ()
    """The first key, with which every later digest must be comparable."""


class OncePer(Form):
    """Steps are judged in run order, so each needs only a look at the keys used so far."""

    category = "duplicate_side_effect"
    keeps_count = True

    def __init__(self, keys: list[Expression]) -> None:
        self.expressions = keys
        self.reads_output = any(key.reads("output") for key in keys)

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        step = scope.step
        ledger = scope.workspace.kept(self, _Ledger)
        values = [key.evaluate(scope) for key in self.expressions]
        types = list(map(type, values))
        if Missing in types or holds_redaction(values):
            ledger.unread = values[types.index(Missing)] if Missing in types else REDACTED
            return ledger.unread
        if Broken in types:
            return str(values[types.index(Broken)].reason)
        ledger.sample = ledger.sample or values
        ledger.unread = next(filter(None, map(incomparable, values, ledger.sample)), ledger.unread)
        key = identity(values)
        first = ledger.first.get(key)
        if first is None or (step.order == EARLIER and type(step.recorded_output) is not str):
            ledger.first[key] = step
            unrecorded = step.kind is TOOL and scope.run.history.unrecorded
            return ledger.unread or (EARLIER_TURNS if unrecorded else None)
        if _may_have_failed(first, step):
            ledger.first[key] = step
            return UNCLEAR_OUTCOME
        if type(step.output) is Missing and type(first.output) is not Missing:
            return step.output  # The tool may have refused the repeat.
        scope.note_read(first)
        used = ", ".join(f"{k.source} {show(k, v, redactor)}" for k, v in zip(self.expressions, values, strict=True))
        when = "in an earlier turn" if first.order == EARLIER else f"at span {first.span.span_id}"
        return f"{step.label} already succeeded for {used}, {when}"


def _may_have_failed(first: Step, step: Step) -> bool:
    """Without a span, a call that raised shows only as some text in place of the usual data."""
    if first.recalled:
        return type(first.output) is Missing or (type(first.output) is str and type(step.recorded_output) is not str)
    return first.kind is TOOL and type(first.output) is Missing and type(step.output) is not Missing
