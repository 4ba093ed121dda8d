"""A step is what a span means, in terms that are the same for every framework."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import msgspec

from firstfault.otlp.span import Span
from firstfault.run.errors_in_results import ERROR_TEXT, Sign
from firstfault.run.messages import Call, Message, Messages, Transcript, last_words
from firstfault.run.results import Namesakes, Parsed, could_wrap, is_wrapper, read_result, wraps
from firstfault.run.roles import UNDECLARED, Declaration, Role, role_of
from firstfault.values.content import NOT_RECORDED, Missing, decode, decode_text
from firstfault.values.english import tools
from firstfault.values.names import without_content
from firstfault.values.paths import Keys, has_key

_UNREAD: Any = object()
MAX_OPENING_MESSAGES = 8


class Kind(StrEnum):
    TOOL = "tool"
    MODEL = "model"
    AGENT = "agent"
    RETRIEVAL = "retrieval"
    WORKFLOW = "workflow"
    EXECUTOR = "executor"
    SEND = "send"
    ROUTE = "route"
    HANDOFF = "handoff"
    SPAN = "span"
    """Any other span. It can fail, carry context and be selected by name."""


# Parsed a member off an enum class is slow on Python 3.11.
TOOL, MODEL, AGENT, RETRIEVAL, WORKFLOW, EXECUTOR, SEND, ROUTE, HANDOFF, SPAN = Kind


class Delivery(StrEnum):
    DELIVERED = "delivered"
    BUFFERED = "buffered"
    CONDITION_FALSE = "condition false"
    TYPE_MISMATCH = "type mismatch"
    TARGET_MISMATCH = "target mismatch"
    EXCEPTION = "exception"
    UNRECORDED = "not recorded"


DROPS = (Delivery.TYPE_MISMATCH, Delivery.TARGET_MISMATCH)


class Stop(StrEnum):
    """Why a step ended with an exception that is not a failure."""

    CANCELLED = "cancelled"
    PAUSED = "paused"
    REDIRECTED = "redirected"


class Usage(msgspec.Struct, frozen=True):
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    """Among the input tokens."""
    cost: float | None
    """In US dollars, if the span records it."""


class EdgeGroup(msgspec.Struct, frozen=True):
    """Edges of a workflow's definition that route a message together."""

    sources: tuple[str, ...]
    targets: tuple[str, ...]
    selective: bool
    """Whether application code picks among the targets."""


class Reader:
    """Reads a step's content when it is first needed. Each dialect overrides what it records."""

    def input(self, step: Step) -> Any:
        return NOT_RECORDED

    def output(self, step: Step) -> Any:
        return NOT_RECORDED

    def prompt(self, step: Step) -> Messages:
        """The messages given to a model or agent."""
        return NOT_RECORDED

    def reply(self, step: Step) -> Messages:
        """The messages that a model or agent produced."""
        return NOT_RECORDED

    def instructions(self, step: Step) -> str:
        """Those that a model or agent was given apart from its messages."""
        return ""

    def hosts_tools(self, step: Step) -> bool:
        """Whether a model was offered tools that its provider runs."""
        return False

    def asked_for_tools(self, step: Step) -> bool:
        """Whether a model's finish reason says so, which is known even when content is off."""
        return False

    def finish_reason(self, step: Step) -> str:
        """In lower case and in the provider's own words."""
        return ""

    def read_only_hint(self, step: Step, tool: str) -> bool | None:
        """What a tool's MCP annotations say, if this span records them."""
        return None

    def usage(self, step: Step) -> Usage | None:
        return None

    def offered_tools(self, step: Step) -> dict[str, Any] | None:
        """The JSON Schema of each tool's arguments, by name. None unless the whole list is recorded."""
        return None

    def argument_schema(self, step: Step) -> Any:
        """The JSON Schema on a tool's own span."""
        return None

    def continues_stored_conversation(self, step: Step) -> bool:
        """Whether the provider, not the prompt, holds the earlier turns."""
        return False

    def in_session(self, step: Step) -> bool:
        """Whether the span names a session, which may have had earlier turns."""
        return "session.id" in step.span.attributes

    def edge_groups(self, step: Step) -> dict[str, EdgeGroup]:
        """The workflow definition on this span, by group id."""
        return {}


