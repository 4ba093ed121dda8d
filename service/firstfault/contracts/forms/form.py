"""What every form of check provides."""

from collections.abc import Iterable, Sequence
from typing import Any

from firstfault.contracts.expression import Expression
from firstfault.contracts.format import Selection
from firstfault.contracts.paths import Path
from firstfault.contracts.scope import Scope
from firstfault.contracts.selector import Selector
from firstfault.contracts.sources import Constant, Source
from firstfault.model.redaction import Redactor
from firstfault.values.content import CUT_SHORT, REDACTED, Missing, decode, holds_redaction

Judgement = str | Missing | None
"""The evidence of a failure, the reason for an unknown, or None for a pass."""


class Form:
    category = "validation_failure"
    expressions: Sequence[Expression] = ()
    selectors: Sequence[Selector] = ()
    literals: Sequence[Any] = ()
    """The keys and values that the form spells out beside its expressions. Evidence may show them."""
    reads_output = False
    keeps_count = False
    """Whether `judge` must also see the calls that cannot be blamed: those of earlier turns, and those with no span."""

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        raise NotImplementedError


def damage(scope: Scope, paths: Iterable[Path]) -> Missing | None:
    """Harm to the telemetry that would explain a failure. It is only looked for once there is one."""
    values: list[Any] = [scope.resolve(path) for path in paths]
    if any(type(value) is not Missing and holds_redaction(value) for value in values):
        return REDACTED
    # Plain text does not show a cut. But a length limit cuts all of a span's values alike, and JSON does show it.
    lengths = {len(value) for value in values if type(value) is str}
    if lengths:
        span = (scope.that or scope.step).span
        recorded = [*span.attributes.values(), *[value for event in span.events for value in event.attributes.values()]]
        if any(type(value) is str and len(value) in lengths and decode(value) is CUT_SHORT for value in recorded):
            return CUT_SHORT
    return None


class SourceForm(Form):
    """A form that is written with sources, and not with expressions."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.reads_output = any("output" in source.roots for source in sources)
        self.selectors = [Selector(Selection(tool=tool)) for source in sources for tool in source.tools]
        self.literals = [source.value for source in sources if isinstance(source, Constant)]


def shown(source: Source, value: Any, redactor: Redactor) -> str:
    return redactor.show(value, revealed=source.text.startswith("size(") or redactor.reveals([source.name]))
