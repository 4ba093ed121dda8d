"""Read one issue, one run, the use of the checks, and what the checks miss."""

import re
from typing import Any

import msgspec
from sqlalchemy import Connection, literal, select

from firstfault.errors import InputError, NotFoundError
from firstfault.issues.contrast import Cohort, contrast
from firstfault.issues.entries import Example, decode_example
from firstfault.issues.identity import storable
from firstfault.issues.rows import ALL, DISLIKED, LIKED, NONE, Tally, unpack
from firstfault.issues.store import counts
from firstfault.issues.store.listing import ISSUES, described, find
from firstfault.issues.store.tables import events, examples, hits, issues, releases, runs, workflows
from firstfault.issues.times import as_datetime
from firstfault.issues.views import (
    CheckUse,
    Event,
    IssueDetail,
    Missed,
    Opinions,
    RunDetail,
    RunSummary,
    WorkflowChecks,
)
from firstfault.model.report import Finding

MAX_EVENTS = 50
MAX_RUNS = 20
MAX_WORKFLOWS = 50
_OUTCOME_FIELDS = {"pass": "passed", "fail": "failed"}


def issue_detail(connection: Connection, prefix: str, now: int, *, show_values: bool) -> IssueDetail:
    """Raises InputError if the prefix names no one issue."""
    row = find(connection, prefix)
    (issue,) = described(connection, [row], now)
    example = _example(connection, examples.c.issue == row.number, show_values=show_values)
    findings = [one for one in example.report.findings if _is_of(row, one)] if example else []
    healthy = counts.cohort(connection, Tally.HEALTHY_BY_TRAIT, row.workflow)
    ours = counts.opinions(connection, Tally.HITS_BY_OPINION, row.number)
    every = counts.opinions(connection, Tally.RUNS_BY_OPINION, row.workflow)
    history = select(events).where(events.c.issue == row.number).order_by(events.c.number.desc()).limit(MAX_EVENTS)
    return IssueDetail(
        **msgspec.structs.asdict(issue),
        evidence=findings[0].evidence if findings else "",
        next_step=findings[0].next_step if findings else "",
        contrast=contrast(counts.cohort(connection, Tally.HITS_BY_TRAIT, row.number), healthy, row.step),
        healthy_runs=healthy.runs,
        feedback=ours,
        feedback_of_other_runs=Opinions(
            every.runs - ours.runs, every.liked - ours.liked, every.disliked - ours.disliked
        ),
        history=[Event(one.kind, as_datetime(one.time), one.note) for one in connection.execute(history)],
    )


def _is_of(issue: Any, finding: Finding) -> bool:
    return (storable(finding.check), storable(finding.mismatch)) == (issue.check_id, issue.mismatch)


def _example(connection: Connection, *conditions: Any, show_values: bool) -> Example | None:
    latest = select(examples.c.body).where(*conditions).order_by(examples.c.started.desc()).limit(1)
    if (body := connection.execute(latest).scalar()) is None:
        return None
    example = decode_example(body)
    return example if show_values else Example(example.report.without_values(), example.steps)


def _latest_runs(connection: Connection, table: Any, *conditions: Any) -> list[RunSummary]:
    release = select(releases.c.name).where(releases.c.number == table.c.release).scalar_subquery()
    query = select(table.c.trace, table.c.started, release).where(*conditions).order_by(table.c.started.desc())
    found = connection.execute(query.limit(MAX_RUNS))
    return [RunSummary(trace.hex(), as_datetime(started), name or None) for trace, started, name in found]


def runs_of(connection: Connection, issue: IssueDetail) -> list[RunSummary]:
    """Returns the issue's examples, and then its latest other runs."""
    own = hits.c.issue == select(issues.c.number).where(issues.c.id == issue.id).scalar_subquery()
    shown = _latest_runs(connection, runs, runs.c.trace.in_(list(map(bytes.fromhex, issue.examples))))
    return shown + [run for run in _latest_runs(connection, hits, own) if run.trace_id not in issue.examples]


