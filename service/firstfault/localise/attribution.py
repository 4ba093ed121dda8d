"""Share out the blame among the findings. This ranks the frontier, and never changes it.

    weight = the category's weight * the check's certainty
             * 2/3   if the finding is uncertain
             * 0.3   if it was recovered
             * 1.15  for the earliest fault that stands
             * 0.5   for a later one whose step had seen that fault

Shares are those weights as fractions of their sum. They are not probabilities. An `info` finding has none.
"""

import msgspec

from firstfault.localise.findings import Found
from firstfault.model.report import Attribution, Finding
from firstfault.model.taxonomy import category
from firstfault.run.run import Run
from firstfault.run.step import Step

UNCERTAIN = 2 / 3
RECOVERED = 0.3
EARLIEST = 1.15
CONSEQUENCE = 0.5
DIGITS = 4

NO_FAILURE = Attribution(status="no_failure")


def attribute(run: Run, found: list[Found]) -> tuple[tuple[Finding, ...], Attribution]:
    """The findings with their shares, likeliest cause first. `found` is in run order."""
    listed = tuple([msgspec.structs.replace(one.finding, share=0) for one in found if one.finding.severity == "info"])
    found = [one for one in found if one.finding.severity != "info"]
    if not found:
        return listed, NO_FAILURE
    weights = _weights(run, found)
    total = sum(weights)
    by_span: dict[str, float] = {}
    by_agent: dict[str, float] = {}
    for (finding, *_), weight in zip(found, weights, strict=True):
        by_span[finding.span_id] = by_span.get(finding.span_id, 0) + weight / total
        if finding.agent:
            by_agent[finding.agent] = by_agent.get(finding.agent, 0) + weight / total
    # What still stands comes before what recovered, however weak a lead it is.
    ranked = sorted(
        zip(found, weights, strict=True),
        key=lambda pair: (pair[0].finding.recovered, -round(by_span[pair[0].finding.span_id], 9), -pair[1]),
    )
    findings = tuple([msgspec.structs.replace(f.finding, share=round(weight / total, DIGITS)) for f, weight in ranked])
    findings += listed
    top = ranked[0][0]
    if top.finding.category == "incomplete_task":
        return findings, Attribution(status="unattributed")
    return findings, Attribution(
        status="recovered" if top.finding.recovered else "attributed",
        span_id=top.finding.span_id,
        agent=top.finding.agent,
        confidence=round(by_span[top.finding.span_id] * _certainty(top), DIGITS),
        agent_scores={name: round(share, DIGITS) for name, share in sorted(by_agent.items(), key=lambda kv: -kv[1])},
    )


def _certainty(found: Found) -> float:
    certainty = found.result.certainty or found.result.check.certainty
    return certainty * UNCERTAIN if found.finding.confidence == "uncertain" else certainty


def _weights(run: Run, found: list[Found]) -> list[float]:
    standing = [one for one in found if not one.finding.recovered]
    # A loop wastes effort but tells no lies, so it takes no precedence over a real failure that follows it.
    misleading = [one for one in standing if category(one.finding.category).misleads]
    earliest = next(iter(misleading or standing), None)
    weights = []
    for one in found:
        weight = category(one.finding.category).weight * _certainty(one)
        if one.finding.recovered:
            weight *= RECOVERED
        elif one is earliest:
            weight *= EARLIEST
        elif misleading and _had_seen(run, one.result.step, misleading[0].result.step):
            weight *= CONSEQUENCE
        weights.append(weight)
    return weights


def _had_seen(run: Run, later: Step, earlier: Step) -> bool:
    """Whether both lie in one agent's conversation, with the earlier one's outcome known when the later began."""
    while later.parent and not later.parent.encloses(earlier) and not _same_agent(later, earlier):
        later = later.parent
    while earlier.parent and earlier.parent is not later.parent and not _same_agent(later, earlier):
        earlier = earlier.parent
    if earlier.request and later.request and earlier.request.model is later.request.model:
        return False  # Asked for in one breath.
    return _same_agent(later, earlier) and bool(run.order.precedes(earlier, later))


def _same_agent(first: Step, second: Step) -> bool:
    return first.agent is second.agent and first.agent not in (None, first, second)
