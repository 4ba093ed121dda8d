"""A run: the steps of one trace, linked up, with what the trace is known to lack."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from firstfault.conventions import CANCELLED
from firstfault.lazy import lazy
from firstfault.otlp.patterns import Names
from firstfault.otlp.span import Span
from firstfault.run.calls import is_hosted, link_models, pair_calls
from firstfault.run.derivations import Derivations
from firstfault.run.grades import Gradings
from firstfault.run.handoffs import is_handoff, link_handoffs
from firstfault.run.history import History
from firstfault.run.messages import calls_in, count_as_hosted
from firstfault.run.order import Order, position_of
from firstfault.run.origins import Origins
from firstfault.run.results import Namesakes
from firstfault.run.roles import UNDECLARED, Declaration, Declarations, declared
from firstfault.run.step import (
    AGENT,
    EXECUTOR,
    HANDOFF,
    MODEL,
    RETRIEVAL,
    ROUTE,
    SEND,
    SPAN,
    TOOL,
    Kind,
    Request,
    Step,
    Stop,
)
from firstfault.run.tree import Tree
from firstfault.run.twins import merge_twins
from firstfault.run.user_words import UserWords
from firstfault.run.workflow import Workflow
from firstfault.values.content import Missing

T = TypeVar("T")
FEW_CALLS = 4
"""With no more tool calls than this, the prompts are short, and each result is compared with its own."""
NO_ANSWER = Missing("no final answer recorded")
NO_SUCH_CONTEXT = Missing("context key not recorded")
GAPS = Missing("the trace has gaps, which may hide the step")
REMOTE_AGENT = Missing("the calling agent is in another process, and its spans are not in the trace")
EARLIER_TURNS = Missing("earlier turns of the conversation are not recorded")
_TASK_SUCCESS = ("task_success", "agenticlens.task_success")


class Run:
    """What is cheap is worked out at once; what needs more content decoded waits until a check asks."""

    def __init__(self, steps: list[Step], *, assume_remote: bool = False) -> None:
        tree = Tree(steps, assume_remote=assume_remote)
        merge_twins(tree)
        tree.assign_owners()
        self.tree = tree
        self.steps = tree.steps
        """One for each span, in run order."""
        self.order = Order(tree.top_down, one_clock=tree.one_clock)
        self.root = tree.root
        self.gaps: list[tuple[Step, str]] = [(step, "its parent span is missing") for step in tree.orphans]
        self.notes: list[str] = ["the spans' parents form a cycle, which was broken"] if tree.had_cycle else []
        self.lost_calls: list[Step] = []
        """Tool calls that a model asked for and no span ran."""
        self.refused_calls: list[Step] = []
        """Those that have no span because the framework would not run them."""
        self._of_kind: dict[Kind, list[Step]] = defaultdict(list)
        self.stopped: list[Step] = []
        """The steps that were paused, cancelled or redirected, or that saw the run being cancelled."""
        self.gradings: Gradings = {}
        self.limits_reached: dict[str, str] = {}
        """For each limit on the spans that the trace went past, what it cut."""
        self.left_out: Sequence[Span] = ()
        """The spans that a limit cut from the trace."""
        self._declarations: Sequence[Declarations] = ()
        self._successful: dict[tuple[str, bool], list[Step]] = {}
        self._cancel_event: tuple[Step, int] | None = None
        self._offered: dict[Step, dict[str, Any] | None] = {}
        self._named: dict[Kind, dict[str, list[Step]]] = {}
        self._views: dict[Callable[[Run], Any], Any] = {}
        self._context: dict[tuple[Step, str], Any] = {}
        of_kind, eventful = self._of_kind, []
        for step in self.steps:
            of_kind[step.kind].append(step)
            span = step.span
            if step.stop:
                self.stopped.append(step)
            if span.events:
                eventful.append(step)
            if span.links or span.dropped_links or span.dropped_attributes:
                self._follow_links(step)
        if eventful:
            self.look_for_cancellation(eventful, (CANCELLED,))
        self.first_models = link_models(of_kind[MODEL])
        self._link_calls(of_kind[MODEL], of_kind[TOOL], of_kind[AGENT])
        if len(of_kind[TOOL]) > FEW_CALLS:
            self._introduce_namesakes()
        routed = of_kind[SEND] or of_kind[ROUTE] or of_kind[EXECUTOR]
        self.workflow = Workflow(self.steps, lambda step, why: self.gaps.append((step, why))) if routed else None

    def all(self, kind: Kind) -> list[Step]:
        """Returns the steps of one kind in run order, handoffs without a span included."""
        return self._of_kind[kind]

    @property
    def of_kind(self) -> dict[Kind, list[Step]]:
        """`all` for each kind that the run has."""
        return {kind: steps for kind, steps in self._of_kind.items() if steps}

    def named(self, kind: Kind, name: str) -> list[Step]:
        if (index := self._named.get(kind)) is None:
            index = self._named[kind] = {}
            for step in self.all(kind):
                index.setdefault(step.name, []).append(step)
        return index.get(name) or []

    def calls_of(self, tool: str) -> list[Step]:
        """Returns a tool's calls in run order, with those whose spans were lost. `*` in the name matches any text."""
        if "*" not in tool and not self.lost_calls:
            return self.named(TOOL, tool)
        names = _names(tool)
        return sorted([call for call in (*self.all(TOOL), *self.lost_calls) if call.name in names], key=position_of)

    def successful_calls(self, tool: str, *, recalled: bool) -> list[Step]:
        """Returns those of this trace or, if `recalled`, those of earlier turns."""
        if (calls := self._successful.get((tool, recalled))) is None:
            calls = [c for c in self.history.calls if c.name in _names(tool)] if recalled else self.calls_of(tool)
            calls = self._successful[tool, recalled] = [call for call in calls if call.succeeded]
        return calls

    def declare(self, files: Sequence[Declarations]) -> None:
        """Gives each tool the role that the contract files declare. Call it before any check."""
        self._declarations = files
        for call in (*self.all(TOOL), *self.lost_calls):
            call.declare(self._declared(call.name))

    def _declared(self, tool: str) -> Declaration:
        return declared(tool, self._declarations) if self._declarations else UNDECLARED

    def doubt_about_absence(self, *, earlier_turns: bool) -> Missing | None:
        """Returns why a step that is not in the trace may have happened all the same."""
        if self.gaps:
            return GAPS
        if self.serves_remote_agent:
            return REMOTE_AGENT
        return EARLIER_TURNS if earlier_turns and self.history.unrecorded else None

    def view(self, read: "Callable[[Run], T]") -> T:
        """Returns a reading of the run that several rules share, such as its replies. Each is made once."""
        if read not in self._views:
            self._views[read] = read(self)
        return self._views[read]  # type: ignore[no-any-return]

    @lazy
    def origins(self) -> Origins:
        return Origins(self)

    @lazy
    def derivations(self) -> Derivations:
        return Derivations(self)

    @lazy
    def last_inside(self) -> dict[Step, float]:
        """For each step that holds others, or is their agent, the position of the last of them."""
        last: dict[Step, float] = {}
        for step in reversed(self.tree.top_down):
            for outer in (step.parent, step.agent):
                if outer:
                    last[outer] = max(last.get(outer, outer.order), last.get(step, step.order))
        return last

    @property
    def has_agent_step(self) -> bool:
        return any(steps and kind is not SPAN for kind, steps in self._of_kind.items())

    @property
    def serves_remote_agent(self) -> bool:
        """Whether these are only tool calls that another process made, and whose agent is not here to see."""
        return bool(self.root.span.parent_id) and not any(map(self.all, (MODEL, AGENT, EXECUTOR)))

    @property
    def paused(self) -> bool:
        return any(step.stop is Stop.PAUSED for step in self.stopped)

    @property
    def cancelled(self) -> bool:
        """Whether the run as a whole was cancelled, and not just a branch of it."""
        return bool(self.stopped) and self.cancellation is not None

    @lazy
    def _cancelled_step(self) -> tuple[Step, int] | None:
        for step in self.stopped:
            outermost = step.parent is None or (step.kind is AGENT and not step.delegated and not step.executor)
            if step.stop is Stop.CANCELLED and outermost:
                return step, step.span.end
        return None

    @property
    def cancellation(self) -> tuple[Step, int] | None:
        """The step that shows the run being cancelled, and the time on that step's clock."""
        return self._cancel_event or self._cancelled_step

    def look_for_cancellation(self, steps: Iterable[Step], event_names: Collection[str]) -> None:
        for step in steps:
            for event in step.span.events:
                if event.name in event_names and (self._cancel_event is None or event.time < self._cancel_event[1]):
                    self._cancel_event = step, event.time
                    self.stopped.append(step)
        if self._cancel_event:
            self._excuse_aborted_work(*self._cancel_event)

    def _excuse_aborted_work(self, witness: Step, moment: int) -> None:
        """Aborting a call in flight raises whatever its client library raises."""
        for step in self.steps:
            span = step.span
            in_flight = span.start <= moment <= span.end and span.source.process == witness.span.source.process
            if in_flight and step.error is not None:
                step.error, step.stop = None, Stop.CANCELLED
                self.stopped.append(step)

    @lazy
    def task_failed(self) -> bool:
        """Whether the application itself says so."""
        for root in self.tree.roots:
            attributes, resource = root.span.attributes, root.span.source.resource
            for key in _TASK_SUCCESS:
                if key in attributes.wire or key in resource:
                    return str(attributes.get(key, resource.get(key))).lower() == "false"
        return False

    @lazy
    def history(self) -> History:
        return History(self.first_models, self.all, self.steps, self._declared)

    def calls_in_order(self) -> list[Step]:
        """Every step of this trace, with the calls whose spans were lost."""
        spanless = self.lost_calls + self.refused_calls
        return sorted([*self.steps, *spanless], key=position_of) if spanless else self.steps

    def offered_tools(self, call: Step) -> dict[str, Any] | None:
        """The definitions that the model behind a tool call was given, as its span or its agent's records them."""
        for holder in (call.request and call.request.model, call.agent):
            if holder:
                if holder not in self._offered:
                    self._offered[holder] = holder.reader.offered_tools(holder)
                if offered := self._offered[holder]:
                    return offered
        return None

    def argument_schema(self, call: Step) -> Any:
        """Returns the JSON Schema of a tool's arguments, if its span or its model's records one."""
        return call.reader.argument_schema(call) or (self.offered_tools(call) or {}).get(call.name)

    def seems_refused(self, lost: Step) -> bool:
        """Whether a call with no span may never have run: the model was told so, or got no data back."""
        return type(lost.output) is Missing or type(lost.recorded_output) is str or not lost.succeeded

    def count_as_refused(self, steps: set[Step]) -> None:
        """A call that had no span because it was invalid leaves no gap."""
        self._successful.clear()
        self.refused_calls += [step for step in self.lost_calls if step in steps]
        self.lost_calls = [step for step in self.lost_calls if step not in steps]
        self.gaps = [(step, reason) for step, reason in self.gaps if not (step.spanless and step in steps)]
        for step in self.refused_calls:
            step.error = ""

    def context(self, step: Step, key: str) -> Any:
        """An attribute of the nearest span, from the step outwards, that has it; else of the step's resource."""
        climbed = []
        value: Any = NO_SUCH_CONTEXT
        holder: Step | None = step
        while holder is not None:
            if key in (attributes := holder.span.attributes).wire:
                value = attributes.get(key)
                break
            if (holder, key) in self._context:
                value = self._context[holder, key]
                break
            climbed.append(holder)
            holder = holder.parent
        for holder in climbed[1:]:
            self._context[holder, key] = value
        if value is NO_SUCH_CONTEXT:
            value = step.span.source.resource.get(key)
        return NO_SUCH_CONTEXT if value is None else value

    def request(self, step: Step) -> str | Missing:
        """All that the user had said by the time of a step, a message to a line."""
        return self.user_words.by(step)

    @lazy
    def answer(self) -> tuple[Step, Missing | None]:
        """The step whose output the user was given, and why that output is unknown if it is."""
        agent, last = _last_outermost(self.all(AGENT)), _last_outermost(self.all(MODEL))
        if agent and (last is None or (last.agent is None and last.order < agent.order)):
            last = agent
        if last is None:
            return self.root, None if type(self.root.output) is not Missing else NO_ANSWER
        if agent and last.agent is None and agent.speaker and not self.gaps:
            last = agent.speaker  # A later call outside the agent, say to write a title.
        if last.kind is MODEL and last.error is None and not self._has_last_word(last):
            if last.agent is None or type(last.agent.output) is Missing:
                return last, NO_ANSWER
            last = last.agent
        if self.workflow and last.executor and last.executor is not self.workflow.executors[-1]:
            final = self.workflow.executors[-1]
            return final, None if type(final.output) is not Missing else NO_ANSWER
        return last, None

    @lazy
    def earlier_answers(self) -> list[Step]:
        """When one agent alone is invoked several times, as for a batch, each invocation has an answer of its own."""
        agents = self.all(AGENT)
        if len(agents) < 2 or self.workflow or self.all(HANDOFF):
            return []
        outermost = [agent for agent in agents if not agent.delegated]
        if len({agent.name for agent in outermost}) > 1:
            return []
        last = self.answer[0].agent
        return [agent.speaker for agent in outermost if agent.speaker and agent is not last and agent.succeeded]

    @lazy
    def is_pure_batch(self) -> bool:
        """Whether the run is a batch in which every call belongs to one of the invocations."""
        return bool(self.earlier_answers) and all(step.agent for k in (TOOL, RETRIEVAL, MODEL) for step in self.all(k))

    def is_behind_answer(self, call: Step, answer: Step) -> bool:
        """False for a call that belongs to another invocation of a batch."""
        agent = answer.agent
        return not self.earlier_answers or not agent or call.agent in (None, agent) or agent.encloses(call)

    def _introduce_namesakes(self) -> None:
        for name in {tool.name for tool in self.all(TOOL)}:
            namesakes = Namesakes(calls := self.named(TOOL, name))
            for call in calls:
                call.namesakes = namesakes

    def _follow_links(self, step: Step) -> None:
        span = step.span
        causes = []
        for trace_id, span_id in span.links:
            if trace_id != span.trace_id:
                if not self.notes or not self.notes[-1].startswith("a link"):
                    self.notes.append("a link leads into another trace, which was not read")
            elif cause := self.tree.by_span_id.get(span_id):
                causes.append(cause)
            else:
                self.gaps.append((step, "a span that it links to is missing"))
        step.causes = causes
        if span.dropped_links:
            self.gaps.append((step, "the SDK dropped some of its links"))
        if span.dropped_attributes and step.kind is SPAN and not step.convention:
            self.gaps.append((step, "the SDK dropped attributes, which may have marked it as an agent step"))

    def _link_calls(self, models: list[Step], tools: list[Step], agents: list[Step]) -> None:
        transfers: list[Request] = []
        for request in pair_calls(self.steps, models, tools, one_clock=self.tree.one_clock):
            if is_handoff(request):
                transfers.append(request)
            elif is_hosted(request):
                count_as_hosted(request.model.reply, request.call)
            elif request.model.next_model or not self.stopped or not (self.paused or self.cancelled):
                self.lost_calls.append(request.spanless_step(TOOL))
                self.gaps.append((self.lost_calls[-1], "it asked for a tool call that has no span"))
        if transfers or len(agents) > 1 or self.all(HANDOFF):
            spanless = link_handoffs(transfers, self.all(HANDOFF), tools, agents)
            self._of_kind[HANDOFF] = sorted([*self.all(HANDOFF), *spanless], key=position_of)
        for model in models:
            if model.error is not None:
                continue
            if type(model.reply) is Missing and self._lost_unread_calls(model):
                self.gaps.append((model, "it asked for tool calls, but no tool span follows"))
            if model.next_model is None and model.agent and self._has_last_word(model):
                model.agent.speaker = model

    def _lost_unread_calls(self, model: Step) -> bool:
        if self.stopped or not self.tree.one_clock or not model.reader.asked_for_tools(model):
            return False
        tools = self.all(TOOL)
        position = bisect_right(tools, model.order, key=position_of)
        reader = model.next_model
        if reader is None:  # A handoff ends an agent's turn with a call that has no span.
            return position == len(tools) and self.all(MODEL)[-1] is model
        return position == len(tools) or tools[position].order > reader.order

    def _has_last_word(self, model: Step) -> bool:
        """Whether a model's reply was its agent's answer, rather than a request for more tool calls."""
        if isinstance(reply := model.reply, Missing):
            return not model.reader.asked_for_tools(model)
        return not calls_in(reply)

    @lazy
    def user_words(self) -> UserWords:
        return UserWords(self.all(MODEL) or self.all(AGENT))


@lru_cache(maxsize=256)
def _names(pattern: str) -> Names:
    return Names([pattern])


def _last_outermost(steps: list[Step]) -> Step | None:
    for step in reversed(steps):
        if not step.delegated:
            return step
    return None
