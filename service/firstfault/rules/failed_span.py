"""A span ended with an error.

The finding is the span where the error began; the spans that it spread to are symptoms, and so are further failed
attempts. A green parent does not prove recovery: only a later success on the same subject does. Exceptions that
pause, cancel or redirect a run are not failures. An ordinary span, such as an HTTP request, that failed inside a
step which succeeded only warns, and a 404 there is no failure.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.redaction import literal
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.rules.injected_fault import is_injected
from firstfault.rules.timeout import overrun
from firstfault.run.run import Run
from firstfault.run.step import HANDOFF, MODEL, RETRIEVAL, ROUTE, SEND, SPAN, TOOL, Step
from firstfault.values.english.prose import TIMEOUT

CHECK = Check(id="failed_span", category="step_error", severity="block", version=2)

_CATEGORIES = {
    TOOL: "tool_error",
    MODEL: "model_error",
    RETRIEVAL: "retrieval_error",
    HANDOFF: "delegation_failure",
    ROUTE: "routing_failure",
    SEND: "routing_failure",
}
_CERTAINTIES = {"injected_fault": 1.0, "timeout": 0.9}


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    for step in run.steps:
        if step.error is None or _is_handled_not_found(step):
            continue
        evidence = f"{step.label} failed" + (f" with {step.error}" if step.error else "")
        if settings.show_values and step.span.status_message:
            evidence += f": {literal(step.span.status_message)}"
        category = _category(step, settings)
        result = Result(CHECK, step, OUTPUT, "fail", evidence, category=category, certainty=_CERTAINTIES.get(category))
        result.mismatch = step.error
        if step.kind is SPAN and not step.validates and step.parent and step.parent.error is None:
            result.severity = "warn"
        yield result


def _category(step: Step, settings: Settings) -> str:
    if is_injected(step):
        return "injected_fault"
    if TIMEOUT.search(f"{step.error} {step.span.status_message[:200]}"):
        return "timeout"
    if step.kind in _CATEGORIES:
        return "timeout" if overrun(step, settings) else _CATEGORIES[step.kind]
    return "validation_failure" if step.validates else CHECK.category


def _is_handled_not_found(step: Step) -> bool:
    """HTTP clients mark a 404 as an error, though to a caller that goes on it is an answer."""
    if step.kind is not SPAN or step.parent is None or not step.parent.succeeded:
        return False
    return "404" in (step.error, *map(step.span.attributes.text, ("http.response.status_code", "http.status_code")))
