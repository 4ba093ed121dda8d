"""A small agent on the real OpenTelemetry SDK, with the GenAI conventions and a clock that tests can move."""

import json
from contextlib import contextmanager

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from firstfault import Analyser, Settings, load_contracts
from firstfault.testing.capture import Capture
from tests.support.corpus import ROOT
from tests.support.runs import encoded, text

KEY = "a key that only these tests use"
RECIPES = ROOT / "config" / "recipes"


class App:
    def __init__(self, content=True, provider=None):
        """With the `provider` of a framework, spans take the real time, as the framework's do."""
        self.content = content
        self.capture = Capture()
        self._now = None if provider else 1_700_000_000_000_000_001
        provider = provider or TracerProvider(shutdown_on_exit=False)
        self.capture.watch(provider)
        self._tracer = provider.get_tracer("app")

    def wait(self, milliseconds=2):
        if self._now:
            self._now += milliseconds * 1_000_000
        return self._now

    @contextmanager
    def span(self, name, attributes=None, *, error=None, links=()):
        links = [trace.Link(target.get_span_context()) for target in links]
        span = self._tracer.start_span(name, attributes=attributes, links=links, start_time=self.wait())
        with trace.use_span(span):
            yield span
        if error is not None:
            span.set_status(trace.StatusCode.ERROR)
            span.set_attributes({"error.type": error} if error else {})
        span.end(self.wait())

    def event(self, name, attributes=None):
        trace.get_current_span().add_event(name, attributes, self.wait())

    def _operation(self, operation, name, attributes, content, **options):
        recorded = {key: encoded(value) for key, value in content.items() if self.content and value is not None}
        return self.span(f"{operation} {name}", {"gen_ai.operation.name": operation} | attributes | recorded, **options)

    def agent(self, name="helper", given=None, says=None):
        messages = {
            "gen_ai.input.messages": given and json.dumps([text("user", given)]),
            "gen_ai.output.messages": says and json.dumps([text("assistant", says)]),
        }
        return self._operation("invoke_agent", name, {"gen_ai.agent.name": name}, messages)

    def running(self, name, arguments, result=None, attributes=None, **options):
        content = {"gen_ai.tool.call.arguments": arguments, "gen_ai.tool.call.result": result}
        named = {"gen_ai.tool.name": name} | (attributes or {})
        return self._operation("execute_tool", name, named, content, **options)

    def tool(self, *call, **options):
        with self.running(*call, **options) as span:
            return span

    def answering(self, words, attributes=None):
        messages = {
            "gen_ai.input.messages": [text("user", "Hello")],
            "gen_ai.output.messages": [text("assistant", words)],
        }
        return self._operation("chat", "small", {"gen_ai.request.model": "small"} | (attributes or {}), messages)

    def answer(self, words, attributes=None):
        with self.answering(words, attributes) as span:
            return span

    def lose(self, name):
        self.capture.spans = [span for span in self.capture.spans if span.name != name]
        return self

    def wire(self):
        return self.capture.wire()

    def trace(self):
        (only,) = self.capture.traces()
        return only

    def check(self, *contracts, **settings):
        """A name stands for that recipe."""
        paths = [RECIPES / f"{c}.yaml" if isinstance(c, str) else c for c in contracts]
        return Analyser(load_contracts(*paths), Settings(**settings)).check(self.trace())


def span_id(span):
    return f"{span.get_span_context().span_id:016x}"


def summary(report):
    """The verdict, and each finding's check with the checks of its symptoms."""
    return report.verdict, {f.check: [s.check for s in f.symptoms] for f in report.findings}


PASSED, UNKNOWN = ("passed", {}), ("unknown", {})
