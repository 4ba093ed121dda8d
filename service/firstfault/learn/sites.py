"""Sort the steps of many runs by site: one tool, handoff, route or agent. Each step there is a case."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from firstfault.learn.layout import Layout, Sort
from firstfault.learn.payload import REQUEST, Payload, Place
from firstfault.run.origins import Origin
from firstfault.run.run import Run
from firstfault.run.step import AGENT, HANDOFF, ROUTE, TOOL, Delivery, Kind, Step
from firstfault.run.surroundings import received
from firstfault.run.vantage import Budget, Vantage
from firstfault.values import numbers
from firstfault.values.content import NOT_RECORDED, Missing
from firstfault.values.english.fields import is_approval, is_plumbing, is_status, is_verdict
from firstfault.values.english.tools import Effect, guards, hands_over
from firstfault.values.paths import Keys

MAX_CASES = 120
"""Of one site, to propose from. Candidates are then tried on all."""
MAX_CASES_OF_A_RUN = 6
MAX_EARLIER = 24
_ATTRIBUTE = re.compile(r"(?:[^\d@]|\d{1,3}(?!\d))+")
"""A key with an address or a long number in it is data."""
_DAY_STAMP = re.compile(r"20\d\d(?:0[1-9]|1[0-2])[0-3]\d")
"""As 20270102. It looks like a new id."""
_NOTHING = Layout([])


class Case:
    def __init__(self, site: "Site", number: int, run: Run, step: Step) -> None:
        self.site, self.number, self.run, self.step = site, number, run, step
        self.peers: list[Case] = []
        """The run's successful tool calls, those of earlier turns first."""
        self._found: dict[Any, frozenset[Place]] = {}

    @cached_property
    def made(self) -> Payload:
        """What the model composed: a call's arguments, or an agent's output."""
        return Payload(self.site.made_at(self.step), self.site.made)

    @cached_property
    def result(self) -> Payload:
        return Payload(self.step.output if self.site.kind is TOOL else NOT_RECORDED, self.site.result)

    @cached_property
    def received(self) -> Payload:
        return Payload(self.site.received_at(self.step), self.site.received)

    @cached_property
    def context(self) -> Payload:
        around = {key: value for key, value in self.run.origins.context(self.step).items() if _ATTRIBUTE.fullmatch(key)}
        return Payload(around, Layout.flat(around))

    @cached_property
    def request(self) -> str:
        request = self.run.request(self.step)
        return "" if isinstance(request, Missing) else request

    @cached_property
    def earlier(self) -> list["Case"]:
        step, precedes = self.step, self.run.order.precedes
        inside = [peer for peer in self.peers if peer.step.agent is step and not peer.step.recalled]
        return [peer for peer in self.peers if peer in inside or precedes(peer.step, step)][-MAX_EARLIER:]

    @cached_property
    def later(self) -> list["Case"]:
        return [peer for peer in self.peers if self.run.order.precedes(self.step, peer.step)][:MAX_EARLIER]

    @property
    def repeated(self) -> bool:
        return next(peer for peer in (*self.peers, self) if peer.site is self.site) is not self

    def offers(self) -> Iterator[tuple[Place, Payload]]:
        """The data that the step could draw on, each with the start of its sources."""
        yield Place("received"), self.received
        yield Place("context"), self.context
        for call in self.earlier:
            yield Place("calls", ("output",), call.site.name), call.result
            yield Place("calls", ("input",), call.site.name), call.made

    def places(self, value: Any) -> frozenset[Place]:
        """Where the value could have come from."""
        key = (type(value), value)
        if (found := self._found.get(key)) is None:
            found = self._found[key] = frozenset([*self._in_calls(value), *self._outside_calls(value)])
        return found

    def _in_calls(self, value: Any) -> Iterator[Place]:
        for place in self.run.origins.places_in_calls(value, self._vantage):
            if call := self._earlier_by_step.get(place.step):
                side, payload = ("input", call.made) if place.origin is Origin.ARGUMENT else ("output", call.result)
                if (keys := payload.layout.path_to(place.keys)) is not None:
                    yield Place("calls", (side, *keys), call.site.name)
        if (amount := numbers.number(value)) is not None:
            yield from self._sizes_and_sums.get(amount, ())

    def _outside_calls(self, value: Any) -> Iterator[Place]:
        yield from places_in(self.received, Place("received"), value)
        yield from places_in(self.context, Place("context"), value)
        if self.run.user_words.has(value, self.step):
            yield REQUEST

    @cached_property
    def _sizes_and_sums(self) -> dict[float, list[Place]]:
        places: dict[float, list[Place]] = {}
        for start, payload in self.offers():
            for amount, found in payload.sizes_and_sums.items():
                places.setdefault(amount, []).extend(_placed(start, found))
        return places

    @cached_property
    def _earlier_by_step(self) -> dict[Step, "Case"]:
        return {call.step: call for call in self.earlier}

    @property
    def _vantage(self) -> Vantage:
        return Vantage(self.run, self.step, self.site.kind is not AGENT, Budget.of(self.run))

    def mints(self, value: Any) -> bool:
        """Whether an id in the result is one that the run had not seen."""
        return not self.made.find(value) and not self.places(value)

    def held(self, place: Place) -> list[Any]:
        """The plain values at a place."""
        own = {self.site.side: self.made} | ({"output": self.result} if self.site.kind is TOOL else {})
        if place.root in own:
            return own[place.root][place.keys]
        start = Place(place.root, place.keys[:1] if place.tool else (), place.tool)
        return [value for payload in self._by_start.get(start, ()) for value in payload[place.keys[len(start.keys) :]]]

    @cached_property
    def _by_start(self) -> dict[Place, list[Payload]]:
        payloads: dict[Place, list[Payload]] = {}
        for start, payload in self.offers():
            payloads.setdefault(start, []).append(payload)
        return payloads


