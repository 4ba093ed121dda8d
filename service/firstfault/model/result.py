"""A check, and what it gave at one step. Contracts and built-in rules both speak in these terms."""

from collections.abc import Hashable, Sequence
from enum import IntEnum
from typing import Any, Literal

import msgspec

from firstfault.model.report import Severity
from firstfault.run.step import Step

Outcome = Literal["pass", "fail", "unknown"]
CERTAINTY = 0.95
GRADE_CERTAINTY = 0.6


class Boundary(IntEnum):
    INPUT = 0
    OUTPUT = 1
    AFTERWARDS = 2
    """An obligation that a step leaves behind. Nothing that uses the step's output depends on it."""
    CONDUCT = 3
    """Effort or time wasted at a step. It spoils no value, but explains an enclosing step that gave up."""
    APART = 4
    """An obligation that holds whatever happened in and before the step. It has only the edges that it declares."""


INPUT, OUTPUT, AFTERWARDS, CONDUCT, APART = Boundary


class Check(msgspec.Struct, eq=False, kw_only=True):
    id: str
    category: str
    severity: Severity | None = None
    """By default, the category's."""
    version: int = 1
    certainty: float = CERTAINTY
    """How far a failure of this check is trusted when blame is shared out."""
    decides_verdict: bool = False
    """Whether an unknown result makes the verdict unknown."""
    owner: str | None = None
    contract: str | None = None
    """`workflow@version`, or None for a built-in rule."""
    depends_on: "Sequence[Check]" = ()
    depth: int = 0
    """The length of the longest chain of `depends_on` above this check."""
    for_each: str | None = None
    keyed: bool = False
    """Whether its items have keys, by which other checks can depend on them one by one."""
    recoverable: bool = True
    """Whether a later call can make up for a failure."""
    judges_answer: bool = False
    judges_order: bool = False
    reads_input: bool = False
    graded: bool = False
    """Whether it relays an outside evaluator's opinion, which must not explain away a deterministic failure."""

    def __repr__(self) -> str:
        return f"<check {self.id}>"


class Suspects(msgspec.Struct, eq=False):
    """Steps that may explain any number of results. Sharing them keeps the number of edges linear."""

    steps: Sequence[Step]


class Result(msgspec.Struct, eq=False):
    check: Check
    step: Step
    boundary: Boundary
    outcome: Outcome
    detail: str = ""
    """The redacted evidence of a failure, or the reason for an unknown."""
    item: int | None = None
    read_steps: Sequence[Step] = ()
    """Other steps whose outputs the check read."""
    read_inputs: Sequence[Any] = ()
    """What the check read of its own step's input."""
    category: str | None = None
    severity: Severity | None = None
    certainty: float | None = None
    """These three replace the check's, when a rule can say more about one failure."""
    recovered_by: Step | None = None
    repeats: "Result | None" = None
    """The earlier failure of which this one is another attempt."""
    doubt: str | None = None
    """Why a failure may not be what it seems."""
    item_key: Hashable = None
    stand_in: Step | None = None
    """The declared fallback that took this step's place."""
    suspects: Suspects | None = None
    applied: bool = True
    """False for a check that had nothing to compare. It breaks nothing, but is not counted as a pass."""
    assumption: str | None = None
    """The guess that a rule's failure rests on. Such a failure never blocks."""
    mismatch: str = ""
    """The kind of failure, in words that are the same for every run with this cause, and that quote no content."""

    @property
    def evidence(self) -> str:
        return f"{self.detail}; assumed: {self.assumption}" if self.assumption else self.detail

    @property
    def recovered(self) -> bool:
        return self.recovered_by is not None
