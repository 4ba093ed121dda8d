"""A made-up week of a refund agent, with three releases of which the last is bad. A seed gives the same week."""

import json
from collections.abc import Iterator
from importlib.resources import files
from random import Random
from typing import Any, NamedTuple

from firstfault.issues.times import DAY

CONTRACT = str(files("firstfault") / "demo" / "week.yaml")
ATTRIBUTES = ("cloud.region", "app.locale")
OVERPAID, PARTIAL, TIMEOUT, WRONG_ID, UNAPPROVED = "overpaid", "partial", "timeout", "wrong id", "unapproved"
"""The causes. A partial refund is what the customer asked for, so its finding is a false alarm."""
_RELEASES = (("2.3.0", 0.0), ("2.4.0", 2.3), ("2.5.0", 4.8))
"""Each with the day on which its roll-out begins."""
_ROLLOUT_DAYS = 0.4


class Story(NamedTuple):
    trace_id: str
    started: int
    release: str
    user: str
    model: str
    prompt: str
    region: str
    locale: str
    cause: str | None
    liked: bool | None
    seed: int


def stories(runs: int, end: int, seed: int = 1) -> Iterator[Story]:
    """Yields the runs of the seven days before `end`, in order."""
    random = Random(seed)
    for day in sorted(random.uniform(0, 7) for _ in range(runs)):
        release = [name for name, start in _RELEASES if not start or day > start + random.uniform(0, _ROLLOUT_DAYS)][-1]
        model = "gpt-4.1-nano" if release != "2.3.0" and random.random() < 0.25 else "gpt-4.1-mini"
        prompt = "8" if release == "2.5.0" and random.random() < 0.6 else "7"
        region, locale = random.choice(["us-east", "us-west", "eu-west"]), random.choice(["en", "en", "en", "es", "de"])
        chances = {
            OVERPAID: 0.11 if prompt == "8" else 0,
            PARTIAL: 0.013,
            TIMEOUT: 0.035 if region == "eu-west" else 0.002,
            WRONG_ID: 0.05 if model == "gpt-4.1-nano" else 0,
            UNAPPROVED: 0.02 if release == "2.3.0" else 0,
        }
        cause = next((name for name, chance in chances.items() if random.random() < chance), None)
        # No check sees that German customers are answered in English.
        dislike = 0.45 if cause in (TIMEOUT, WRONG_ID) else 0.08 if locale == "de" else 0.005
        liked = False if random.random() < dislike else True if random.random() < 0.1 else None
        trace_id, user = f"{random.getrandbits(128):032x}", f"cus_{random.randrange(10_000, 11_500)}"
        started = end - int((7 - day) * DAY)
        yield Story(
            trace_id, started, release, user, model, prompt, region, locale, cause, liked, random.getrandbits(32)
        )


def request_of(story: Story) -> dict[str, Any]:
    """Returns the run as an OTLP/JSON request, in the GenAI conventions."""
    random, cause = Random(story.seed), story.cause
    order = f"ord_{random.randrange(10_000, 99_999)}"
    total = random.randrange(110 if cause == UNAPPROVED else 30, 300) + random.choice([0.25, 0.5, 0.75])
    amount = {OVERPAID: total * 100, PARTIAL: random.randrange(13, 25) + 0.9}.get(cause or "", total)
    run = _Spans(story, order, f"Please refund {f'{amount} of ' if cause == PARTIAL else ''}order {order}.")
    if cause == TIMEOUT:
        run.call("lookup_order", {"order_id": order}, None)
        return run.finish("Sorry, I cannot reach the order system just now.")
    if cause == WRONG_ID:
        run.call("lookup_order", {"order_id": story.user}, {"customer_id": None, "status": "unknown"})
        return run.finish("Sorry, I cannot find that order.")
    run.call("lookup_order", {"order_id": order}, {"order_id": order, "customer_id": story.user, "total": total})
    if total > 100 and cause != UNAPPROVED:
        run.call("request_approval", {"order_id": order}, {"approved": True})
    run.call("issue_refund", {"order_id": order, "amount": amount}, {"status": "refunded", "amount": amount})
    return run.finish(f"I have refunded {amount} for order {order}.")


def _attributes(values: dict[str, Any]) -> list[dict[str, Any]]:
    texts = {key: value if type(value) is str else json.dumps(value) for key, value in values.items()}
    return [{"key": key, "value": {"stringValue": text}} for key, text in texts.items()]


def _message(role: str, **part: Any) -> dict[str, Any]:
    return {"role": role, "parts": [part]}


class _Spans:
    def __init__(self, story: Story, order: str, words: str) -> None:
        self._story, self._random, self._time = story, Random(story.seed), story.started
        self._spans: list[dict[str, Any]] = []
        self._history = [_message("user", type="text", content=words)]
        context = {"user.id": story.user, "session.id": f"chat_{story.seed}", "app.order_id": order}
        self._root = self._add("POST /chat", None, context | {"app.locale": story.locale})
        agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "refunds"}
        self._agent = self._add("invoke_agent refunds", self._root, agent)

    def _add(self, name: str, parent: dict[str, Any] | None, values: dict[str, Any], millis: int = 1) -> dict[str, Any]:
        span = {"traceId": self._story.trace_id, "spanId": f"{self._random.getrandbits(64):016x}", "name": name}
        span |= {"parentSpanId": parent["spanId"] if parent else "", "startTimeUnixNano": f"{self._time}000000"}
        self._time += millis
        self._spans.append(span | {"endTimeUnixNano": f"{self._time}000000", "attributes": _attributes(values)})
        return self._spans[-1]

    def _end(self, span: dict[str, Any]) -> None:
        span["endTimeUnixNano"] = f"{self._time}000000"

    def _ask_model(self, reply: dict[str, Any]) -> dict[str, Any]:
        """Returns the framework's span around this turn."""
        turn, story = self._add("agent loop", self._agent, {}), self._story
        values = {"gen_ai.operation.name": "chat", "gen_ai.request.model": story.model}
        values |= {"gen_ai.prompt.version": story.prompt}
        messages = {"gen_ai.input.messages": self._history, "gen_ai.output.messages": [reply]}
        self._add(f"chat {story.model}", turn, values | messages, self._random.randrange(300, 1200))
        self._history.append(reply)
        return turn

    def call(self, tool: str, arguments: dict[str, Any], result: dict[str, Any] | None) -> None:
        """Without a result, the call times out."""
        call_id = f"call_{len(self._spans)}"
        turn = self._ask_model(_message("assistant", type="tool_call", id=call_id, name=tool, arguments=arguments))
        values = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool, "gen_ai.tool.call.id": call_id}
        outcome = {"gen_ai.tool.call.result": result} if result else {"error.type": "TimeoutError"}
        recorded = values | {"gen_ai.tool.call.arguments": arguments} | outcome
        span = self._add(f"execute_tool {tool}", turn, recorded, self._random.randrange(20, 200) if result else 5000)
        span["status"] = {} if result else {"code": 2}
        self._history.append(
            _message("tool", type="tool_call_response", id=call_id, response=result or "It timed out.")
        )
        self._end(turn)

    def finish(self, answer: str) -> dict[str, Any]:
        for span in (self._ask_model(_message("assistant", type="text", content=answer)), self._agent, self._root):
            self._end(span)
        story = self._story
        resource = {"service.name": "support", "service.version": story.release, "cloud.region": story.region}
        group = {"resource": {"attributes": _attributes(resource)}, "scopeSpans": [{"spans": self._spans}]}
        return {"resourceSpans": [group]}
