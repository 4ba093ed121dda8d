"""Write a small agent run by hand, in the GenAI conventions. Each step starts after the one before it has ended."""

import json
from contextlib import contextmanager
from itertools import count

from firstfault import Analyser, Settings, Trace, load_contracts
from firstfault.otlp.span import Attributes, Emitter, Event, Span

TRACE_ID = "ab" * 16
TICK = 2_000_003
UNRECORDED = object()


def source(service="app", scope="test"):
    return Emitter.of({"service.name": service}, scope)


def encoded(value):
    return value if isinstance(value, str) else json.dumps(value)


def text(role, words):
    return {"role": role, "parts": [{"type": "text", "content": encoded(words)}]}


def exchange(call_id, name, arguments, result):
    """A tool call and its result, as they stand in a prompt."""
    return [
        {"role": "assistant", "parts": [{"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": encoded(result)}]},
    ]


class RunBuilder:
    def __init__(self, request="Hello", context=None, history=()):
        self.spans = []
        self._clock = count(1_700_000_000_000_000_001, TICK)
        self._prompt = [*history, text("user", request)]
        self._open = []
        self.root = self.add("request", context)
        self.root.end = 1_800_000_000_000_000_000
        self._open.append(self.root)

    def add(self, name, attributes=None, *, error=None, message="", links=(), origin=None, **fields):
        span = Span(
            TRACE_ID,
            f"{len(self.spans) + 1:016x}",
            self._open[-1].span_id if self._open else "",
            name,
            next(self._clock),
            next(self._clock),
            Attributes({key: value for key, value in (attributes or {}).items() if value is not UNRECORDED}),
            origin or source(),
            links=[(TRACE_ID, target.span_id) for target in links],
            **fields,
        )
        if error is not None:
            span.failed, span.status_message = True, message
            span.events = [Event("exception", span.end, Attributes({"exception.type": error}))]
        self.spans.append(span)
        return span

    @contextmanager
    def inside(self, span):
        self._open.append(span)
        yield span
        self._open.pop()
        span.end = next(self._clock)

    def agent(self, name="helper", agent_id=UNRECORDED, **fields):
        attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name, "gen_ai.agent.id": agent_id}
        return self.inside(self.add(f"invoke_agent {name}", attributes, **fields))

    def executor(self, name, **fields):
        return self.inside(self.add(f"executor.process {name}", {"executor.id": name}, **fields))

    def tool(self, name, arguments=UNRECORDED, result=UNRECORDED, *, call_id=UNRECORDED, **fields):
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.id": call_id,
            "gen_ai.tool.call.arguments": arguments if arguments is UNRECORDED else encoded(arguments),
            "gen_ai.tool.call.result": result if result is UNRECORDED else encoded(result),
        }
        return self.add(f"execute_tool {name}", attributes, **fields)

    def model(self, reply=None, *, attributes=None, **fields):
        recorded = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "small",
            "gen_ai.input.messages": json.dumps(self._prompt),
            "gen_ai.output.messages": UNRECORDED if reply is None else json.dumps([reply]),
        }
        return self.add("chat small", recorded | (attributes or {}), **fields)

    def ask(self, name, arguments, result="Error: Function failed."):
        """A model asks for a call, and later prompts hold its result. Returns the call id."""
        call_id = f"call_{len(self.spans)}"
        asked, answered = exchange(call_id, name, arguments, result)
        self.model(asked)
        self._prompt += [asked, answered]
        return call_id

    def call(self, name, arguments, result=UNRECORDED, **fields):
        """A model call, and the tool call that it asked for."""
        call_id = self.ask(name, arguments) if result is UNRECORDED else self.ask(name, arguments, result)
        return self.tool(name, arguments, result, call_id=call_id, **fields)

    def answer(self, words, **fields):
        return self.model(text("assistant", words), **fields)

    def drop(self, *spans):
        self.spans = [span for span in self.spans if not any(span is dropped for dropped in spans)]

    def trace(self):
        return Trace(TRACE_ID, list(self.spans))


def judge(run, contract_file=None, **settings):
    return Analyser(load_contracts(contract_file) if contract_file else (), Settings(**settings)).check(run.trace())


def located(report):
    return [(finding.check, finding.span_id) for finding in report.findings]


def investigate(run, contract_file=None, **settings):
    contracts = load_contracts(contract_file) if contract_file else ()
    return Analyser(contracts, Settings(**settings)).investigate(run.trace())


def used(given, produced=50, model="gpt-4o", cached=0):
    """The attributes of a model call that recorded its usage."""
    return {
        "gen_ai.request.model": model,
        "gen_ai.usage.input_tokens": given,
        "gen_ai.usage.output_tokens": produced,
        "gen_ai.usage.cache_read.input_tokens": cached,
    }
