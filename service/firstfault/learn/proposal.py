"""What one workflow's runs call for: its checks with their dependencies, its allowances, and how far to trust them."""

from math import sqrt
from typing import Any, NamedTuple

import msgspec

from firstfault.learn.allowances import allowances
from firstfault.learn.candidate import Candidate, Doubt, combined
from firstfault.learn.mining import MAX_FAULTY, Runs, mine
from firstfault.learn.sampling import Breach, Workflow
from firstfault.learn.sites import Sites, slug
from firstfault.learn.trial import Tally, Trials, compiled
from firstfault.run.step import AGENT, HANDOFF, ROUTE, TOOL
from firstfault.values.english.tools import Effect, calculates

ENOUGH_RUNS = 20
FOLDS = 5
RUNS_FOR_ONE_FOLD = 200
_Z = 1.645
"""For a one-sided bound at 95%."""
_BASICS = ("-result-shape", "-is-complete", "-arguments-sourced", "-output-sourced", "-is-grounded")
"""If one of these fails, what else fails at that boundary is a symptom."""


class Estimate(NamedTuple):
    alarms: int
    runs: int
    """Each was checked with what had been learned without it."""

    @property
    def at_most(self) -> float:
        """The upper end of Wilson's interval."""
        share, spread = self.alarms / self.runs, _Z**2 / self.runs
        return (share + spread / 2 + sqrt(share * (1 - share) * spread + spread**2 / 4)) / (1 + spread)


class Proposal(msgspec.Struct, kw_only=True):
    workflow: Workflow
    name: str
    match: dict[str, Any] | None
    runs: Runs
    """Those of the sample in which no built-in rule found a fault."""
    trials: Trials
    checks: list[Candidate]
    allowed: dict[Breach, int]
    effects: dict[str, Effect]
    """Of the tools whose role is guessed or recorded, and not declared already."""
    estimate: Estimate | None

    def contradicts(self, entry: dict[str, Any]) -> bool:
        """Whether more runs break a check than can be faulty."""
        return _is_contradicted(self._record(entry))

    def is_broken(self, entry: dict[str, Any]) -> bool:
        return bool(self._record(entry).broke)

    def _record(self, entry: dict[str, Any]) -> Tally:
        body = {key: value for key, value in entry.items() if key not in ("id", "at", "depends_on")}
        return self.trials.records([Candidate(id="", about="", at=entry["at"], body=body, doubt=Doubt.RUN)])[0]


def propose(workflow: Workflow) -> Proposal:
    allowed = allowances(workflow)
    runs = [(number, one.run) for number, one in enumerate(workflow.sample) if one.breaches <= allowed.keys()]
    dirty, trials = len(runs) < len(workflow.sample), Trials(runs)
    tried = mine(runs, trials, dirty=dirty) if runs else []
    checks = combined(candidate for candidate, _ in tried)
    # Put together, fields can break a check that none broke alone.
    checks = [
        check for check, record in zip(checks, trials.records(checks), strict=True) if not _is_contradicted(record)
    ]
    broken = {number for _, record in tried for number in record.broke}
    sites = Sites(runs)
    agents = sorted(name for kind, name in workflow.entries if kind == "agent")
    return Proposal(
        workflow=workflow,
        name=slug(workflow.entries.most_common(1)[0][0][1] or "agent"),
        match={"agent": agents[0] if len(agents) == 1 else agents} if agents else None,
        runs=runs,
        trials=trials,
        checks=_in_reading_order(checks, sites),
        effects=_effects(sites),
        allowed=allowed,
        estimate=_cross_validate(runs, trials, broken, dirty=dirty) if checks else None,
    )


def _effects(sites: Sites) -> dict[str, Effect]:
    """A tool that calculates is left out. Declared as a read, its own failures would be taken for data."""
    listed = [site for site in sites.of(TOOL) if not site.delegates and not calculates(site.name)]
    undeclared = [site for site in listed if not site.cases[0].step.declaration.effect and "*" not in site.name]
    return {site.name: "write" if site.acts else "read" for site in undeclared if site.acts or site.effect}


def _is_contradicted(record: Tally) -> bool:
    return len(record.broke) > 1 + MAX_FAULTY * (len(record.held) + len(record.broke))


def _cross_validate(runs: Runs, trials: Trials, broken: set[int], *, dirty: bool) -> Estimate | None:
    alarms = judged = 0
    for fold in range(1 if len(runs) >= RUNS_FOR_ONE_FOLD else FOLDS):
        hidden = {number for number, _ in runs[fold::FOLDS]}
        if rest := [pair for pair in runs if pair[0] not in hidden]:
            alarming = {number for _, record in mine(rest, trials, dirty=dirty) for number in record.broke}
            alarms += len((alarming & hidden) - broken)
            judged += len(hidden - broken)
    return Estimate(alarms, judged) if judged else None


def _in_reading_order(checks: list[Candidate], sites: Sites) -> list[Candidate]:
    """Step by step, the arguments before the result. Each check is tied to the basic one at its boundary."""
    if not checks:
        return []
    boundaries = {clause.check.id: clause.boundary for clause in compiled([check.entry for check in checks]).clauses}
    place = {check: (str(check.at), boundaries[check.id]) for check in checks}
    basics = {place[check]: check.id for check in reversed(checks) if check.id.endswith(_BASICS)}
    for check in checks:
        if (basic := basics.get(place[check], check.id)) != check.id and "schema" not in check.body:
            check.body = check.body | {"depends_on": basic}
    order = {
        str(site.at): position for position, site in enumerate([*sites.of(TOOL, HANDOFF, ROUTE), *sites.of(AGENT)])
    }
    return sorted(checks, key=lambda check: (order.get(str(check.at), len(order)), place[check][1]))
