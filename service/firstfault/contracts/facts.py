"""What an expression can ask about a step, beside its input and output."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from firstfault.conventions import RECORDED
from firstfault.run.run import NO_SUCH_CONTEXT, Run
from firstfault.run.step import TOOL, Step
from firstfault.run.usage import duration_ms
from firstfault.values.content import DROPPED, Missing, decode

NO_ERROR_TYPE = Missing("the error's type is not recorded")
CANCEL_MAY_BE_LOST = Missing("the trace has gaps, which may hide a cancellation")
OTHER_CLOCK = Missing("the two times are from different processes")
NO_TIMES = Missing("the call has no span, and so no times")


def _error(run: Run, step: Step) -> str | Missing | None:
    return step.error or (None if step.succeeded or step.stop else NO_ERROR_TYPE)


def _events(run: Run, step: Step) -> list[str] | Missing:
    if step.span.dropped_events:
        return DROPPED
    return [event.name for holder in (step, *step.twins) for event in holder.span.events]


def _repeated(run: Run, step: Step) -> bool:
    first = next(iter(run.named(step.kind, step.name)), step)
    return first is not step or (step.kind is TOOL and any(call.name == step.name for call in run.history.calls))


def _after_cancel(run: Run, step: Step, time: int) -> bool | Missing:
    if (cancellation := run.cancellation) is None:
        return CANCEL_MAY_BE_LOST if run.gaps else False
    witness, moment = cancellation
    return time > moment if witness.span.source.process == step.span.source.process else OTHER_CLOCK


def ended_after_cancel(run: Run, step: Step) -> bool | Missing:
    return _after_cancel(run, step, step.span.end)


STEP_FIELDS: dict[str, Callable[[Run, Step], Any]] = {
    "name": lambda run, step: step.name,
    "kind": lambda run, step: str(step.kind),
    "span_id": lambda run, step: step.span.span_id,
    "agent": lambda run, step: step.agent and step.agent.name,
    "agent_id": lambda run, step: step.agent and step.agent.id,
    "duration_ms": lambda run, step: duration_ms(step),
    "failed": lambda run, step: not step.succeeded,
    "error": _error,
    "repeated": _repeated,
    "date": lambda run, step: datetime.fromtimestamp(step.span.start // 10**9, UTC).date().isoformat(),
    "events": _events,
    "began_after_cancel": lambda run, step: _after_cancel(run, step, step.span.start),
    "ended_after_cancel": ended_after_cancel,
    "attributes": lambda run, step: dict(step.span.attributes),
}
THAT_FIELDS = ("input", "output", "recorded", "gap_ms")
"""What `that` has beside the fields of a step."""


def gap_ms(step: Step, other: Step) -> float | Missing:
    """From the end of the earlier step to the start of the later."""
    if step.spanless or other.spanless:
        return NO_TIMES
    if step.span.source.process != other.span.source.process:
        return OTHER_CLOCK
    return max(step.span.start - other.span.end, other.span.start - step.span.end) / 1e6


def recorded(run: Run, step: Step, name: str) -> Any:
    """What the application recorded on the step's span or, failing that, around it. None if nothing."""
    key = RECORDED + name
    if step.spanless:
        return None
    for holder in (step, *step.twins):
        if key in holder.span.attributes.wire:
            return _recorded_value(holder.span.attributes.get(key))
    # A comparison speaks only for the span that made it. What the SDK dropped here must not be taken from there.
    around = run.context(step, key)
    inherited = around is not NO_SUCH_CONTEXT and type(around) is not bool and not step.span.dropped_attributes
    return _recorded_value(around) if inherited else None


def _recorded_value(value: Any) -> Any:
    return decode(value) if type(value) is str and value.startswith("{") else value
