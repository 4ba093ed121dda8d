"""Settings of the analysis. `check`, `serve` and the library share them, under the same names."""

from typing import Annotated, Literal

import msgspec

from firstfault.config.budget import Amount, AnalysisBudget, Count

Repeats = Annotated[int, msgspec.Meta(ge=2)]


class StepMapping(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Reads an application's own spans as steps. It wins over the built-in dialects."""

    kind: Literal["tool", "agent", "model", "retrieval", "executor"]
    span: str | None = None
    """The span's name; `*` matches any text."""
    attributes: dict[str, str | int | bool] = {}
    """Attributes that the span must have; the value `*` matches any."""
    name_from: str | None = None
    """The attribute that names the step. Without it, the span's name does."""
    input_from: str | None = None
    output_from: str | None = None
    call_id_from: str | None = None

    def __post_init__(self) -> None:
        if self.span is None and not self.attributes:
            raise ValueError("a step mapping needs 'span' or 'attributes', to say which spans it reads")


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    show_values: bool = False
    """Put recorded values in evidence, in place of their shapes."""
    assume_remote_parents: bool = False
    """For producers that set no span flags: take a span whose parent never arrived for a root, not a gap."""
    control_flow_errors: tuple[str, ...] = ()
    """More exception types that pause or redirect a run, and are not failures."""
    disabled_rules: tuple[str, ...] = ()
    loop_threshold: Repeats = 3
    """How many identical calls with identical results make a loop."""
    retry_threshold: Repeats = 2
    """How many failed attempts make exhausted retries."""
    stagnation_threshold: Repeats = 3
    """How many identical replies in a row make stagnation."""
    handoff_round_trips: Count = 2
    """How many fruitless round trips between two agents make a loop."""
    timeout_ms: Amount | None = None
    """How long one tool, model or retrieval call may take."""
    budget_cost_usd: Amount | None = None
    budget_tokens: Count | None = None
    budget_latency_ms: Amount | None = None
    """What one run may use."""
    guardrails: AnalysisBudget = AnalysisBudget()
    steps: tuple[StepMapping, ...] = ()
