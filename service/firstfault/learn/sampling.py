"""Sort runs into workflows, and keep a bounded sample of each in which rare tools are as well known as common ones."""

import heapq
from collections import Counter
from hashlib import blake2b
from typing import NamedTuple

import networkx

from firstfault.engine.analysis import Analysis
from firstfault.localise.findings import stands
from firstfault.run.run import Run
from firstfault.run.step import AGENT, EXECUTOR, MODEL, RETRIEVAL, TOOL, Step
from firstfault.values.content import Missing

RUNS_FOR_EACH_TOOL = 120
MAX_SAMPLED_SPANS = 20_000
MAX_STRATA = 5000
_KEEP_ON_SHRINKING = 0.8
_SELECTED_BY_KIND = (TOOL, MODEL, RETRIEVAL, AGENT, EXECUTOR)


class Breach(NamedTuple):
    """A built-in rule's finding, and the selector of its step."""

    rule: str
    key: str
    name: str


class Sampled(NamedTuple):
    rank: bytes
    """A hash of the trace id. The sample is the highest, so it does not depend on the order of the input."""
    trace_id: str
    run: Run
    breaches: frozenset[Breach]


class Workflow:
    """The runs that begin with one agent, or with agents that turn up in each other's runs."""

    def __init__(self) -> None:
        self.entries: Counter[tuple[str, str]] = Counter()
        """The selectors of the steps with which its runs begin."""
        self.left_out: Counter[str] = Counter()
        self.faulty: dict[str, frozenset[Breach]] = {}
        """By trace id, the runs in which a built-in rule found something."""
        self.steps: Counter[tuple[str, str]] = Counter()
        """In how many runs each tool or agent appears."""
        self.sample: list[Sampled] = []

    @property
    def runs(self) -> int:
        return self.entries.total()


def entry_of(run: Run) -> tuple[str, str]:
    first = next((step for step in run.tree.top_down if step.kind is AGENT and step.name), None)
    return ("agent", first.name) if first else ("service", str(run.root.span.source.resource.get("service.name") or ""))


def why_left_out(run: Run) -> str | None:
    if run.gaps:
        return "with spans missing"
    if run.cancelled:
        return "cancelled"
    calls = [step for step in (*run.all(TOOL), *run.all(MODEL)) if step.error is None]
    recorded = any(
        type(step.output) is not Missing or (step.kind is TOOL and type(step.input) is not Missing) for step in calls
    )
    return "without content" if calls and not recorded else None


def _selector(step: Step) -> tuple[str, str]:
    return (str(step.kind), step.name) if step.kind in _SELECTED_BY_KIND and step.name else ("span", step.span.name)


class Sampler:
    def __init__(self) -> None:
        self._parts: dict[tuple[str, str], Workflow] = {}
        self._kin: networkx.Graph[tuple[str, str]] = networkx.Graph()
        self._strata: dict[tuple[tuple[str, str], str], list[Sampled]] = {}
        self._size = RUNS_FOR_EACH_TOOL
        self._spans_added = 0
        self.is_whole = True
        """Whether the sample still has every run."""

    def add(self, analysis: Analysis) -> None:
        if (run := analysis.run) is None or not run.has_agent_step:
            return
        entry = entry_of(run)
        part = self._parts.setdefault(entry, Workflow())
        part.entries[entry] += 1
        self._kin.add_edges_from(
            [(entry, entry), *[(entry, ("agent", agent.name)) for agent in run.all(AGENT) if agent.name]]
        )
        if reason := why_left_out(run):
            part.left_out[reason] += 1
            return
        standing = {finding.span_id for finding in analysis.report.findings if finding.stands}
        breaches = frozenset(
            [
                Breach(one.check.id, *_selector(one.step))
                for one in analysis.failures
                if stands(one) and one.step.span.span_id in standing
            ]
        )
        part.faulty |= {analysis.report.trace_id: breaches} if breaches else {}
        part.steps.update({_selector(step) for kind in _SELECTED_BY_KIND for step in run.all(kind)})
        trace_id = analysis.report.trace_id
        self._keep(entry, Sampled(blake2b(trace_id.encode(), digest_size=16).digest(), trace_id, run, breaches))

    def _keep(self, entry: tuple[str, str], sampled: Sampled) -> None:
        for tool in {"", *[step.name for step in sampled.run.all(TOOL)]}:
            if (entry, tool) not in self._strata and len(self._strata) >= MAX_STRATA:
                self.is_whole = False
                continue
            stratum = self._strata.setdefault((entry, tool), [])
            heapq.heappush(stratum, sampled)
            self._trim(stratum)
        self._spans_added += len(sampled.run.steps)
        if self._spans_added > MAX_SAMPLED_SPANS // 4:
            self._spans_added = 0
            while self._size > 1 and self._spans() > MAX_SAMPLED_SPANS:
                self._size = int(self._size * _KEEP_ON_SHRINKING)
                for stratum in self._strata.values():
                    self._trim(stratum)

    def _trim(self, stratum: list[Sampled]) -> None:
        while len(stratum) > self._size:
            heapq.heappop(stratum)
            self.is_whole = False

    def _spans(self) -> int:
        return sum({one.rank: len(one.run.steps) for stratum in self._strata.values() for one in stratum}.values())

    def workflows(self) -> list[Workflow]:
        """The one with the most runs first."""
        found = []
        for kin in networkx.connected_components(self._kin):
            whole = Workflow()
            for part in [self._parts[entry] for entry in sorted(kin) if entry in self._parts]:
                whole.entries += part.entries
                whole.left_out += part.left_out
                whole.faulty |= part.faulty
                whole.steps += part.steps
            sampled = {one.rank: one for (entry, _), ones in self._strata.items() if entry in kin for one in ones}
            whole.sample = [sampled[rank] for rank in sorted(sampled)]
            found.append(whole)
        return sorted(found, key=lambda workflow: (-workflow.runs, min(workflow.entries)))
