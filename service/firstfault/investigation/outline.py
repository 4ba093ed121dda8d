"""A run's steps as the report holds them."""

from firstfault.model.investigation import OutlineStep
from firstfault.run.run import Run
from firstfault.run.step import ROUTE, SPAN, Delivery, Step
from firstfault.run.usage import duration_ms, run_start

MAX_LABEL_CHARS = 100


def label(step: Step) -> str:
    text = step.shown_name if step.kind is SPAN else step.label
    if step.kind is ROUTE and step.delivery is not Delivery.DELIVERED:
        text = f"{text}: {step.delivery}"
    return text[:MAX_LABEL_CHARS]


def outline(run: Run) -> list[OutlineStep]:
    """The tree and its times, in the order of `run.tree.top_down`. An investigation adds what costs more to know."""
    started = run_start(run)
    return [
        OutlineStep(
            span_id=step.span.span_id,
            parent_id=step.parent.span.span_id if step.parent else None,
            label=label(step),
            kind=step.kind.value,
            status="error" if step.error is not None else step.stop.value if step.stop else "ok",
            offset_ms=round((step.span.start + step.skew - started) / 1e6, 3),
            duration_ms=round(duration_ms(step), 3),
        )
        for step in run.tree.top_down
    ]
