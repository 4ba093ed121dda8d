"""Find the checks whose steps ran, and which never passed or failed. Such a check looks just like one that holds."""

from collections import Counter
from collections.abc import Iterable, Mapping

from firstfault.model.phrases import count
from firstfault.model.report import Report


def decided_in(report: Report) -> list[str]:
    return [name for name, tally in report.outcomes.items() if "pass" in tally or "fail" in tally]


def undecided_in(report: Report) -> dict[str, str]:
    """Returns, for each check whose step ran in this run and which was decided nowhere in it, the reason."""
    unknown = [name for name, tally in report.outcomes.items() if len(tally) == 1 and "unknown" in tally]
    if not unknown:
        return report.not_applied
    reasons = {one.check: one.reason for one in reversed(report.unknown)}
    # The name has its workflow before it if two files use the check's id.
    found = {name: reasons.get(name) or reasons.get(name.rpartition("/")[2], "it was unknown") for name in unknown}
    return report.not_applied | found


class Undecided:
    def __init__(self) -> None:
        self._decided: set[str] = set()
        self._reasons: dict[str, str] = {}
        self.runs: Counter[str] = Counter()
        """For each check that has yet to be decided, in how many runs its step ran."""

    def add(self, decided: Iterable[str], undecided: Mapping[str, str]) -> None:
        self._decided.update(decided)
        for name in self.runs.keys() & self._decided:
            del self.runs[name]
        for name in undecided:
            if name not in self._decided:
                self.runs[name] += 1
                self._reasons.setdefault(name, undecided[name])

    def problem(self, name: str) -> str:
        ran = count(self.runs[name], "trace")
        return f"check {name} was never decided, though its step ran in {ran}: {self._reasons[name]}"
