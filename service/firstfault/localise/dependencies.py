"""What each result depends on. Too few edges make symptoms look like causes; too many let one fault hide another.

Results sit between four junctions of their step, which keeps the number of edges linear:

    READY ─► input checks ─► ACCEPTED ─► (inner steps) ─► PRODUCED ─► output checks ─► DONE

Coming earlier in a conversation is no dependency. The graph is explored on demand, upwards from the failures.
"""

from bisect import bisect_right
from collections.abc import Hashable, Sequence
from enum import Enum, auto

from firstfault.lazy import lazy
from firstfault.model.result import AFTERWARDS, APART, CONDUCT, INPUT, OUTPUT, Boundary, Check, Result, Suspects
from firstfault.run.order import MILLISECOND, position_of
from firstfault.run.run import Run
from firstfault.run.step import HANDOFF, MODEL, RETRIEVAL, ROUTE, SEND, SPAN, TOOL, Step

TRACE_IS_WHOLE = Check(id="trace-complete", category="telemetry_gap")
MAX_CANDIDATES = 32
"""How many overlapping steps to look past for the nearest run of a declared dependency."""
MAX_ANSWERS = 64
"""How many failed answers are traced to every call of their run. Further ones are traced to as many of the latest."""


class Junction(Enum):
    READY = auto()
    ACCEPTED = auto()
    PRODUCED = auto()
    DONE = auto()
    SEEN = auto()
    """Every result that the model behind an answer had been given."""
    WASTED = auto()
    """The loops and overruns inside a step."""
    ORPHANS = auto()
    """The steps whose parents are missing, and which could therefore be inside any other."""

    __hash__ = object.__hash__


READY, ACCEPTED, PRODUCED, DONE, SEEN, WASTED, ORPHANS = Junction
_ENTRY = {INPUT: READY, OUTPUT: PRODUCED, AFTERWARDS: DONE, CONDUCT: DONE}

Node = Result | Suspects | tuple[Step, Junction] | tuple[Step, Check]
"""The last kind stands for all of one check's results at a step."""


