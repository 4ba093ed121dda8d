"""Whether a set of runs was checked enough for a green result to mean something."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from firstfault.contracts.contract import Contract
from firstfault.engine.undecided import decided_in
from firstfault.model.phrases import count
from firstfault.model.report import Report


class Coverage:
    def __init__(self, reports: Iterable[Report] = ()) -> None:
        self.judged = 0
        self.decided: Counter[str] = Counter()
        """For each live contract check, in how many traces it passed or failed, and was nowhere unknown.

        A check that was only ever partly decided is here too, at 0.
        """
        for report in reports:
            self.add(report)

    def add(self, report: Report) -> None:
        self.judged += report.judged
        for check in decided_in(report):
            if check not in report.in_shadow:
                self.decided[check] += "unknown" not in report.outcomes[check]

    def emptiness(self, contracts: Sequence[Contract]) -> Iterator[str]:
        """Checks in shadow mode do not count, since they cannot fail a gate."""
        if not self.judged:
            yield "nothing was checked: no trace has an agent step or a matching contract"
        elif not self.decided and any(contract.live_clauses for contract in contracts):
            yield "nothing was checked: no contract check passed or failed; `firstfault doctor` says what is missing"

    def losses(self, saved: "Coverage") -> Iterator[str]:
        if self.judged < saved.judged:
            yield f"judged {count(self.judged, 'trace')}, and the saved run {saved.judged}"
        for check, before in saved.decided.items():
            if self.decided[check] < before:
                yield f"{check} was decided in {count(self.decided[check], 'trace')}, and in {before} of the saved run"
