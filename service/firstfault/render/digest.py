"""Many reports, boiled down: findings grouped by check and owner, and a few runs to show in full."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from itertools import zip_longest
from typing import get_args

import msgspec

from firstfault.model.phrases import count
from firstfault.model.report import SEVERITY_RANK, Draft, Finding, Report, Severity, Verdict
from firstfault.render.wording import some

MAX_IN_FULL = 40
EXAMPLES_PER_GROUP = 3
MAX_PLACES = 3
MAX_GROUPS_WITH_EXAMPLES = 200

_VERDICTS: tuple[str, ...] = (*get_args(Verdict), "not judged")


class Group(msgspec.Struct):
    check: str
    owner: str
    example: Finding
    severity: Severity = "info"
    runs: dict[str, bool] = {}
    """For each trace id, whether that run recovered from it."""
    steps: Counter[str] = msgspec.field(default_factory=Counter)
    examples: list[Report] = []

    @property
    def places(self) -> list[str]:
        """Where it failed most. One built-in rule can stand for several unrelated problems."""
        if len(self.steps) == 1:
            return list(self.steps)
        return some([f"{step} ({number:,})" for step, number in self.steps.most_common()], MAX_PLACES)

    @property
    def unrecovered(self) -> int:
        return sum(not recovered for recovered in self.runs.values())

    @property
    def example_trace(self) -> str:
        """The first run that did not recover, or else the first."""
        return min(self.runs, key=self.runs.__getitem__)


class Digest(msgspec.Struct):
    verdicts: Counter[str]
    groups: list[Group]
    """The most pressing first."""
    undecided: list[str]
    """The commonest reasons why something was not established, each with its number of runs."""
    in_full: list[Report]

    @property
    def runs(self) -> int:
        return self.verdicts.total()

    @property
    def tally(self) -> list[tuple[str, int]]:
        return [(verdict, self.verdicts[verdict]) for verdict in _VERDICTS if self.verdicts[verdict]]

    @property
    def headline(self) -> str:
        return f"{self.verdicts['failed']:,} of {self.runs:,} runs failed" if self.runs else "No runs"


def verdict_of(report: Report) -> str:
    return report.verdict if report.judged else "not judged"


def urgency(report: Report) -> tuple[int, int]:
    """Lower for a run that needs a look sooner."""
    severity = max((SEVERITY_RANK[finding.severity] for finding in report.findings), default=-1)
    return _VERDICTS.index(verdict_of(report)), -severity


def digest(reports: Iterable[Report | Draft]) -> Digest:
    verdicts: Counter[str] = Counter()
    undecided: Counter[str] = Counter()
    groups: dict[tuple[str, str], Group] = {}
    others: dict[str, list[Report]] = {}
    for given in reports:
        report, in_full = (given.report, cache(given.investigate)) if isinstance(given, Draft) else _finished(given)
        verdicts[verdict_of(report)] += 1
        reasons = [f"{u.check}: {u.reason}" for u in report.unknown] + [f"gap: {gap.reason}" for gap in report.gaps]
        undecided.update(list(dict.fromkeys(reasons)))
        for finding in report.findings:
            group = groups.setdefault((finding.check, finding.owner), Group(finding.check, finding.owner, finding))
            _add(
                group,
                finding,
                report.trace_id,
                in_full,
                keep=len(groups) <= MAX_GROUPS_WITH_EXAMPLES or bool(group.examples),
            )
        if not report.findings and len(kept := others.setdefault(verdict_of(report), [])) < EXAMPLES_PER_GROUP:
            kept.append(in_full())
    ranked = sorted(groups.values(), key=_priority)
    # Every group gets a first example before any gets a second. Sound runs are shown only if there is nothing else.
    pools = [group.examples for group in ranked] + [others.get("cancelled", []), others.get("unknown", [])]
    examples = {id(report): report for turn in zip_longest(*pools) for report in turn if report}
    shown = list(examples.values())[:MAX_IN_FULL] or others.get("passed") or others.get("not judged", [])
    commonest = some([f"{reason} ({count(runs, 'run')})" for reason, runs in undecided.most_common()])
    return Digest(verdicts, ranked, commonest, shown)


def _finished(report: Report) -> Draft:
    return Draft(report, lambda: report)


def _priority(group: Group) -> tuple[bool, int, int, int]:
    is_harmless = not group.unrecovered or group.severity == "info"
    return is_harmless, -SEVERITY_RANK[group.severity], -group.unrecovered, -len(group.runs)


def _add(group: Group, finding: Finding, trace_id: str, in_full: Callable[[], Report], *, keep: bool) -> None:
    first_to_stand = group.example.recovered and not finding.recovered
    if first_to_stand:
        group.example, report = finding, in_full()
        group.examples = [report, *[other for other in group.examples if other is not report]][:EXAMPLES_PER_GROUP]
    elif keep and trace_id not in group.runs and len(group.examples) < EXAMPLES_PER_GROUP:
        group.examples.append(in_full())
    group.runs[trace_id] = group.runs.get(trace_id, True) and finding.recovered
    group.steps[finding.step] += 1
    group.severity = max(group.severity, finding.severity, key=SEVERITY_RANK.__getitem__)
