"""The part of a report that is worked out on demand. It holds names, ids and amounts, and never any content."""

from typing import Literal

import msgspec

EventKind = Literal[
    "run_started", "step", "handoff", "retry", "injected_fault", "failure", "stopped", "fault", "symptom", "recovery",
    "run_ended",
]  # fmt: skip
EfficiencyKind = Literal[
    "repeated_prompt", "oversized_retrieval", "history_growth", "duplicate_calls", "handoff_bloat", "model_tier",
    "unabsorbed_fault",
]  # fmt: skip


class Edge(msgspec.Struct, frozen=True):
    """An earlier step that led to this one."""

    span_id: str
    kind: Literal["request", "value", "transfer"]
    """It asked for this call, supplied a value that this step used, or passed work to it."""


class OutlineStep(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One span of the run. A field that is absent is not known, or does not apply."""

    span_id: str
    parent_id: str | None = None
    label: str
    kind: str
    status: str = "ok"
    """`ok`, `error`, or why it stopped: `cancelled`, `paused` or `redirected`."""
    offset_ms: float
    """From the start of the run."""
    duration_ms: float
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    causes: tuple[Edge, ...] = ()


class TimelineEvent(msgspec.Struct, frozen=True, kw_only=True):
    offset_ms: float
    kind: EventKind
    span_id: str
    text: str
    cause: bool = False
    """Whether this is the likeliest cause."""


class Spend(msgspec.Struct, frozen=True, kw_only=True):
    """What some steps used. An amount is null unless it is known for all of them."""

    steps: int
    tokens: int | None
    duration_ms: float
    """Time during which steps overlapped counts once."""
    cost_usd: float | None


class Inefficiency(msgspec.Struct, frozen=True, kw_only=True):
    """A way to do the same work for less. It is advice, and never a failure."""

    kind: EfficiencyKind
    span_ids: tuple[str, ...]
    """The first of the spans that show it."""
    measured: str
    remedy: str
    saved_tokens: int | None = None
    saved_ms: float | None = None
    saved_usd: float | None = None
    """The savings are projections for this run, and null where there is none or it is not known."""
    risk: Literal["low", "medium", "high"]
    """To the quality of the run's results."""
    risk_reason: str


class Investigation(msgspec.Struct, frozen=True, kw_only=True):
    """What it takes to explain and draw a run without its trace."""

    steps: tuple[OutlineStep, ...]
    """Each step comes after its parent."""
    timeline: tuple[TimelineEvent, ...]
    events_omitted: int = 0
    spent: Spend
    """By the whole run."""
    wasted: Spend
    """By failed attempts and repeated calls, and by the model calls that asked for nothing else."""
    after_fault: Spend | None = None
    """By the calls that began after the likeliest cause, if that was not recovered."""
    efficiency: tuple[Inefficiency, ...] = ()
    notes: tuple[str, ...] = ()
    """What could not be measured."""
