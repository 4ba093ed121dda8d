"""A run took more money, tokens or time than its budget.

The settings are `budget_cost_usd`, `budget_tokens` and `budget_latency_ms`; all are off by default. The finding is
the step that used the most. Cost is as recorded, or else the model's list price. If some model call has neither, or
no token count, that budget is skipped and the report notes it.
"""

from collections.abc import Callable, Iterator

from firstfault.config.settings import Settings
from firstfault.model.phrases import count
from firstfault.model.result import AFTERWARDS, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import MODEL, Step
from firstfault.run.usage import cost, duration_ms, run_duration_ms, tokens

CHECK = Check(id="budget", category="budget_exceeded", certainty=1.0, recoverable=False)


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    if not (settings.budget_cost_usd or settings.budget_tokens or settings.budget_latency_ms):
        return
    overruns: dict[Step, list[str]] = {}
    measures: tuple[tuple[str, float | None, Callable[[Step], float | None], str], ...] = (
        ("cost", settings.budget_cost_usd, cost, "${:.4g}"),
        ("token", settings.budget_tokens, tokens, "{:,.0f} tokens"),
    )
    for name, limit, measure, unit in measures:
        used = {step: measure(step) for step in run.all(MODEL) if step.error is None} if limit else {}
        known = {step: amount for step, amount in used.items() if amount is not None}
        if len(known) < len(used):
            unknown = count(len(used) - len(known), "model call")
            run.notes.append(f"the {name} budget was skipped: no {name} figure is known for {unknown}")
        elif limit and sum(known.values()) > limit:
            overrun = f"{unit.format(sum(known.values()))} against a budget of {unit.format(limit)}"
            overruns.setdefault(max(known, key=known.__getitem__), []).append(overrun)
    if settings.budget_latency_ms and (took := run_duration_ms(run)) > settings.budget_latency_ms:
        slowest = max(run.steps, key=lambda step: duration_ms(step) - sum(map(duration_ms, step.children)))
        overruns.setdefault(slowest, []).append(
            f"{took:,.0f} ms against a budget of {settings.budget_latency_ms:,.0f} ms"
        )
    for step, lines in overruns.items():
        yield Result(CHECK, step, AFTERWARDS, "fail", f"the run used {' and '.join(lines)}; {step.label} used the most")
