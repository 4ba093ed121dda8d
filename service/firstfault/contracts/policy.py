"""Reviewed rules that say what a finding means for a release. They run after localization, and cannot change it."""

from collections.abc import Sequence

import msgspec

from firstfault.contracts.format import PolicyEntry, listed
from firstfault.contracts.selector import Selector
from firstfault.localise.findings import Found, severity_of
from firstfault.model.report import SEVERITY_RANK, Confidence, Severity
from firstfault.model.result import Result
from firstfault.otlp.patterns import Names

_rank = SEVERITY_RANK.__getitem__


class PolicyRule:
    def __init__(self, entry: PolicyEntry, at: Selector | None, contract: str) -> None:
        self.entry = entry
        self._at, self._contract = at, contract
        self._checks = Names(listed(entry.check) or ["*"])
        self._categories = Names(listed(entry.category) or ["*"])

    def matches(self, result: Result, confidence: Confidence) -> bool:
        """A file's policy covers its own checks and the built-in rules."""
        check = result.check
        return (
            check.contract in (None, self._contract)
            and check.id in self._checks
            and (result.category or check.category) in self._categories
            and self.entry.recovered in (None, result.recovered)
            and self.entry.confidence in (None, confidence)
            and (self._at is None or self._at.matches(result.step))
        )


def apply_policy(found: Found, rules: Sequence[PolicyRule]) -> Found:
    """The first rule that gives a severity sets it, and likewise the owner. A symptom can only raise a severity."""
    finding = found.finding

    def matching(result: Result) -> list[PolicyEntry]:
        return [rule.entry for rule in rules if rule.matches(result, finding.confidence)]

    def rated(result: Result) -> tuple[Severity, str | None]:
        return next(((e.severity, e.id) for e in matching(result) if e.severity), (severity_of(result), None))

    severity, rule_id = max(map(rated, [found.result, *found.symptoms]), key=lambda rating: _rank(rating[0]))
    if finding.confidence == "uncertain":  # Doubt may stop a finding from blocking, but never hide it.
        severity = max(severity, min(finding.severity, "warn", key=_rank), key=_rank)
    owner = next((entry.owner for entry in matching(found.result) if entry.owner), finding.owner)
    return found._replace(finding=msgspec.structs.replace(finding, severity=severity, owner=owner, policy=rule_id))
