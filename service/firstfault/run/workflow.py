"""Follow each message of a workflow: from its sender, over the edges that it was offered to, to its receivers."""

from collections.abc import Callable

import msgspec

from firstfault.run.step import AGENT, EXECUTOR, ROUTE, SEND, Delivery, EdgeGroup, Step


class Sent(msgspec.Struct, eq=False):
    step: Step
    routes: list[Step] = []
    receivers: list[Step] = []


class Workflow:
    def __init__(self, steps: list[Step], gap: Callable[[Step, str], None]) -> None:
        self._steps = steps
        self._groups: dict[str, EdgeGroup] | None = None
        self.messages = {step: Sent(step) for step in steps if step.kind is SEND}
        self.routes = [step for step in steps if step.kind is ROUTE]
        self.executors = [step for step in steps if step.kind is EXECUTOR]
        self.message_of: dict[Step, Sent] = {}
        """For each route, the message that it carried."""
        self._find_speakers()
        self._follow_links()
        self._join_unlinked_routes()
        self.waiting = self._settle_fan_ins()
        """For each fan-in that never fired, the routes whose messages it still holds."""
        for message in self.messages.values():
            self._name_targets(message, gap)

    def group(self, route: Step) -> EdgeGroup | None:
        """The route's edges, if the workflow was built in this trace."""
        if self._groups is None:
            self._groups = {key: group for step in self._steps for key, group in step.reader.edge_groups(step).items()}
        return self._groups.get(route.id)

    def _find_speakers(self) -> None:
        """Payloads are seldom recorded. An executor is taken to pass on what its last agent said."""
        for step in self._steps:
            executor = step.executor
            if executor and step.kind is AGENT and not step.delegated:
                executor.speaker = step
            elif executor and step.kind is SEND:
                step.sender = step.sender or executor.name
                step.fed_by = executor.speaker

    def _follow_links(self) -> None:
        for step in (*self.routes, *self.executors):
            messages = [self.messages[cause] for cause in step.causes if cause.kind is SEND]
            for message in messages:
                if step.kind is ROUTE:
                    self._carry(step, message)
                else:
                    message.receivers.append(step)
            if len(messages) == len(step.span.links) == 1:
                step.fed_by = messages[0].step

    def _carry(self, route: Step, message: Sent) -> None:
        message.routes.append(route)
        self.message_of[route] = message
        route.sender = route.sender or message.step.sender

    def _join_unlinked_routes(self) -> None:
        """The .NET SDK names an edge's source but does not link to the send. Prefer a send that reached nobody."""
        latest: dict[str, Sent] = {}
        for step in self._steps:
            if step.kind is SEND:
                held = latest.get(step.sender)
                if held is None or held.receivers or held.step.executor is not step.executor:
                    latest[step.sender] = self.messages[step]
            elif step.kind is ROUTE and not step.span.links and (message := latest.get(step.sender)):
                self._carry(step, message)
                step.causes, step.fed_by = [message.step], message.step

    def _settle_fan_ins(self) -> list[list[Step]]:
        held: dict[tuple[Step | None, object], list[Step]] = {}
        for route in self.routes:
            if not route.fan_in:
                continue
            key = (route.parent, route.id or route.targets)
            if route.delivery is Delivery.BUFFERED:
                held.setdefault(key, []).append(route)
            elif route.delivery in (Delivery.DELIVERED, Delivery.UNRECORDED):
                for released in held.pop(key, ()):
                    released.delivery = Delivery.DELIVERED
        # A receiver proves the delivery, even if the span of the last edge was lost.
        return [
            waiting
            for routes in held.values()
            if (waiting := [r for r in routes if not (r in self.message_of and self._received_over(r))])
        ]

    def _received_over(self, route: Step) -> bool:
        message = self.message_of[route]
        if group := self.group(route):
            return any(receiver.name in group.targets for receiver in message.receivers)
        return len(message.receivers) > sum(other.delivery is Delivery.DELIVERED for other in message.routes)

    def _name_targets(self, message: Sent, gap: Callable[[Step, str], None]) -> None:
        send = message.step
        send.receivers = message.receivers
        send.targets = tuple([receiver.name for receiver in message.receivers]) or send.targets
        delivered = [route for route in message.routes if route.delivery is Delivery.DELIVERED]
        for route in delivered:
            receivers = message.receivers
            if len(delivered) > 1:
                named = group.targets if (group := self.group(route)) else route.targets
                # With no definition, nothing says which edge led where. Credit them all to the first.
                receivers = [r for r in receivers if r.name in named] if named else receivers * (route is delivered[0])
            route.receivers = receivers
            route.targets = tuple([receiver.name for receiver in receivers]) or route.targets
            for receiver in receivers:
                receiver.causes = [*receiver.causes, route]
        if delivered and not message.receivers:
            gap(delivered[0], "a message was delivered, but no executor span is linked to it")