class Dependencies:
    def __init__(self, run: Run, results: list[Result]) -> None:
        self._run = run
        self._at: dict[tuple[Step, Boundary], list[Result]] = {}
        self._of: dict[Check, dict[Step, dict[int | None, Result]]] = {}
        self._leads: dict[tuple[Step, Boundary, str | None], Result] = {}
        self._runs: dict[Check, dict[Step | None, list[Result]]] = {}
        self._items: dict[tuple[Check, Hashable], list[Result]] = {}
        for result in results:
            if result.item_key is not None:
                self._items.setdefault((result.check, result.item_key), []).append(result)
            self._at.setdefault((result.step, result.boundary), []).append(result)
            self._of.setdefault(result.check, {}).setdefault(result.step, {})[result.item] = result
        for same_item in self._items.values():
            same_item.sort(key=_moment)
        self._wasteful = CONDUCT in {boundary for _, boundary in self._at}
        self._answers = 0
        self._gaps: dict[Step, list[Node]] = {}
        for step, reason in run.gaps:
            self._gaps.setdefault(step, []).append(Result(TRACE_IS_WHOLE, step, INPUT, "unknown", reason))
        for result in sorted([r for r in results if r.outcome == "fail"], key=lambda r: r.check.depth):
            if result.check.contract and result.boundary is not APART and not result.check.graded:
                if not result.check.keyed:  # One bad item explains nothing about the others.
                    self._leads.setdefault((result.step, result.boundary, result.check.owner), result)
                self._leads.setdefault((result.step, result.boundary, None), result)

    def prerequisites(self, node: Node) -> Sequence[Node]:
        if isinstance(node, Result):
            return self._of_result(node)
        if isinstance(node, Suspects):
            return [(step, DONE) for step in node.steps]
        step, junction = node
        if junction is READY:
            return self._before(step)
        if junction is ACCEPTED:
            used = step.input if step.is_call else None
            return [(step, READY), *self._at.get((step, INPUT), ()), *self._sources(step, used)]
        if junction is PRODUCED:
            return self._inside(step)
        if junction is DONE:
            return self._done(step)
        if junction is SEEN:
            return self._seen(step)
        if junction is WASTED:
            inner = [*step.children, *self._adopted.get(step, ())] if self._wasteful else []
            return [node for other in inner for node in ((other, WASTED), *self._at.get((other, CONDUCT), ()))]
        if junction is ORPHANS:
            return [gap for orphan in self._run.tree.orphans for gap in self._gaps[orphan]]
        assert isinstance(junction, Check)
        return list(self._of[junction][step].values())

    def _of_result(self, result: Result) -> list[Node]:
        step, check = result.step, result.check
        items = {target: item for target in check.depends_on if (item := self._same_item(result, target))}
        nodes: list[Node] = [*items.values()]
        if result.boundary is not APART:
            nodes += [(step, _ENTRY[result.boundary]), *self._sources(step, list(result.read_inputs))]
            # An item that has a counterpart rests on that alone, and not on the rest of the batch.
            batches = {item.step for item in items.values()}
            nodes += [(read, DONE) for read in result.read_steps if read is not step and read not in batches]
            if (check.judges_answer or (check.graded and step.kind is MODEL)) and not items:
                nodes.append((step, SEEN))
            if check.graded and step.speaker:
                nodes.append((step.speaker, DONE))
        if result.suspects:
            nodes.append(result.suspects)
        if result.repeats:
            nodes.append(result.repeats)
        if result.doubt:
            nodes.append(Result(TRACE_IS_WHOLE, step, INPUT, "unknown", result.doubt))
        for target in check.depends_on:
            if result.item_key is None or not target.keyed:
                nodes += self._declared(result, target)
        if result.outcome == "fail":
            # One event is one finding: an owner's failures at a boundary merge, and a rule yields to a contract.
            lead = self._leads.get((step, result.boundary, check.owner if check.contract else None))
            if lead and lead is not result and lead.check is not check:
                nodes.append(lead)
        return nodes

    def _same_item(self, result: Result, target: Check) -> Result | None:
        """The target's latest result for the item with the same key."""
        candidates = self._items.get((target, result.item_key), [])
        stop = bisect_right(candidates, _moment(result) + MILLISECOND, key=_moment)
        for other in reversed(candidates[max(stop - MAX_CANDIDATES, 0) : stop]):
            if other.boundary <= result.boundary if other.step is result.step else self._is_earlier(other, result):
                return other
        return None

    def _sources(self, step: Step, used: object) -> list[Node]:
        return [(supplier, DONE) for supplier in self._run.origins.suppliers(step, used)] if used else []

    def _before(self, step: Step) -> list[Node]:
        nodes = list(self._gaps.get(step, ()))
        if step.parent:
            nodes.append((step.parent, ACCEPTED))
        if step.agent and step.agent is not step and not step.agent.encloses(step):
            nodes.append((step.agent, ACCEPTED))
        upstream = [*step.causes, step.fed_by, step.request and step.request.model]
        if step.kind is not SEND:
            upstream += [cause.executor for cause in step.causes if cause.kind is SEND]
        for other in upstream:
            if other and other is not step:
                nodes.append((other, ACCEPTED if other.encloses(step) else DONE))
        return nodes

    def _done(self, step: Step) -> list[Node]:
        checked = self._at.get((step, OUTPUT), ())
        if step.children and step.kind in (TOOL, MODEL, RETRIEVAL) and step.succeeded and self._is_plain_inside(step):
            # A request that failed inside a call matters to later steps only if it spoiled the call's result.
            return [(step, ACCEPTED), *[result for result in checked if result.outcome != "pass"]]
        return [(step, PRODUCED), *checked]

    def _is_plain_inside(self, step: Step) -> bool:
        inside = map(self._run.tree.top_down.__getitem__, range(step.enter + 1, step.leave + 1))
        return all(inner.kind is SPAN and not inner.validates and inner not in self._under_contract for inner in inside)

    @lazy
    def _under_contract(self) -> set[Step]:
        return {step for check, steps in self._of.items() if check.contract for step in steps}

    def _inside(self, step: Step) -> list[Node]:
        nodes: list[Node] = [(step, ACCEPTED)]
        inside = [inner for inner in (*step.children, *self._adopted.get(step, ())) if not inner.is_retry]
        nodes += [(inner, DONE) for inner in inside]
        if step.error is not None:
            nodes.append((step, WASTED))
        if self._run.tree.orphans and step.kind not in (TOOL, MODEL, RETRIEVAL, SEND, ROUTE):
            nodes.append((self._run.steps[0], ORPHANS))
        return nodes

    @lazy
    def _adopted(self) -> dict[Step, list[Step]]:
        """For each agent, the steps that are part of it but are not under its span."""
        adopted: dict[Step, list[Step]] = {}
        for step in (*self._run.calls_in_order(), *[step for step in self._run.all(HANDOFF) if step.spanless]):
            agent = step.agent
            if agent and agent is not step and (step.spanless or not agent.encloses(step)):
                adopted.setdefault(agent, []).append(step)
        return adopted

    @lazy
    def _calls(self) -> list[Step]:
        return [step for step in self._run.calls_in_order() if step.is_call]

    def _seen(self, answer: Step) -> list[Node]:
        calls = self._calls
        nodes: list[Node] = []
        self._answers += 1
        if self._answers > MAX_ANSWERS and len(calls) > MAX_ANSWERS:
            stop = bisect_right(calls, answer.order, key=position_of)
            calls = calls[max(stop - MAX_ANSWERS, 0) : stop]
            nodes.append(Result(TRACE_IS_WHOLE, answer, INPUT, "unknown", "too many answers failed to trace each one"))
        return nodes + [
            (call, DONE)
            for call in calls
            if call.executor is answer.executor
            and call is not answer
            and self._run.is_behind_answer(call, answer)
            and self._run.order.precedes(call, answer) is not False
        ]

    def _declared(self, result: Result, target: Check) -> list[Node]:
        """`depends_on`: the target at the same step or, failing that, at the nearest earlier one."""
        step = result.step
        ran = self._of.get(target, {})
        if here := ran.get(step):
            if APART > next(iter(here.values())).boundary > result.boundary:
                return []
            if target.for_each and target.for_each == result.check.for_each:
                return [here[result.item]] if result.item in here else []
            return [(step, target)]
        runs = self._runs_of(target)
        for candidates in (runs.get(step.agent, []), runs[None]):
            stop = bisect_right(candidates, _moment(result) + MILLISECOND, key=_moment)
            stop = stop if self._run.tree.one_clock else min(stop + MAX_CANDIDATES // 2, len(candidates))
            for other in reversed(candidates[max(stop - MAX_CANDIDATES, 0) : stop]):
                earlier = self._is_earlier(other, result)
                if earlier:
                    return [(other.step, target)]
                if earlier is None and other.outcome != "pass":
                    return [Result(target, other.step, INPUT, "unknown", "its order across processes is unresolved")]
        if self._run.gaps:
            return [Result(target, step, INPUT, "unknown", "it did not run, in a trace with gaps")]
        return []

    def _runs_of(self, check: Check) -> dict[Step | None, list[Result]]:
        """One result for each step at which a check ran, in time order: by agent invocation, and all under None."""
        if check not in self._runs:
            runs: dict[Step | None, list[Result]] = {None: []}
            worst = [min(at.values(), key=lambda r: r.outcome == "pass") for at in self._of.get(check, {}).values()]
            for result in sorted(worst, key=_moment):
                for key in {None, result.step.agent}:
                    runs.setdefault(key, []).append(result)
            self._runs[check] = runs
        return self._runs[check]

    def _is_earlier(self, first: Result, second: Result) -> bool | None:
        if first.step.encloses(second.step):
            return first.boundary is INPUT
        if second.step.encloses(first.step):
            return second.boundary is not INPUT
        return self._run.order.precedes(first.step, second.step)


def _moment(result: Result) -> int:
    step = result.step
    return step.skew + (step.span.start if result.boundary is INPUT and not step.spanless else step.span.end)
