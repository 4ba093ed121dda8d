"""Pair the tool calls that models asked for with the spans that ran them.

Call ids may be missing, rewritten or reused, so each way of pairing takes only what the surer ones left.
"""

from collections import deque
from collections.abc import Callable, Hashable

from firstfault.run.messages import Call, calls_in
from firstfault.run.step import MODEL, TOOL, Request, Step
from firstfault.values.content import Missing, decode, fingerprint

Key = Callable[[Call, Step | None], Hashable]
_HOSTED_IDS = ("mcp_", "ws_", "fs_", "ci_", "ig_", "srvtoolu_", "mcptoolu_")
"""How OpenAI and Anthropic name the calls that they run themselves."""


def link_models(models: list[Step]) -> list[Step]:
    """Chain the model calls of each conversation. Returns the first of each."""
    latest: dict[Step | None, Step] = {}
    first = []
    for model in models:
        if previous := latest.get(model.agent):
            previous.next_model, model.previous_model = model, previous
        else:
            first.append(model)
        latest[model.agent] = model
    return first


def pair_calls(steps: list[Step], models: list[Step], tools: list[Step], *, one_clock: bool) -> list[Request]:
    """Set `request` on each tool step that has one. Returns the requests that no span ran."""
    waiting: list[Request] = []
    for model in models:
        for position, call in enumerate(calls_in(model.reply)):
            waiting.append(Request(call, model, position))
    if _pair_unique_ids(waiting, tools) == len(waiting):
        return []
    asked: dict[Step, list[Request]] = {}
    for request in waiting:
        asked.setdefault(request.model, []).append(request)
    for key in (_by_id_and_name, _by_arguments, _by_name_in_conversation, _by_name):
        waiting = [request for request in waiting if request.step is None]
        if not waiting or all(tool.request for tool in tools):
            return waiting
        if key is not _by_arguments or not one_clock or _repeats_a_name(waiting):
            _pair_with_latest(steps, asked, key)
    if not one_clock:
        _pair_across_clocks(waiting, tools)
    return [request for request in waiting if request.step is None]


def is_hosted(request: Request) -> bool:
    """Whether the provider ran a call that has no span. Not all instrumentation marks that in the reply."""
    model, call = request.model, request.call
    if call.id.startswith(_HOSTED_IDS):
        return True
    reply = [] if isinstance(model.reply, Missing) else model.reply
    if call.id and any(response.id == call.id for message in reply for response in message.responses):
        return True
    if request.response() or not model.reader.hosts_tools(model):
        return False
    return (model.reader.offered_tools(model) or {}).get(call.name) is None  # A hosted tool has no schema.


def _pair(request: Request, tool: Step) -> None:
    request.step, tool.request = tool, request


def _pair_unique_ids(requests: list[Request], tools: list[Step]) -> int:
    """Returns how many pairs it made."""
    asked: dict[str, Request | None] = {}
    for request in requests:
        asked[request.call.id] = None if request.call.id in asked else request
    ran: dict[str, Step | None] = {}
    for tool in tools:
        ran[tool.id] = None if tool.id in ran else tool
    pairs = 0
    for call_id, only in asked.items():
        if call_id and only and (runner := ran.get(call_id)):
            _pair(only, runner)
            only.has_unique_id = True
            pairs += 1
    return pairs


def _by_id_and_name(call: Call, agent: Step | None) -> Hashable:
    return (call.id, call.name) if call.id else None


def _by_arguments(call: Call, agent: Step | None) -> Hashable:
    value = decode(call.content)
    if type(value) is dict and len(value) == 1:
        (value,) = value.values()  # Some spans record a lone argument without its name.
    return None if type(value) is Missing else (call.name, agent, fingerprint(value))


def _by_name_in_conversation(call: Call, agent: Step | None) -> Hashable:
    return call.name, agent


def _by_name(call: Call, agent: Step | None) -> Hashable:
    return call.name


def _repeats_a_name(requests: list[Request]) -> bool:
    return len({(request.model, request.call.name) for request in requests}) < len(requests)


def _pair_with_latest(steps: list[Step], asked: dict[Step, list[Request]], key: Key) -> None:
    """Give each tool step the first free request with its key, from the last model that made one before it."""
    free: dict[Hashable, list[Request]] = {}
    for step in steps:
        if step.kind is MODEL:
            for request in reversed(asked.get(step, ())):
                if request.step is None:
                    free.setdefault(key(request.call, step.agent), []).append(request)
        elif step.kind is TOOL and step.request is None:
            arguments = step.reader.input(step) if key is _by_arguments else None
            found = key(Call(step.id, step.name, arguments), step.agent)
            if found is not None and (requests := free.get(found)):
                _pair(requests.pop(), step)


def _pair_across_clocks(requests: list[Request], tools: list[Step]) -> None:
    """A tool in another process can seem to start before the model asked for it."""
    free: dict[str, deque[Request]] = {}
    for request in requests:
        if request.step is None:
            free.setdefault(request.call.name, deque()).append(request)
    for tool in tools:
        queue = free.get(tool.name)
        if tool.request is None and queue and queue[0].model.span.source.process != tool.span.source.process:
            _pair(queue.popleft(), tool)
