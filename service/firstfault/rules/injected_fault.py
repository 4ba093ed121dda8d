"""A chaos experiment injected a fault into a span that did not fail.

It reads agentic-chaos's markers, `chaos.injected` and `chaos.fault_type`. The fault counts as recovered if the run
absorbed it, meaning that nothing else failed for good. A marked span that did fail is reported by `failed_span`,
in this same category.
"""

import re
from collections.abc import Iterator

from firstfault.checks.result import OUTPUT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import Step
from firstfault.settings import Settings

CHECK = Check(id="injected_fault", category="injected_fault", certainty=1.0)


def is_injected(step: Step) -> bool:
    attributes = step.span.attributes
    if "chaos.injected" in attributes.wire:
        return str(attributes.get("chaos.injected")).lower() in ("true", "1")
    return "chaos.fault_type" in attributes.wire


def review(run: Run, settings: Settings, failures: list[Result]) -> Iterator[Result]:
    marked = [step for step in run.steps if is_injected(step) and step.error is None]
    absorbed = bool(marked) and not run.task_failed and all(failure.recovered for failure in failures)
    for step in marked:
        kind = step.span.attributes.text("chaos.fault_type")
        evidence = f"a fault was injected into {step.label}" + (
            f": {kind}" if re.fullmatch(r"[\w.-]{1,60}", kind) else ""
        )
        yield Result(CHECK, step, OUTPUT, "fail", evidence, recovered_by=run.root if absorbed else None)
