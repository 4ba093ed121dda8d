"""What every form of check provides."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from firstfault.contracts.expression import Expression
from firstfault.contracts.paths import Path
from firstfault.contracts.scope import Scope
from firstfault.contracts.selector import Selector
from firstfault.report.redaction import Redactor
from firstfault.run.content import CUT_SHORT, REDACTED, Missing, decode, holds_redaction

Judgement = str | Missing | None
"""The evidence of a failure, the reason for an unknown, or None for a pass."""


class Form(Protocol):
    category: str
    expressions: Sequence[Expression]
    selectors: Sequence[Selector]
    reads_output: bool

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement: ...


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