def run_detail(connection: Connection, prefix: str, now: int, *, show_values: bool) -> RunDetail:
    """Raises InputError if the prefix names no one run."""
    if not re.fullmatch("[0-9a-f]{4,32}", prefix := prefix.strip().lower()):
        raise InputError("a run is named by its trace id, or by at least the first 4 of its 32 hex digits")
    within = runs.c.trace.between(bytes.fromhex(prefix.ljust(32, "0")), bytes.fromhex(prefix.ljust(32, "f")))
    if len(found := connection.execute(select(runs).where(within).limit(2)).all()) != 1:
        raise NotFoundError(f"{'several stored runs have' if found else 'no stored run has'} a trace id like {prefix}")
    row, numbers = found[0], unpack(found[0].issues)
    workflow = connection.execute(select(workflows).where(workflows.c.number == row.workflow)).one()
    return RunDetail(
        row.trace.hex(),
        as_datetime(row.started),
        connection.execute(select(releases.c.name).where(releases.c.number == row.release)).scalar() or None,
        workflow.service,
        workflow.name,
        row.verdict,
        row.spans,
        {LIKED: "liked", DISLIKED: "disliked"}.get(row.opinion),
        sorted(counts.term_names(connection, unpack(row.traits)).values()),
        described(connection, connection.execute(ISSUES.where(issues.c.number.in_(numbers))).all(), now),
        _example(connection, examples.c.issue.in_(numbers), examples.c.trace == row.trace, show_values=show_values),
    )


def _largest_workflows(connection: Connection, kind: Tally, only: int | None = None) -> list[tuple[Any, int]]:
    found = connection.execute(select(workflows).order_by(workflows.c.number)).all()
    sizes = counts.by_term(connection, kind, [one.number for one in found], only)
    sized = [(one, sum(sizes[one.number].values())) for one in found if sizes[one.number]]
    return sorted(sized, key=lambda pair: -pair[1])[:MAX_WORKFLOWS]


def check_uses(connection: Connection) -> list[WorkflowChecks]:
    return [
        WorkflowChecks(workflow.service, workflow.name, size, _checks_of(connection, workflow.number))
        for workflow, size in _largest_workflows(connection, Tally.RUNS_BY_OPINION)
    ]


def _checks_of(connection: Connection, workflow: int) -> list[CheckUse]:
    uses: dict[tuple[str, str], CheckUse] = {}
    for (facet, name), number in counts.cohort(connection, Tally.RUNS_BY_OUTCOME, workflow).having.items():
        kind, outcome = facet.split()
        check = name.rpartition("/")[2]  # A finding has the bare id, even if several files use it.
        use, field = uses.setdefault((check, kind), CheckUse(check, kind)), _OUTCOME_FIELDS.get(outcome, outcome)
        setattr(use, field, getattr(use, field) + number)
    found = connection.execute(select(issues).where(issues.c.workflow == workflow)).all()
    sizes = counts.by_term(connection, Tally.HITS_BY_TRAIT, [issue.number for issue in found], ALL)
    for issue in found:
        if live := uses.get((issue.check_id, "contract")) or uses.get((issue.check_id, "rule")):
            live.first_faults += (size := sizes[issue.number].get(ALL, 0))
            live.muted += size if issue.state == "muted" else 0
    return sorted(uses.values(), key=lambda use: (-use.failed, -use.decided, use.check))


def missed(connection: Connection) -> list[Missed]:
    found = []
    # SQLite uses a partial index only if the query spells out its condition.
    disliked = runs.c.opinion == literal(DISLIKED, literal_execute=True)
    for workflow, size in _largest_workflows(connection, Tally.MISSED_BY_TRAIT, ALL):
        ours = counts.cohort(connection, Tally.MISSED_BY_TRAIT, workflow.number)
        healthy = counts.cohort(connection, Tally.HEALTHY_BY_TRAIT, workflow.number)
        rest = Cohort(healthy.runs - size, {term: n - ours.having.get(term, 0) for term, n in healthy.having.items()})
        every = counts.opinions(connection, Tally.RUNS_BY_OPINION, workflow.number)
        latest = _latest_runs(connection, runs, disliked, runs.c.workflow == workflow.number, runs.c.issues == NONE)
        found.append(
            Missed(workflow.service, workflow.name, size, every.disliked, rest.runs, contrast(ours, rest), latest)
        )
    return found
