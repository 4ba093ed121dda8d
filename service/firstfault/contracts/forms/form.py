"""What every form of check provides."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from firstfault.contracts.expression import Expression
from firstfault.contracts.format import Selection
from firstfault.contracts.paths import Path
from firstfault.contracts.scope import Scope
from firstfault.contracts.selector import Selector
from firstfault.contracts.sources import Constant, Source
from firstfault.model.redaction import Redactor
from firstfault.values.content import CUT_SHORT, REDACTED, Missing, decode, holds_redaction


class NotApplied(NamedTuple):
    """The check had nothing to compare. That is no pass, and no doubt either."""

    reason: str


Judgement = str | Missing | NotApplied | None
"""The evidence of a failure, the reason for an unknown or for not applying, or None for a pass."""


def combined(parts: Iterable[Judgement]) -> Judgement:
    """Returns the first failure, else the first unknown. A form applies if any of its parts does."""
    unknown: Missing | None = None
    idle: NotApplied | None = None
    passed = False
    for part in parts:
        if isinstance(part, str):
            return part
        if isinstance(part, Missing):
            unknown = unknown or part
        elif part is None:
            passed = True
        else:
            idle = idle or part
    return unknown or (None if passed else idle)


class Form:
    category = "validation_failure"
    expressions: Sequence[Expression] = ()
    selectors: Sequence[Selector] = ()
    literals: Sequence[Any] = ()
    """The keys and values that the form spells out beside its expressions. Evidence may show them."""
    fields: Sequence[str] = ()
    """The names in its sources, which may show what kind of id a value is."""
    reads_input = False
    reads_output = False
    keeps_count = False
    """Whether `judge` must also see the calls that cannot be blamed: those of earlier turns, and those with no span."""

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        raise NotImplementedError


def damage(scope: Scope, paths: Iterable[Path]) -> Missing | None:
    """Returns harm to the telemetry that would explain a failure. It is only looked for once there is one."""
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
        paths = [path for source in sources for path in source.paths]
        self.reads_input = any(path.root == "input" for path in paths)
        self.reads_output = any(path.root == "output" for path in paths)
        self.selectors = [Selector(Selection(tool=path.tool)) for path in paths if path.tool]
        self.literals = [source.value for source in sources if isinstance(source, Constant)]
        self.fields = [key for path in paths for key in path.keys if isinstance(key, str)]


def shown(source: Source, value: Any, redactor: Redactor, field: str = "") -> str:
    revealed = source.text.startswith("size(") or redactor.reveals([source.name])
    return redactor.show(value, revealed=revealed, field=field)
