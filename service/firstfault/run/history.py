"""What happened before this trace. Each turn of a chat is a trace, and earlier ones show only in a model's prompt."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from firstfault.run.messages import Call, Message
from firstfault.run.roles import Declaration
from firstfault.run.step import EXECUTOR, HANDOFF, TOOL, Kind, Reader, Step
from firstfault.values.content import NOT_RECORDED, Missing, decode, fingerprint

EARLIER = -1
"""The `order` of every step of an earlier turn."""


class _FromMessages(Reader):
    def __init__(self, call: Call, response: Call) -> None:
        self._call, self._response = call, response

    def input(self, step: Step) -> Any:
        return decode(self._call.content)

    def output(self, step: Step) -> Any:
        return decode(self._response.content)


class History:
    def __init__(
        self,
        first_models: list[Step],
        of_kind: Callable[[Kind], list[Step]],
        steps: list[Step],
        declared: Callable[[str], Declaration],
    ) -> None:
        tools = of_kind(TOOL)
        self._declared = declared
        self.calls: list[Step] = []
        """The tool calls of earlier turns, oldest first."""
        self.evident = False
        """Whether the trace shows that there were earlier turns."""
        self._tools = tools
        self._handoffs = of_kind(HANDOFF)
        self._listed: dict[Hashable, int] = {}
        # A call id shows that a model asked for the call, so with no model span its prompt is lost too.
        self.unrecorded = not first_models and any(tool.id and tool.agent for tool in tools)
        """Whether there may be earlier calls that the trace does not show."""
        unread = False
        for model in first_models:
            prompt, has_calls = model.prompt, False
            if not isinstance(prompt, Missing):
                for message in prompt:
                    self.evident |= message.role == "assistant" and model is first_models[0]
                    self.unrecorded |= message.summarises
                    has_calls |= bool(message.calls or message.responses)
                if has_calls:
                    self._read(model, prompt)
                self.unrecorded |= model.reader.continues_stored_conversation(model)
            elif not model.delegated and model.error is None:
                self.unrecorded |= prompt is not NOT_RECORDED
                unread = True
        if unread and not self.unrecorded:
            self.unrecorded = any(step.reader.in_session(step) for step in steps)
        self.unrecorded = self.unrecorded or any(map(_resumes, of_kind(EXECUTOR)))

    def _read(self, model: Step, prompt: list[Message]) -> None:
        transfers = {(step.request.call.name, step.request.call.id) for step in self._handoffs if step.request}
        exchanges = [pair for pair in self._exchanges(prompt) if (pair[0].name, pair[0].id) not in transfers]
        if not exchanges:
            return
        # The prompt also repeats this trace's own calls: another agent's, or all of them if a model span was lost.
        own = Counter([key for tool in self._tools if _may_be_in_prompt(tool, model) for key in _identities(tool)])
        listed: Counter[Hashable] = Counter()
        earlier = []
        for call, response in reversed(exchanges):
            step = Step(TOOL, call.name, model.span, _FromMessages(call, response), id=call.id, spanless=True)
            step.order, step.agent, step.error = EARLIER, model.agent, "" if response.failed else None
            step.declare(self._declared(call.name))
            identities = _identities(step)
            if match := next((key for key in identities if own[key] > 0), None):
                own[match] -= 1
                continue
            identity = tuple(identities)
            listed[identity] += 1
            if listed[identity] > self._listed.get(identity, 0):
                self._listed[identity] = listed[identity]
                earlier.append(step)
        self.calls += reversed(earlier)

    def _exchanges(self, prompt: list[Message]) -> Iterator[tuple[Call, Call]]:
        waiting: dict[str, list[Call]] = {}
        for message in prompt:
            for call in message.calls:
                waiting.setdefault(call.id, []).append(call)
            for response in message.responses:
                if calls := waiting.get(response.id):
                    yield calls.pop(0), response
                else:
                    self.unrecorded = True  # The prompt starts in mid-conversation.


def _resumes(executor: Step) -> bool:
    """A workflow that waited for outside input goes on in a new trace."""
    span = executor.span
    return executor.reader.continues_stored_conversation(executor) or any(t != span.trace_id for t, _ in span.links)


def _may_be_in_prompt(tool: Step, model: Step) -> bool:
    return tool.order < model.order or tool.span.source.process != model.span.source.process


def _identities(step: Step) -> list[Hashable]:
    """A call is known by its id. Where ids are missing or rewritten, its arguments and result must do."""
    call_id = step.request.call.id if step.request else step.id
    by_content = (step.name, fingerprint(step.input), fingerprint(step.output) if step.succeeded else None)
    return [(step.name, call_id), by_content] if call_id else [by_content]
