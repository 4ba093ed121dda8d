"""Issues for a terminal."""

from collections.abc import Sequence

from firstfault.issues.times import written
from firstfault.issues.views import Issue, IssueDetail, Links, Missed
from firstfault.issues.wording import disliked, many, percent, reach, set_apart
from firstfault.model.phrases import joined
from firstfault.render.terminal import printable


def _state(issue: Issue) -> str:
    return joined(", ", issue.state, "spiking" if issue.spiking else "")


def _page(lines: Sequence[str]) -> str:
    return "\n".join(map(printable, lines))


def _facts(facts: dict[str, list[str]]) -> list[str]:
    return [
        f"  {'' if position else name:<11}{line}"
        for name, lines in facts.items()
        for position, line in enumerate(filter(None, lines))
    ]


def summary(issue: Issue) -> str:
    indent = " " * (len(issue.id) + 2)
    standing = joined(": ", _state(issue), issue.reason)
    return _page(
        [
            f"{issue.id}  {issue.title}",
            f"{indent}{reach(issue)}; last seen {written(issue.last_seen)}",
            f"{indent}{issue.check} ({issue.severity}), owner {issue.owner}, {standing}",
        ]
    )


def detail(issue: IssueDetail, links: Links) -> str:
    width = max([len(one.release or "none") for one in issue.releases], default=0)
    facts = {
        "state": [joined(": ", _state(issue), issue.reason)],
        "check": [f"{issue.check} ({issue.severity}), in {joined(' / ', issue.service, issue.workflow)}"],
        "owner": [issue.owner],
        "hit": [reach(issue)],
        "seen": [f"from {written(issue.first_seen)} to {written(issue.last_seen)}"],
        "evidence": [issue.evidence],
        "next step": [issue.next_step],
        "releases": [
            f"{one.release or 'none':<{width}}  {percent(one.rate):>5}  {one.runs:,} of {many(one.all_runs, 'run')}"
            for one in issue.releases
        ],
        "set apart": [*map(set_apart, issue.contrast)] or ["by nothing that chance does not explain"],
        "feedback": [disliked(issue)],
        "examples": [links.trace(trace_id) or trace_id for trace_id in issue.examples],
        "history": [joined(": ", f"{written(event.time)}  {event.kind}", event.note) for event in issue.history],
    }
    return _page([f"{issue.id}  {issue.title}", "", *_facts(facts)])


def missed_runs(found: Missed) -> str:
    place = joined(" / ", found.service, found.workflow)
    facts = {"set apart": [*map(set_apart, found.contrast)], "latest": [run.trace_id for run in found.latest]}
    return _page([f"{place}: no issue in {found.runs:,} of {many(found.disliked, 'disliked run')}", *_facts(facts)])
