"""Tokens, time and cost. Usage counts on model calls alone, since agent spans often repeat their calls' totals."""

from datetime import UTC, datetime
from typing import Any

from firstfault.run.run import Run
from firstfault.run.step import MODEL, Step, Usage


def usage(step: Step) -> Usage | None:
    """None unless the step is a model call that recorded some."""
    if step.kind is not MODEL:
        return None
    return next((used for span in (step, *step.twins) if (used := span.reader.usage(span))), None)


def tokens(step: Step) -> int | None:
    used = usage(step)
    return used.input_tokens + used.output_tokens if used else None


def cost(step: Step) -> float | None:
    """In US dollars: as recorded, else at the model's list price when it ran. None if neither is known."""
    used = usage(step)
    if used is None or used.cost is not None:
        return used.cost if used else None
    return price(step.name, used, step.span.start)


def price(model: str, used: Usage, time: int) -> float | None:
    import genai_prices  # Slow to import, and needed only for budgets and investigations. Its prices are bundled.

    counts: dict[str, Any] = {"input_tokens": used.input_tokens, "output_tokens": used.output_tokens}
    counts["cache_read_tokens"] = min(used.cached_tokens, used.input_tokens)
    try:
        when = datetime.fromtimestamp(time / 1e9, UTC)
        return float(
            genai_prices.calc_price(genai_prices.Usage(**counts), model, genai_request_timestamp=when).total_price
        )
    except (LookupError, ValueError, OverflowError):
        return None


def duration_ms(step: Step) -> float:
    return max(step.span.end - step.span.start, 0) / 1e6


def run_start(run: Run) -> int:
    return min(step.span.start + step.skew for step in run.steps)


def run_duration_ms(run: Run) -> float:
    return max(max(step.span.end + step.skew for step in run.steps) - run_start(run), 0) / 1e6
