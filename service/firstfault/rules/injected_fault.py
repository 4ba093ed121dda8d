"""A chaos experiment injected a fault into a span that did not fail.

It reads agentic-chaos's markers, `chaos.injected` and `chaos.fault_type`. The fault counts as recovered if the run
absorbed it, meaning that nothing else failed for good. A marked span that did fail is reported by `failed_span`,
in this same category.
"""

import re
from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import Step

CHECK = Check(id="injected_fault", category="injected_fault", certainty=1.0)


def is_injected(step: Step) -> bool:
    return bool(_injected([step]))


def _injected(steps: list[Step]) -> list[Step]:
    injected = []
    for step in steps:
        keys = step.span.attributes.wire
        if _says_yes(step) if "chaos.injected" in keys else "chaos.fault_type" in keys:
            injected.append(step)
    return injected


def _says_yes(step: Step) -> bool:
    return str(step.span.attributes.get("chaos.injected")).lower() in ("true", "1")


def review(run: Run, settings: Settings, failures: list[Result]) -> Iterator[Result]:
    if not (injected := _injected(run.steps)):
        return
    absorbed = not run.task_failed and all(failure.recovered for failure in failures)
    for step in [step for step in injected if step.error is None]:
        kind = step.span.attributes.text("chaos.fault_type")
        evidence = f"a fault was injected into {step.label}" + (
            f": {kind}" if re.fullmatch(r"[\w.-]{1,60}", kind) else ""
        )
        yield Result(CHECK, step, OUTPUT, "fail", evidence, recovered_by=run.root if absorbed else None)