NO_CONTENT = Reader()


class Request(msgspec.Struct, eq=False):
    """A tool call as a model asked for it."""

    call: Call
    model: Step
    position: int
    """Among the calls of the same reply."""
    step: Step | None = None
    has_unique_id: bool = False
    """Whether an id that no other call has ties it to its step. Any other pairing rests on the order of spans."""

    def response(self) -> Call | None:
        """The result as the next model call was given it."""
        reader = self.model.next_model
        if reader is None:
            return None
        responses = reader.latest_responses
        if self.call.id:
            return responses.get(self.call.id)
        return responses.get(self.position)

    def takes_nothing(self) -> bool:
        """Whether the tool has no arguments, which some instrumentation records as if content were off."""
        schema = (self.model.reader.offered_tools(self.model) or {}).get(self.call.name)
        return type(schema) is dict and not schema.get("properties") and not schema.get("additionalProperties")

    def spanless_step(self, kind: Kind) -> Step:
        """A step for a call that has no span. It takes the model's, and happens as that ends."""
        model = self.model
        self.step = Step(kind, self.call.name, model.span, id=self.call.id, request=self, spanless=True)
        for field in ("parent", "agent", "executor", "delegated", "skew", "enter"):
            setattr(self.step, field, getattr(model, field))
        self.step.order = model.order + 0.5
        return self.step