def places_in(payload: Payload, start: Place, value: Any) -> list[Place]:
    return _placed(start, payload.find(value))


def _placed(start: Place, found: set[tuple[Keys, str]]) -> list[Place]:
    return [Place(start.root, (*start.keys, *keys), start.tool, function) for keys, function in found]


class Site:
    def __init__(self, kind: Kind, name: str, sender: str = "") -> None:
        self.kind, self.name, self.sender = kind, name, sender
        self.all_cases: list[Case] = []
        self.side = "output" if kind is AGENT else "input"
        """Of what the model composed."""

    @property
    def at(self) -> dict[str, Any]:
        return {str(self.kind): {"from": self.sender, "to": self.name} if self.sender else self.name}

    @property
    def label(self) -> str:
        return f"the {self.kind} to {self.name}" if self.sender else self.name

    @property
    def slug(self) -> str:
        name = (
            f"{self.sender}-to-{self.name}"
            if self.sender
            else f"{self.name}-agent"
            if self.kind is AGENT
            else self.name
        )
        return slug(name)

    @cached_property
    def cases(self) -> list[Case]:
        """An even spread of the steps of these traces, with no long run outweighing the others."""
        taken: dict[int, list[Case]] = {}
        for case in self.all_cases:
            if not case.step.recalled and len(of_run := taken.setdefault(case.number, [])) < MAX_CASES_OF_A_RUN:
                of_run.append(case)
        runs = list(taken.values())
        stride = -(-sum(map(len, runs)) // MAX_CASES) or 1
        return [case for of_run in runs[::stride] for case in of_run]

    @cached_property
    def delegates(self) -> bool:
        """Whether the step passes work to another agent."""
        return self.kind is HANDOFF or (
            self.kind is TOOL and (hands_over(self.name) or any(case.step.targets for case in self.cases))
        )

    @cached_property
    def effect(self) -> Effect | None:
        """What most of the tool's calls are declared, recorded or named as."""
        return Counter([case.step.role.effect for case in self._examples]).most_common(1)[0][0]

    @cached_property
    def acts(self) -> bool:
        """Where the name does not say, a call has done something if it returns a new id, a status or only words."""
        if self.kind is not TOOL or self.delegates:
            return False
        if self.effect:
            return self.effect == "write"
        for field in self.result.fields():
            if not field.in_list and not is_plumbing(field.name) and not _DAY_STAMP.fullmatch(str(field.scalars[0])):
                ids = [(case, one) for case in self.cases for one in case.result[field.keys] if field.sort is Sort.ID]
                if not field.keys or is_status(field.name) or 2 * sum(case.mints(one) for case, one in ids) > len(ids):
                    return True
        return False

    @cached_property
    def guards(self) -> bool:
        """Whether the tool exists to be called before something else. Its name says so, or it returns a verdict."""
        statuses = [field for field in self.result.fields() if not field.in_list and is_status(field.name)]
        return guards(self.name) or any(is_verdict(one.name) or any(map(is_approval, one.scalars)) for one in statuses)

    def made_at(self, step: Step) -> Any:
        return step.output if self.kind is AGENT else step.input

    def received_at(self, step: Step) -> Any:
        """Only data counts. A text that an outermost agent received is the request."""
        value = NOT_RECORDED if step.recalled else received(step)
        agent = step.agent
        return (
            value
            if type(value) is not str or (agent and (agent.delegated or agent.executor or agent.causes))
            else NOT_RECORDED
        )

    @cached_property
    def made(self) -> Layout:
        return Layout([self.made_at(case.step) for case in self._examples])

    @cached_property
    def result(self) -> Layout:
        return Layout([case.step.output for case in self._examples]) if self.kind is TOOL else _NOTHING

    @cached_property
    def received(self) -> Layout:
        return Layout([self.received_at(case.step) for case in self.cases])

    @property
    def _examples(self) -> list[Case]:
        return self.cases or self.all_cases[:MAX_CASES]

    def own(self, keys: Keys) -> Place:
        return Place(self.side, keys)


def slug(name: str) -> str:
    return "-".join(re.findall(r"[A-Z]?[a-z\d]+|[A-Z\d]+(?![a-z])|[^\W\dA-Za-z_]+", name)).lower()[:80] or "step"


class Sites:
    """Those of one workflow."""

    def __init__(self, runs: Sequence[tuple[int, Run]]) -> None:
        self.runs = runs
        self.memo: dict[Any, Any] = {}
        """What several kinds of invariant need."""
        self._sites: dict[tuple[Kind, str, str], Site] = {}
        for number, run in runs:
            calls = [
                self._add(number, run, step, step.name)
                for step in (*run.history.calls, *run.all(TOOL))
                if step.succeeded
            ]
            others = [self._add(number, run, step, step.name) for step in run.all(AGENT) if step.succeeded]
            for step in (*run.all(HANDOFF), *run.all(ROUTE)):
                if step.sender and step.succeeded and (step.kind is HANDOFF or step.delivery is Delivery.DELIVERED):
                    others += [self._add(number, run, step, target, step.sender) for target in step.targets]
            for case in (*calls, *others):
                case.peers = calls

    def _add(self, number: int, run: Run, step: Step, name: str, sender: str = "") -> Case:
        if (site := self._sites.get((step.kind, name, sender))) is None:
            site = self._sites[step.kind, name, sender] = Site(step.kind, name, sender)
        site.all_cases.append(case := Case(site, number, run, step))
        return case

    def of(self, *kinds: Kind) -> list[Site]:
        """In the order in which runs usually reach them."""
        chosen = [site for site in self._sites.values() if site.kind in kinds and site.cases and site.name]
        return sorted(chosen, key=lambda site: sum(case.step.order for case in site.cases) / len(site.cases))

    def tool(self, name: str) -> Site:
        return self._sites[TOOL, name, ""]

    def layout(self, site: Site, place: Place) -> Layout | None:
        """Of what stands at one of a site's sources."""
        if place.root == "calls":
            other = self.tool(place.tool)
            return (other.result if place.keys[0] == "output" else other.made).at(place.keys[1:])
        if place.root == "context":
            return Layout([value for case in site.cases for value in case.context[place.keys]], place.keys)
        roots = {"output": site.result, "received": site.received, site.side: site.made}
        return roots[place.root].at(place.keys) if place.root in roots else None
