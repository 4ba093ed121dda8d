"""Cut a trace down to the span and depth limits, losing as little evidence as possible."""

from itertools import count

from firstfault.config.budget import AnalysisBudget
from firstfault.otlp.span import Span


def trim(spans: list[Span], budget: AnalysisBudget) -> tuple[list[Span], dict[str, str]]:
    """The spans to analyse, and for each limit that was reached, what it cut."""
    cut = {}
    if budget.max_depth and len(spans) > budget.max_depth:
        depths = _depths(spans)
        kept = [span for span in spans if depths[span.span_id] <= budget.max_depth]
        if len(kept) < len(spans):
            cut["max_depth"] = f"spans nested deeper than {budget.max_depth} were not checked"
        spans = kept
    if budget.max_spans and len(spans) > budget.max_spans:
        distinct = list({span.span_id: span for span in spans}.values())
        if len(distinct) > budget.max_spans:
            cut["max_spans"] = f"{budget.max_spans} of {len(distinct)} spans were checked, errors first"
            spans = _errors_first(distinct)[: budget.max_spans]
    return spans, cut


def _depths(spans: list[Span]) -> dict[str, int]:
    parents = {span.span_id: span.parent_id for span in spans}
    depths: dict[str, int] = {}
    for span_id in sorted(parents):
        chain = []
        while span_id in parents and span_id not in depths:
            depths[span_id] = 0  # Ends the climb if the parents form a cycle.
            chain.append(span_id)
            span_id = parents[span_id]
        depths.update(zip(reversed(chain), count(depths.get(span_id, 0) + 1)))
    return depths


def _errors_first(spans: list[Span]) -> list[Span]:
    """Failed spans with the spans around them, then the rest from the start. A late error must not be lost."""
    spans = sorted(spans, key=lambda span: (span.start, span.span_id))
    by_id = {span.span_id: span for span in spans}
    first: dict[str, Span] = {}
    for failed in [span for span in spans if span.failed]:
        span: Span | None = failed
        while span and span.span_id not in first:
            first[span.span_id] = span
            span = by_id.get(span.parent_id)
    return list((first | by_id).values())
