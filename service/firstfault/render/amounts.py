"""Times, tokens and money, as every format writes them."""

from firstfault.model.investigation import Investigation, OutlineStep


def milliseconds(amount: float) -> str:
    return f"{amount:,.0f} ms"


def dollars(amount: float) -> str:
    """One call often costs a fraction of a cent."""
    return f"${amount:,.2f}" if amount >= 1 or amount == 0 else f"${amount:.{4 if amount >= 0.001 else 6}f}"


def metrics(step: OutlineStep) -> list[str]:
    known = [milliseconds(step.duration_ms)]
    if step.input_tokens is not None and step.output_tokens is not None:
        known.append(f"{step.input_tokens:,} + {step.output_tokens:,} tokens")
    if step.cost_usd is not None:
        known.append(dollars(step.cost_usd))
    return known


def spending(investigation: Investigation) -> list[tuple[str, str, str, str, str]]:
    """Each part of the run, with its steps, tokens, time and cost."""
    parts = {
        "Whole run": investigation.spent,
        "Wasted on failed and repeated calls": investigation.wasted,
        "Spent after the first fault": investigation.after_fault,
    }
    return [
        (
            name,
            f"{spend.steps:,}",
            "unknown" if spend.tokens is None else f"{spend.tokens:,}",
            milliseconds(spend.duration_ms),
            "unknown" if spend.cost_usd is None else dollars(spend.cost_usd),
        )
        for name, spend in parts.items()
        if spend and (spend.steps or spend is investigation.wasted)
    ]
