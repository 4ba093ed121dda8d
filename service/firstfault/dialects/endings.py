"""How a span ended. Frameworks pause, cancel and redirect runs by raising, and record each as an error."""

import re
from collections.abc import Iterable

from firstfault.run.step import Step, Stop

_STOPS = {
    **dict.fromkeys(
        (
            "CancelledError",
            "AbortError",
            "OperationCanceledException",
            "TaskCanceledException",
            "CancellationException",
            "KeyboardInterrupt",
        ),
        Stop.CANCELLED,
    ),
    **dict.fromkeys(
        ("GraphInterrupt", "NodeInterrupt", "InterruptException", "ApprovalRequired", "CallDeferred"), Stop.PAUSED
    ),
    **dict.fromkeys(("GeneratorExit", "ParentCommand", "MiddlewareTermination"), Stop.REDIRECTED),
}
_NO_TYPE = ("_OTHER", "unknown")
_TYPE_NAME = re.compile(r"[A-Za-z_][\w.]{0,99}|\d{3}", re.ASCII)
_TYPE_IN_MESSAGE = re.compile(r"([A-Za-z_][\w.]{0,99})(?:[(:]|$)", re.ASCII)
_DECLARED, _DECLARED_BY_LENS = "error.type", "agenticlens.error_type"


class Endings:
    def __init__(self, control_flow_errors: Iterable[str]) -> None:
        self._stops = _STOPS | dict.fromkeys(control_flow_errors, Stop.PAUSED)

    def read(self, step: Step) -> None:
        """Set `error` or `stop` on a step. An exception that its span survived is no error."""
        span = step.span
        keys = span.attributes.wire
        if not (span.failed or span.events or span.status_message or _DECLARED in keys or _DECLARED_BY_LENS in keys):
            return
        declared = span.attributes.text(_DECLARED) or span.attributes.text(_DECLARED_BY_LENS)
        raised = [event.attributes.text("exception.type") for event in span.events if event.name.endswith("exception")]
        if not (declared or raised or span.failed or span.status_message):
            return
        types = [name for name in (declared, *raised[-1:]) if _TYPE_NAME.fullmatch(name) and name not in _NO_TYPE]
        # The status message quotes content, so it may tell us of a stop but never names an error.
        hinted = _TYPE_IN_MESSAGE.match(span.status_message)
        for name in types or ([hinted[1]] if hinted else []):
            step.stop = step.stop or self._stops.get(name) or self._stops.get(name.rpartition(".")[2])
        if declared or span.failed:
            step.error = None if step.stop else next(iter(types), "")
        elif step.stop is Stop.CANCELLED and raised:
            step.stop = None  # The span went on, so what was cancelled was something inside it.
