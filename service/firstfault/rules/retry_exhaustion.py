"""A failed call was retried, and no attempt succeeded.

It takes `retry_threshold` (2) failed attempts on one subject. The first attempt is the cause, so this rule appears
among that finding's symptoms, at the last attempt.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.localise.findings import stands
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.run import Run

CHECK = Check(id="retry_exhaustion", category="retry_exhausted", certainty=0.9)


def review(run: Run, settings: Settings, failures: list[Result]) -> Iterator[Result]:
    retries: dict[Result, list[Result]] = {}
    for failure in failures:
        if failure.repeats and stands(failure) and not failure.check.contract and not failure.step.succeeded:
            retries.setdefault(failure.repeats, []).append(failure)
    for first, later in retries.items():
        if len(later) + 1 >= settings.retry_threshold:
            evidence = f"all {len(later) + 1} attempts at {first.step.label} failed"
            last = max(later, key=lambda failure: failure.step.order).step
            yield Result(CHECK, last, OUTPUT, "fail", evidence, repeats=first, assumption=first.assumption)
