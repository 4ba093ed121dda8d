"""What firstfault says about one trace. Its only times are the trace's, so one trace always gives the same bytes."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

from firstfault.model.investigation import Investigation

Verdict = Literal["failed", "cancelled", "unknown", "recovered", "passed"]
Confidence = Literal["confirmed", "uncertain"]
Severity = Literal["block", "warn", "info"]
Standing = Literal["failed", "unknown", "recovered", "passed", "unchecked"]

SCHEMA_VERSION = "1"
SEVERITY_RANK: dict[str, int] = {"info": 0, "warn": 1, "block": 2}
WITHHELD = "withheld, since the report was saved with values; --show-values shows it"


class Symptom(msgspec.Struct, frozen=True, omit_defaults=True):
    """A check that failed downstream of a finding."""

    check: str
    span_id: str
    item: int | None = None
    """The position in the `for_each` list, for a check with an `item_key`."""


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
    recovered_by: str | None = None
    """The span that made up for it."""
    severity: Severity
    share: float = 1.0
    """Of the blame in this run. It is a weighting by rule, not a probability."""
    evidence: str
    """Redacted, unless values were asked for."""
    mismatch: str = ""
    """The error's type, or how the value relates to what was expected. It tells the causes under one check apart."""
    next_step: str = ""
    """What to do first about a failure of this category."""
    contract: str | None
    """`workflow@version` of the contract file, or None for a built-in rule."""
    check_version: int = 1
    service_version: str | None = None
    """Of the service that ran the step, from its resource."""
    policy: str | None = None
    """The policy rule that set the severity."""
    symptoms: tuple[Symptom, ...] = ()
    unverified: tuple[Unknown, ...] = ()
    """Undecided prerequisites: why the finding is uncertain."""

    @property
    def stands(self) -> bool:
        """Whether it makes the verdict `failed`: nothing made up for it, and it is more than `info`."""
        return not self.recovered and self.severity != "info"

    @property
    def kind(self) -> Literal["fault", "recovered", "info"]:
        return "fault" if self.stands else "recovered" if self.recovered else "info"


class Attribution(msgspec.Struct, frozen=True, kw_only=True):
    """The step and agent that carry the most blame."""

    status: Literal["attributed", "recovered", "unattributed", "no_failure"]
    span_id: str | None = None
    agent: str | None = None
    confidence: float | None = None
    """The step's share of the blame, scaled by the certainty of its strongest finding."""
    agent_scores: dict[str, float] = {}


class Anomaly(msgspec.Struct, frozen=True):
    """A total that is far from the baseline's. It is context, and never a failure."""

    step: str
    """A step's kind and name, or `run`."""
    span_id: str
    metric: Literal["latency_ms", "tokens", "cost_usd"]
    value: float
    median: float
    score: float | None
    """The modified z-score, or None if the baseline never varied."""


class Status(msgspec.Struct, frozen=True, kw_only=True):
    """How the run stands on three separate questions. Symptoms count here as well as findings."""

    execution: Standing = "unchecked"
    """Whether its steps ran without an error, and its messages arrived."""
    behaviour: Standing = "unchecked"
    """Whether its parts kept their own contracts."""
    workflow: Standing = "unchecked"
    """Whether the answer, or the run as a whole, was right."""


class Override(msgspec.Struct, frozen=True, kw_only=True):
    """A person's grade, which takes the place of the grader's."""

    score: float | None
    label: str | None
    reviewer: str | None
    reason: str | None


class Evaluation(msgspec.Struct, frozen=True, kw_only=True):
    """One run of an outside grader. Its free text is withheld unless it was asked for."""

    name: str
    span_id: str
    """Of the step that it judged."""
    outcome: str
    """`pass`, `fail`, `evaluation_unknown`, `needs_review`, or `unrated` if nothing says what passes."""
    score: float | None
    label: str | None
    explanation: str | None
    grader_version: str | None
    rubric: str | None
    reference_id: str | None
    reference_version: str | None
    override: Override | None


class Versions(msgspec.Struct, frozen=True, kw_only=True):
    """What produced a report. Counts of findings are comparable only while these stay the same."""

    engine: str = ""
    taxonomy: str = ""
    dialects: str = ""
    rules: dict[str, int] = {}
    checks: dict[str, int] = {}
    """The contract checks whose version is not 1."""


class Report(msgspec.Struct, frozen=True, kw_only=True):
    """What firstfault says about one trace."""

    schema_version: str = SCHEMA_VERSION
    trace_id: str
    verdict: Verdict
    complete: bool
    """Whether the trace shows no gaps."""
    judged: bool = True
    """False for a trace with no agent step and no matching contract. The service adds nothing to those."""
    root_span_id: str
    span_count: int
    started_at: datetime | None = None
    """When the root span began."""
    service: str | None = None
    """The `service.name` of the outermost workflow or agent."""
    release: str | None = None
    """Its `service.version`."""
    workflow: str | None = None
    """Its own name, or the root span's if the run has neither. Null if that is missing too."""
    findings: tuple[Finding, ...] = ()
    """The frontier, likeliest cause first."""
    status: Status = Status()
    blocked: tuple[str, ...] = ()
    """Why a contract that requires complete evidence fails the gate, whatever the findings."""
    shadow: tuple[Finding, ...] = ()
    """What checks in shadow mode found. It affects nothing else."""
    evaluations: tuple[Evaluation, ...] = ()
    attribution: Attribution = Attribution(status="no_failure")
    unknown: tuple[Unknown, ...] = ()
    anomalies: tuple[Anomaly, ...] = ()
    guardrails: dict[str, str] = {}
    """For each limit that the analysis reached, what it cut short."""
    gaps: tuple[Gap, ...] = ()
    notes: tuple[str, ...] = ()
    """What was odd about the telemetry, and what the built-in rules could not look at."""
    conventions: tuple[str, ...] = ()
    """The telemetry conventions that were read."""
    contracts: tuple[str, ...] = ()
    """`workflow@version` of each contract file that applied."""
    outcomes: dict[str, dict[str, int]] = {}
    """For each check of those files, how often it gave `pass`, `fail` and `unknown`. Empty if it matched nothing."""
    not_applied: dict[str, str] = {}
    """Those of them whose step ran, and which had nothing to compare anywhere in the run, with the reason."""
    in_shadow: tuple[str, ...] = ()
    """The checks that ran in shadow mode."""
    versions: Versions = Versions()
    shows_values: bool = False
    """Whether evidence quotes recorded values."""
    investigation: Investigation | None = None
    """Null unless it was asked for."""

    def fails(self, severity: Severity = "block") -> bool:
        """Whether a finding is at least this severe, or required evidence is missing."""
        return bool(self.blocked) or any(
            SEVERITY_RANK[finding.severity] >= SEVERITY_RANK[severity] for finding in self.findings
        )

    def without_values(self) -> "Report":
        """Returns what may be shown to someone who did not ask for values."""
        if not self.shows_values:
            return self
        findings, shadow = (
            tuple(msgspec.structs.replace(finding, evidence=WITHHELD) for finding in listed)
            for listed in (self.findings, self.shadow)
        )
        return msgspec.structs.replace(self, findings=findings, shadow=shadow, evaluations=(), shows_values=False)


class Draft(NamedTuple):
    """A report whose investigation is worked out only if the run may be shown in full."""

    report: Report
    investigate: Callable[[], Report]
