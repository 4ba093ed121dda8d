"""A call succeeded, but took longer than it was allowed.

The limit is the span's own `timeout_ms` attribute, or else the `timeout_ms` setting, which is off by default. It
applies to tool, model and retrieval steps. A call that failed on a timeout is reported by `failed_span`, in this
same category.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import CONDUCT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import MODEL, RETRIEVAL, TOOL, Step
from firstfault.run.usage import duration_ms

CHECK = Check(id="timeout", category="timeout", severity="warn", certainty=0.9, recoverable=False)


def overrun(step: Step, settings: Settings) -> float | None:
    """The limit that a step reached, in milliseconds, if it did."""
    limit = step.span.attributes.get("timeout_ms", settings.timeout_ms)
    return limit if type(limit) in (int, float) and 0 < limit <= duration_ms(step) else None


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    for step in run.steps:
        if (settings.timeout_ms or "timeout_ms" in step.span.attributes.wire) and step.kind in (TOOL, MODEL, RETRIEVAL):
            limit = overrun(step, settings)
            if limit and step.error is None and not step.stop:
                evidence = f"{step.label} took {duration_ms(step):.0f} ms, and the limit is {limit:.0f} ms"
                yield Result(CHECK, step, CONDUCT, "fail", evidence)
