"""The run under investigation, with the measurements that several parts of an investigation need."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

from firstfault.contracts.contract import Contract
from firstfault.model.investigation import Spend
from firstfault.model.report import Finding, Report
from firstfault.model.result import INPUT, Result
from firstfault.rules import tool_loop
from firstfault.run.run import Run
from firstfault.run.step import MODEL, TOOL, Step
from firstfault.run.usage import cost, usage
from firstfault.values.content import holds_redaction

COST_DIGITS = 8
MAX_CITED = 16


class Case:
    def __init__(self, run: Run, report: Report, failures: Sequence[Result], contracts: Sequence[Contract]) -> None:
        self.run = run
        self.report = report
        self.failures = failures
        self._contracts = contracts
        recorded = {model: used for model in run.all(MODEL) if (used := usage(model))}
        # A span may record a cost and no tokens.
        self.usage = {model: used for model, used in recorded.items() if used.input_tokens or used.output_tokens}
        self.cost = {model: round(paid, COST_DIGITS) for model in recorded if (paid := cost(model)) is not None}

    @cached_property
    def findings(self) -> dict[Result, Finding]:
        """The report's findings, in its order, by the failure behind each."""
        behind = {(r.check.id, r.step.span.span_id, r.item, r.evidence): r for r in reversed(self.failures)}
        return {behind[f.check, f.span_id, f.item, f.evidence]: f for f in self.report.findings}

    @cached_property
    def duplicates(self) -> list[list[Step]]:
        """Groups of equal calls with equal results and nothing new between them, unless a contract allows that."""
        by_agent: dict[Step | None, list[Step]] = {}
        for step in self.run.all(TOOL):
            if step.succeeded:
                by_agent.setdefault(step.agent or step.executor, []).append(step)
        return [
            calls
            for made in by_agent.values()
            for calls in tool_loop.repeated_calls(made, 2, blind=False)
            if not holds_redaction([calls[0].input, calls[0].output])
            and not any(contract.allows(tool_loop.CHECK.id, calls[0]) for contract in self._contracts)
        ]

    def spend(self, steps: Iterable[Step]) -> Spend:
        steps = list(dict.fromkeys(steps))
        # A call that failed before it recorded any usage is not billed.
        models = [step for step in steps if step.kind is MODEL and (step.error is None or step in self.usage)]
        tokens = [used.input_tokens + used.output_tokens for model in models if (used := self.usage.get(model))]
        costs = [self.cost[model] for model in models if model in self.cost]
        return Spend(
            steps=len(steps),
            tokens=sum(tokens) if len(tokens) == len(models) else None,
            duration_ms=_covered_ms(steps),
            cost_usd=round(math.fsum(costs), COST_DIGITS) if len(costs) == len(models) else None,
        )


def cited(steps: Sequence[Step]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(step.span.span_id for step in steps[:MAX_CITED]))


def began(step: Step) -> int:
    """On the root's clock. A step with no span happens as the model call that asked for it ends."""
    return ended(step) if step.spanless else step.span.start + step.skew


def ended(step: Step) -> int:
    return max(step.span.start, step.span.end) + step.skew


def moment(failure: Result) -> int:
    return began(failure.step) if failure.boundary is INPUT else ended(failure.step)


def _covered_ms(steps: list[Step]) -> float:
    covered, reached = 0, None
    for start, end in sorted((began(step), ended(step)) for step in steps):
        if reached is None or end > reached:
            covered += end - (start if reached is None else max(start, reached))
            reached = end
    return round(covered / 1e6, 3)