class Step(msgspec.Struct, eq=False):
    """Dialects fill in the first group of fields; `Run` links the steps up and fills in the rest."""

    kind: Kind
    name: str
    span: Span
    reader: Reader = NO_CONTENT
    convention: str = ""
    id: str = ""
    """A tool's call id, a model's response id, an agent's own id, or a route's edge group id."""
    error: str | None = None
    """The error's type, or "" if that is not recorded; None when the step did not fail."""
    stop: Stop | None = None
    sender: str = ""
    targets: tuple[str, ...] = ()
    """Who received the transfer, for a send, route or handoff."""
    delivery: Delivery | None = None
    fan_in: bool = False
    actor: str = ""
    """The name of the step's agent, in a dialect that gives agents no spans."""
    is_retry: bool = False
    """Whether the span stands for another attempt at its failed parent, or at the failed step before it."""
    validates: bool = False
    """Whether the span is the application's own check of a value."""

    order: float = 0
    """The position in the run. Steps with no span of their own sit between the whole numbers."""
    skew: int = 0
    """What to add to this span's times to put them on the root's clock."""
    parent: Step | None = None
    children: list[Step] = []
    enter: int = 0
    leave: int = 0
    """The steps inside this one are those whose `enter` lies between its `enter` and its `leave`."""
    agent: Step | None = None
    """The agent invocation that this step is, or is part of."""
    executor: Step | None = None
    delegated: bool = False
    """Whether this step runs inside a tool call."""
    causes: Sequence[Step] = ()
    """The sends, routes, handoffs and linked spans that started this step."""
    twins: Sequence[Step] = ()
    """Other spans that record this same step."""
    request: Request | None = None
    next_model: Step | None = None
    previous_model: Step | None = None
    transcript: Transcript | None = None
    carried: int = 0
    """How many of the prompt's messages were taken over from the prompt before it, and not read again."""
    fed_by: Step | None = None
    """The step whose output is this one's input."""
    speaker: Step | None = None
    """The inner step whose output is this one's output."""
    receivers: Sequence[Step] = ()
    """The steps that `targets` names, where they are in the trace."""
    spanless: bool = False
    """Known only from a model's messages; `span` is that model's."""
    declaration: Declaration = UNDECLARED
    """What the contract files say of this step's tool."""
    namesakes: Namesakes | None = None

    _input: Any = _UNREAD
    _output: Parsed | None = None
    _prompt: Any = _UNREAD
    _reply: Any = _UNREAD
    _news: list[Message] | None = None
    _responses: Any = _UNREAD
    _sign: Any = _UNREAD
    _role: Role | None = None

    def __repr__(self) -> str:
        return f"<{self.label} {self.span.span_id}>"

    @property
    def label(self) -> str:
        """The kind and name, as findings and reports give them."""
        if not self.sender or self.kind is TOOL:
            return f"{self.kind} {self.shown_name}"
        to = f" to {', '.join(self.targets)}" if self.targets else ""
        return without_content(f"{self.kind} from {self.sender}{to}")

    @property
    def shown_name(self) -> str:
        attributes = self.span.attributes
        return without_content(self.name, attributes.text("http.route") or attributes.text("url.template"))

    @property
    def is_call(self) -> bool:
        """Whether it takes arguments and gives a result."""
        return self.kind is TOOL or self.kind is RETRIEVAL

    @property
    def recalled(self) -> bool:
        """A tool call of an earlier turn, or one with no span. Contracts take it as evidence, and never blame it."""
        return self.spanless and self.kind is TOOL

    def encloses(self, other: Step) -> bool:
        return self.enter < other.enter <= self.leave

    @property
    def input(self) -> Any:
        """A JSON value, or `Missing`."""
        if self._input is _UNREAD:
            self._input = self._read_input()
        return self._input

    @property
    def output(self) -> Any:
        """A JSON value, or `Missing`."""
        return (self._output or self._read_once()).value

    @property
    def text(self) -> str | None:
        """The text of a result that was YAML, CSV or a table, and whose `output` is therefore data."""
        return (self._output or self._read_once()).text

    def output_with(self, keys: Keys) -> Any:
        """Returns the output to look for some keys in. That is its wrapper, for a field that only the wrapper has."""
        parsed = self._output or self._read_once()
        if parsed.wrapper and keys and not has_key(parsed.value, keys[0]) and has_key(parsed.wrapper, keys[0]):
            return parsed.wrapper
        return parsed.value

    def sides(self, keys: Keys = ()) -> dict[str, Any]:
        """Returns a call as `calls()` gives it, to look for some keys in."""
        return {"input": self.input, "output": self.output_with(keys[1:])}

    @property
    def role(self) -> Role:
        if self._role is None:
            self._role = Role("read", "declared") if self.kind is RETRIEVAL else role_of(self)
        return self._role

    @property
    def only_reads(self) -> bool:
        return self.is_call and self.role.effect == "read"

    @property
    def prompt(self) -> Messages:
        if self._prompt is _UNREAD:
            prompt = self.reader.prompt(self)
            self._prompt = self._or_twins(prompt, "prompt") if self.twins else prompt
        return self._prompt  # type: ignore[no-any-return]

    @property
    def news(self) -> list[Message]:
        """The messages that a model's prompt adds to the one before it. A prompt that repeats none is all news."""
        if self._news is None:
            # An earlier prompt that is read first lets this one be read from where it ends.
            before = self.previous_model.prompt if self.previous_model else NOT_RECORDED
            prompt = [] if isinstance(self.prompt, Missing) else self.prompt
            repeats = not isinstance(before, Missing) and (self.carried or prompt[: len(before)] == before)
            self._news = prompt[len(before) :] if repeats else prompt  # type: ignore[arg-type]
        return self._news

    @property
    def extends_last_prompt(self) -> bool:
        """Whether a model's prompt starts with all of the one before it."""
        return not isinstance(self.prompt, Missing) and len(self.news) < len(self.prompt)

    @property
    def instructions(self) -> str:
        """What a model or agent was told by its application, in an attribute or in its first messages."""
        for holder in (self, *self.twins):
            if told := holder.reader.instructions(holder):
                return told
        prompt = () if isinstance(self.prompt, Missing) else self.prompt
        return "\n".join([message.text for message in prompt[:MAX_OPENING_MESSAGES] if message.role == "system"])

    @property
    def reply(self) -> Messages:
        if self._reply is _UNREAD:
            reply = self.reader.reply(self)
            self._reply = self._or_twins(reply, "reply") if self.twins else reply
        return self._reply  # type: ignore[no-any-return]

    @property
    def reported_error(self) -> Sign | None:
        """How the result of a tool that did not raise says that it failed, if it does."""
        sign = self.sign_of_error if self._sign is _UNREAD else self._sign
        return None if sign and sign.may_be_data and self._only_found(sign) else sign

    @property
    def sign_of_error(self) -> Sign | None:
        """As `reported_error`, but also for a failure that a lookup only tells of."""
        if self._sign is _UNREAD:
            is_result = self.kind is TOOL and self.error is None
            self._sign = (self._output or self._read_once()).sign_of_error() if is_result else None
        return self._sign  # type: ignore[no-any-return]

    def _only_found(self, sign: Sign) -> bool:
        """Asked about a failed job, a lookup that says so has worked. A failed verification has not."""
        role = self.role
        if role.effect != "read":
            return False
        if sign is ERROR_TEXT:
            return tools.reads_logs(self.name)
        return not (role.is_guess and tools.calculates(self.name))

    @property
    def succeeded(self) -> bool:
        """Neither raised, nor was stopped, nor returned an error."""
        return self.error is None and self.stop is None and self.reported_error is None

    @property
    def latest_responses(self) -> dict[str | int, Call]:
        """The tool results that end a model's prompt, by call id and by position."""
        if self._responses is _UNREAD:
            responses: list[Call] = []
            prompt = [] if isinstance(self.prompt, Missing) else self.prompt
            for message in reversed(prompt):
                responses[:0] = message.responses
                if message.calls:
                    break
            self._responses = dict(enumerate(responses)) | {response.id: response for response in responses}
        return self._responses  # type: ignore[no-any-return]

    def replace_input(self, value: Any) -> None:
        self._input = value

    def replace_output(self, value: Any) -> None:
        self._output, self._sign, self._role = Parsed(value), _UNREAD, None

    def declare(self, declaration: Declaration) -> None:
        self.declaration, self._role = declaration, None

    def _read_once(self) -> Parsed:
        recorded = self.recorded_output
        self._output = read_result(recorded, self._unwrapped) if self.is_call else Parsed(recorded)
        return self._output

    def _unwrapped(self, recorded: Any) -> Any:
        if self.namesakes and self.namesakes.are_bare:
            return None
        given = self.as_given()
        return given if is_wrapper(recorded, given) else None

    def as_given(self) -> Any:
        """Returns the result as the next model call was given it."""
        response = self.request and self.request.response()
        return decode(response.content) if response else NOT_RECORDED

    def _or_twins(self, value: Any, field: str) -> Any:
        if type(value) is Missing:
            for twin in self.twins:
                if type(other := getattr(twin, field)) is not Missing:
                    return other
        return value

    def _read_input(self) -> Any:
        if self.kind is MODEL:
            if isinstance(self.prompt, Missing):
                return self.prompt
            return [{"role": message.role, "text": message.text} for message in self.prompt]
        value = self.reader.input(self)
        if self.twins:
            value = self._or_twins(value, "input")
        if self.request and (type(value) is not dict or could_wrap(value)):
            # The span lacks the arguments or their names, or may have wrapped them. The model's request is plain.
            asked = decode(self.request.call.content)
            if value is NOT_RECORDED and asked is NOT_RECORDED and self.request.takes_nothing():
                return {}
            if type(asked) is not dict or type(value) is not dict:
                return asked if type(asked) is dict else value
            return asked if asked and (value.keys().isdisjoint(asked) or wraps(value, asked)) else value
        if type(value) is not Missing:
            return value
        if self.kind is AGENT:
            prompt = self.prompt
            if isinstance(prompt, Missing):
                prompt = next((child.prompt for child in self.children if child.kind is MODEL), prompt)
            if not isinstance(prompt, Missing) and (said := [m for m in prompt if m.role == "user" and m.text]):
                return decode_text(said[-1].text, whole=said[-1].whole)
        return self.fed_by.output if self.fed_by else value

    @property
    def recorded_output(self) -> Any:
        """The output before a result's wrapper comes off and its text is parsed."""
        if self.kind is MODEL:
            return last_words(self.reply, final=False)
        if self.kind is SEND:
            return self.input
        if self.kind is AGENT and self.speaker and type(spoken := self.speaker.output) is not Missing:
            return spoken
        return self.own_output

    @property
    def own_output(self) -> Any:
        """As `recorded_output`, but an agent's own record comes before the reply of its last model call."""
        value = self.reader.output(self)
        if self.twins:
            value = self._or_twins(value, "recorded_output")
        if type(value) is not Missing:
            return value
        if self.kind is AGENT:
            return last_words(self.reply, final=True)
        if self.request and (response := self.request.response()):
            return decode(response.content)
        return self.speaker.output if self.speaker else value
