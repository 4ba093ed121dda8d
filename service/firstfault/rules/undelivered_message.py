"""A workflow message reached nobody.

Every edge that it was offered to dropped it, for its type or for its target. A drop is healthy when another edge
delivers or buffers the message, or turns it down by its condition.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import DROPS, Delivery

CHECK = Check(id="undelivered_message", category="routing_failure", recoverable=False)


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    workflow = run.workflow
    if workflow is None:
        return
    for message in workflow.messages.values():
        routes = message.routes
        if not routes or message.receivers or any(route.delivery not in DROPS for route in routes):
            continue
        # An edge that led to the right target, but refused the type, says more than those that led elsewhere.
        route = min(routes, key=lambda route: route.delivery is not Delivery.TYPE_MISMATCH)
        evidence = f"a message from {message.step.sender or 'an executor'} reached nobody: dropped for {route.delivery}"
        if route.delivery is Delivery.TARGET_MISMATCH and message.step.targets:
            evidence += f"; no edge leads to {message.step.targets[0]}"
        elif sent_type := message.step.span.attributes.text("message.type"):
            evidence += f"; no receiver takes {sent_type}"
        doubt = "the span of an edge that took the message may be lost" if run.gaps else None
        if route.delivery is Delivery.TYPE_MISMATCH and (group := workflow.group(route)) and group.selective:
            doubt = "the framework reports the same status when a selection function picks no target"
        yield Result(CHECK, route, OUTPUT, "fail", evidence, doubt=doubt)
