"""What is remembered of a trace from one closing to the next, so that nothing is said or counted twice. No I/O."""

from itertools import islice
from typing import NamedTuple

import msgspec

from firstfault.model.report import Finding, Report, Verdict
from firstfault.render.spans import MAX_LISTED, VERDICT_KEY, Exported, keyed

INHERITED = b"{}"
"""The history of a trace that another replica judged."""
JUDGED_ONCE = b'{"revision":1}'
NOT_RECORDED = "not_recorded"
"""In place of an earlier verdict that another replica or release gave."""
MAX_RELEASE_CHARS = 64


class FindingLabels(NamedTuple):
    check: str
    contract: str
    severity: str
    owner: str
    check_version: str
    release: str

    @classmethod
    def of(cls, finding: Finding) -> "FindingLabels":
        release = (finding.service_version or "")[:MAX_RELEASE_CHARS]
        version = str(finding.check_version)
        return cls(finding.check, finding.contract or "", finding.severity, finding.owner, version, release)


class History(Exported, frozen=True, omit_defaults=True):
    verdict: Verdict | None = None
    """The one that stands."""
    expired_as: Verdict | None = None
    """The one that stood when the trace's spans were deleted. From then on, only later spans can be judged."""
    findings: dict[str, FindingLabels] = msgspec.field(default_factory=dict)
    """How each standing finding was counted."""
    outcomes: dict[str, dict[str, int]] = msgspec.field(default_factory=dict)
    """For each check, how many of each outcome have been counted."""


class News(msgspec.Struct):
    """What one closing adds to the metrics."""

    verdict: Verdict | None = None
    replaces: str | None = None
    """The verdict that stood until now, or None for a run that has not been counted."""
    findings: list[FindingLabels] = []
    withdrawn: list[FindingLabels] = []
    outcomes: list[tuple[str, str, int]] = []
    """The check's name in the report, the outcome, and how often."""


_decode = msgspec.json.Decoder(History).decode


def history_of(stored: bytes | None) -> History:
    return _decode(stored) if stored else History()


def summarised(stored: bytes) -> bytes:
    """The little that is kept of a history once the trace's spans are deleted."""
    history = history_of(stored)
    spans = {key: span_id for key, (_, span_id) in history.spans.items()}
    verdict = {VERDICT_KEY: ("", spans.pop(VERDICT_KEY))} if VERDICT_KEY in spans else {}
    summary = History(
        revision=max(1, history.revision),
        spans=verdict,
        final=dict(islice((history.final | spans).items(), MAX_LISTED)),
        verdict=history.verdict,
        expired_as=history.verdict or "unknown",
    )
    return msgspec.json.encode(summary)


def as_sequel(report: Report, before: History) -> tuple[Report, bool]:
    """Returns the report on spans that came after the rest had expired, and whether it has a verdict to give.

    A failure among them fails the run. Anything else leaves the earlier verdict standing.
    """
    findings = tuple(finding for key, finding in keyed(report.findings).items() if key not in before.final)
    fails = any(finding.stands for finding in findings)
    verdict = "failed" if fails else before.expired_as or "unknown"
    is_news = fails or before.verdict not in (verdict, None)
    return msgspec.structs.replace(report, findings=findings, verdict=verdict), is_news


def advance(before: History, said: Exported, report: Report) -> tuple[History, News]:
    """Returns the history once `said` has been exported for the report, and what is to be counted for it."""
    news, verdict = News(), before.verdict
    if said.spans.get(VERDICT_KEY) != before.spans.get(VERDICT_KEY):
        verdict = report.verdict
        if verdict != before.verdict:
            news.verdict = verdict
            news.replaces = (before.verdict or NOT_RECORDED) if before.revision else None

    standing = keyed(report.findings)
    fresh = {key: FindingLabels.of(finding) for key, finding in standing.items() if key not in before.spans}
    news.findings = list(fresh.values())
    news.withdrawn = [labels for key, labels in before.findings.items() if key not in standing]
    findings = {key: labels for key, labels in before.findings.items() if key in standing} | fresh

    outcomes = dict(before.outcomes)
    for name, tally in report.outcomes.items():
        counted = outcomes.get(name, {})
        if not tally and not counted:
            tally = {"not_applied" if name in report.not_applied else "unmatched": 1}
        more = {outcome: times for outcome, times in tally.items() if times > counted.get(outcome, 0)}
        news.outcomes += [(name, outcome, times - counted.get(outcome, 0)) for outcome, times in more.items()]
        outcomes[name] = counted | more
    after = History(said.revision, said.spans, said.faulty, said.final, verdict, before.expired_as, findings, outcomes)
    return after, news
