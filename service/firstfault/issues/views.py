"""What the store says. The commands, the page, alerts and the MCP server all show these, and JSON gives them whole."""

from datetime import datetime
from typing import NamedTuple

import msgspec

from firstfault.issues.chance import Share
from firstfault.issues.contrast import Difference
from firstfault.issues.entries import Example, Term
from firstfault.issues.states import State


class Selection(NamedTuple):
    """Which issues to list. The last three also narrow the runs that are counted."""

    state: str = "open"
    service: str = ""
    owner: str = ""
    check: str = ""
    since: int | None = None
    release: str = ""
    user: bytes | None = None


class Links(NamedTuple):
    ui_url: str | None
    trace_url: str | None

    def page(self, path: str = "") -> str | None:
        return self.ui_url and f"{self.ui_url.rstrip('/')}/{path}"

    def trace(self, trace_id: str) -> str | None:
        return self.trace_url and self.trace_url.replace("{trace_id}", trace_id)


class ReleaseRate(msgspec.Struct):
    release: str | None
    """None for the runs that name none."""
    runs: int
    all_runs: int
    """Of the issue's workflow in this release."""
    rate: float


class Issue(msgspec.Struct, kw_only=True):
    id: str
    title: str
    check: str
    step: str
    mismatch: str
    service: str
    workflow: str
    owner: str
    severity: str
    state: State
    reason: str
    """What was said when the state was set."""
    spiking: bool
    runs: int
    users: int
    """These two count the rows that are still kept."""
    runs_ever: int
    first_seen: datetime
    last_seen: datetime
    first_release: str | None
    releases: list[ReleaseRate]
    """The oldest first."""
    examples: list[str]
    """Trace ids, the latest first."""


class Event(msgspec.Struct):
    kind: str
    time: datetime
    note: str


class Opinions(msgspec.Struct):
    runs: int
    liked: int
    disliked: int

    @property
    def disliked_share(self) -> float:
        return Share(self.disliked, self.runs).rate


class IssueDetail(Issue, kw_only=True):
    evidence: str
    next_step: str
    """Both are of the latest example, and empty if none is kept."""
    contrast: list[Difference]
    healthy_runs: int
    feedback: Opinions
    feedback_of_other_runs: Opinions
    history: list[Event]


class Trend(NamedTuple):
    start: datetime
    hours: int
    """The width of each period."""
    shares: list[Share]


class Listing(NamedTuple):
    issues: list[Issue]
    total: int
    """How many match, of which `issues` may be one page."""


class RunSummary(msgspec.Struct):
    trace_id: str
    started: datetime
    release: str | None


class RunDetail(RunSummary):
    service: str
    workflow: str
    verdict: str
    spans: int
    feedback: str | None
    traits: list[Term]
    issues: list[Issue]
    example: Example | None


class CheckUse(msgspec.Struct):
    """In how many runs a check gave each outcome."""

    check: str
    kind: str
    """`contract`, `shadow` or `rule`."""
    passed: int = 0
    failed: int = 0
    unknown: int = 0
    not_applied: int = 0
    unmatched: int = 0
    first_faults: int = 0
    muted: int = 0
    """Those of the first faults whose issue is muted."""

    @property
    def decided(self) -> int:
        return self.passed + self.failed


class WorkflowChecks(msgspec.Struct):
    service: str
    workflow: str
    runs: int
    checks: list[CheckUse]


class Missed(msgspec.Struct):
    """A workflow's runs that were disliked and have no issue."""

    service: str
    workflow: str
    runs: int
    disliked: int
    """Of all its runs, with an issue or without."""
    healthy_runs: int
    contrast: list[Difference]
    latest: list[RunSummary]


class Overview(NamedTuple):
    runs: int
    failed: int
    missed: int
    states: dict[str, int]
    choices: dict[str, list[str]]
    """The values that each filter can take."""
