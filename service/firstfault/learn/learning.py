"""From traces and the present text of a contract file to its next text, with what a reviewer should know."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from firstfault.config.settings import Settings
from firstfault.config.yamlfile import YamlFile
from firstfault.contracts.contract import Contract
from firstfault.contracts.loading import compile_contracts
from firstfault.contracts.workspace import Workspace
from firstfault.engine.analysis import Analyser, Edit
from firstfault.errors import InputError
from firstfault.investigation.baseline import Baseline
from firstfault.learn import writing
from firstfault.learn.editing import Text, keys_of
from firstfault.learn.merging import Change, Merger, add_document
from firstfault.learn.proposal import Estimate, Proposal, propose
from firstfault.learn.sampling import Sampler, Workflow, entry_of, why_left_out
from firstfault.learn.trial import outcomes
from firstfault.model.phrases import count
from firstfault.otlp.span import Trace
from firstfault.run.run import Run


class Outlier(NamedTuple):
    trace_id: str
    checks: list[str]


class Lesson(msgspec.Struct):
    """What was learned about one workflow."""

    proposal: Proposal
    document: int | None = None
    """Which of the file's, if there was anything to write."""
    changes: list[Change] = []
    outliers: list[Outlier] = []
    checked: int = 0
    support: dict[str, Counter[str]] = {}
    """For each check, in how many runs it had each outcome."""

    @property
    def estimate(self) -> Estimate | None:
        """Runs outside the sample are unseen too. Their faults count as alarms, but there may be many such runs."""
        proposal = self.proposal
        sampled = {one.trace_id for one in proposal.workflow.sample}
        excluded = sampled | proposal.workflow.faulty.keys()
        unseen = Estimate(sum(one.trace_id not in excluded for one in self.outliers), self.checked - len(excluded))
        estimates = [one for one in (proposal.estimate, unseen) if one and one.runs > 0 and proposal.checks]
        return min(estimates, key=lambda one: one.at_most, default=None)


class Learned(NamedTuple):
    text: str
    lessons: list[Lesson]
    baseline: Baseline


def learn(
    traces: Callable[[], Iterable[Trace]],
    path: Path,
    present: str,
    settings: Settings,
    watch: Callable[[list[Workflow]], Iterable[Workflow]] = iter,
) -> Learned:
    """`traces` is called a second time to count the support of checks in the runs that were not sampled."""
    text = Text(path, present)
    existing = _contracts(path, present)
    analyser, sampler = Analyser((), settings), Sampler()
    declared = partial(Run.declare, files=[contract.tools for contract in existing])
    for trace in traces():
        sampler.add(analyser.analyse(trace, declared))
    lessons = [Lesson(propose(workflow)) for workflow in watch(sampler.workflows())]
    _require_something(lessons)
    _place(text, existing, lessons)
    draft = text.edited()
    contracts = _contracts(path, draft)
    sampled = [(one.trace_id, one.run) for lesson in lessons for one in lesson.proposal.workflow.sample]
    _count(lessons, contracts, sampled if sampler.is_whole else _runs(analyser, traces(), declared))
    healthy = [run for lesson in lessons for run in _healthy(lesson)]
    return Learned(_with_support(Text(path, draft), lessons), lessons, Baseline.of(healthy))


def _contracts(path: Path, text: str) -> list[Contract]:
    file = YamlFile(path, text.encode())
    return compile_contracts(file) if any(document.data is not None for document in file.documents()) else []


def _require_something(lessons: list[Lesson]) -> None:
    if not lessons:
        raise InputError("found no agent run to learn from; `firstfault doctor` says what these traces hold")
    if not any(lesson.proposal.checks or lesson.proposal.allowed for lesson in lessons):
        workflows = [lesson.proposal.workflow for lesson in lessons]
        left_out = sum([workflow.left_out for workflow in workflows], Counter[str]())
        left_out["with a fault"] = sum(len(workflow.faulty) for workflow in workflows)
        reasons = ", ".join([f"{runs:,} {reason}" for reason, runs in left_out.items() if runs])
        runs = count(sum(workflow.runs for workflow in workflows), "run")
        advice = "switch content capture on" if left_out["without content"] else "it takes more healthy runs"
        raise InputError(f"nothing can be learned from {runs}{f' ({reasons})' if reasons else ''}; {advice}")


def _place(text: Text, existing: list[Contract], lessons: list[Lesson]) -> None:
    """Each workflow goes into the document that already covers it, or into a new one."""
    names = {contract.workflow for contract in existing}
    taken: set[int] = set()
    documents = len(existing)
    for lesson in lessons:
        proposal = lesson.proposal
        covering = [number for number, one in enumerate(existing) if number not in taken and _covers(one, proposal)]
        covering.sort(
            key=lambda number: (
                "learned" not in text.documents[number].data,
                existing[number].workflow != proposal.name,
            )
        )
        if covering:
            lesson.document = covering[0]
            taken.add(covering[0])
            lesson.changes = Merger(text, text.documents[covering[0]], proposal).merge()
        elif proposal.checks or (proposal.allowed and proposal.match):
            numbered = [f"{proposal.name}-{number}" for number in range(2, len(names) + 2)]
            name = next(one for one in (proposal.name, *numbered) if one not in names)
            names.add(name)
            start = ["", "---"] if documents else writing.HEADER.splitlines()
            lesson.changes = add_document(text, proposal, name, start)
            lesson.document, documents = documents, documents + 1


def _covers(contract: Contract, proposal: Proposal) -> bool:
    runs = [run for _, run in proposal.runs]
    return 2 * sum(contract.applies(Workspace(run)) for run in runs) > len(runs)


def _runs(analyser: Analyser, traces: Iterable[Trace], edit: Edit) -> Iterable[tuple[str, Run]]:
    for trace in traces:
        run = analyser.read(trace, edit)
        if run and run.has_agent_step and not why_left_out(run):
            yield trace.trace_id, run


def _count(lessons: list[Lesson], contracts: list[Contract], runs: Iterable[tuple[str, Run]]) -> None:
    by_entry = {entry: lesson for lesson in lessons for entry in lesson.proposal.workflow.entries}
    for trace_id, run in runs:
        if (lesson := by_entry.get(entry_of(run))) is None:
            continue
        lesson.checked += 1
        found = {} if lesson.document is None else outcomes(contracts[lesson.document], run)
        for name, outcome in found.items():
            lesson.support.setdefault(name, Counter())[outcome] += 1
        breaches = lesson.proposal.workflow.faulty.get(trace_id, frozenset()) - lesson.proposal.allowed.keys()
        if broken := [
            *[name for name, outcome in found.items() if outcome == "fail"],
            *sorted({one.rule for one in breaches}),
        ]:
            lesson.outliers.append(Outlier(trace_id, broken))


def _healthy(lesson: Lesson) -> list[Run]:
    broken = {outlier.trace_id for outlier in lesson.outliers}
    return [one.run for one in lesson.proposal.workflow.sample if one.trace_id not in broken]


def _with_support(text: Text, lessons: list[Lesson]) -> str:
    for lesson in lessons:
        if lesson.document is None or not (document := text.documents[lesson.document]).data.get("checks"):
            continue
        for entry, node in zip(document.data["checks"], keys_of(document.tree())["checks"][1].value, strict=True):
            # A check that none of these runs came to keeps the support that it had.
            if tally := lesson.support.get(entry["id"]):
                for number in range(text.comment_above(node.start_mark.line), node.start_mark.line):
                    line = writing.SUPPORT.sub(writing.support(tally["pass"], tally.total()), text.lines[number])
                    text.replace(number, number + 1, [line])
    return text.edited()
