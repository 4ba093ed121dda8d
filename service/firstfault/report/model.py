"""What firstfault says about one trace. It holds no wall-clock time, so one trace always gives the same bytes."""

from typing import Literal

import msgspec

Verdict = Literal["failed", "cancelled", "unknown", "recovered", "passed"]
Confidence = Literal["confirmed", "uncertain"]
Severity = Literal["block", "warn", "info"]

SEVERITY_RANK: dict[str, int] = {"info": 0, "warn": 1, "block": 2}


class Symptom(msgspec.Struct, frozen=True):
    """A check that failed downstream of a finding."""

    check: str
    span_id: str


class Unknown(msgspec.Struct, frozen=True):
    """A check that the trace holds too little evidence to decide."""

    check: str
    span_id: str
    reason: str


class Gap(msgspec.Struct, frozen=True):
    """A sign, seen at this span, that part of the trace was not recorded."""

    span_id: str
    reason: str


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """A check that failed with no failed check upstream of it."""

    check: str
    span_id: str
    item: int | None = None
    """The position in the `for_each` list, for a check that has one."""
    step: str
    """The kind and name of the step, such as `tool lookup`."""
    agent: str | None
    agent_id: str | None
    owner: str
    category: str
    confidence: Confidence
    recovered: bool
    severity: Severity
    evidence: str
    """Redacted, unless values were asked for."""
    contract: str | None
    """`workflow@version` of the contract file, or None for a built-in rule."""
    symptoms: tuple[Symptom, ...] = ()
    unverified: tuple[Unknown, ...] = ()
    """Undecided prerequisites: why the finding is uncertain."""


class Report(msgspec.Struct, frozen=True, kw_only=True):
    schema_version: str = "1"
    trace_id: str
    verdict: Verdict
    complete: bool
    """Whether the trace shows no gaps."""
    judged: bool = True
    """False for a trace with no agent step and no matching contract. The service adds nothing to those."""
    root_span_id: str
    span_count: int
    findings: tuple[Finding, ...] = ()
    """The frontier, likeliest cause first."""
    unknown: tuple[Unknown, ...] = ()
    gaps: tuple[Gap, ...] = ()
    notes: tuple[str, ...] = ()
    """What was odd about the telemetry, and what the built-in rules could not look at."""
    conventions: tuple[str, ...] = ()
    """The telemetry conventions that were read."""
    contracts: tuple[str, ...] = ()
    """`workflow@version` of each contract file that applied."""
    outcomes: dict[str, dict[str, int]] = {}
    """For each check of those files, how often it gave `pass`, `fail` and `unknown`. Empty if it matched nothing."""

    def fails(self, severity: Severity = "block") -> bool:
        """Whether a finding is at least this severe."""
        return any(SEVERITY_RANK[finding.severity] >= SEVERITY_RANK[severity] for finding in self.findings)
