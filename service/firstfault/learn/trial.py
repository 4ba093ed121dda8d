"""Try checks on runs with the contract engine itself, so that what is learned is what will be checked."""

from collections.abc import Sequence
from typing import Any

import msgspec

from firstfault.config.yamlfile import YamlFile
from firstfault.contracts.contract import Contract
from firstfault.contracts.loading import compile_contracts
from firstfault.contracts.workspace import Workspace
from firstfault.errors import ConfigError
from firstfault.learn.candidate import Candidate
from firstfault.localise.recovery import mark_recovered
from firstfault.model.result import Result
from firstfault.run.run import Run


class Tally(msgspec.Struct):
    """The numbers of the runs in which a check applied."""

    held: set[int] = set()
    broke: set[int] = set()
    undecided: set[int] = set()

    def among(self, runs: set[int]) -> "Tally":
        return Tally(self.held & runs, self.broke & runs, self.undecided & runs)


def compiled(entries: Sequence[dict[str, Any]]) -> Contract:
    return compile_contracts(YamlFile.holding({"match": {"span": "*"}, "checks": list(entries)}))[0]


def outcomes(contract: Contract, run: Run) -> dict[str, str]:
    """The worst of each check. A failure that a later call made up for is none."""
    workspace = Workspace(run)
    results: list[Result] = []
    for clause in contract.clauses:
        clause.evaluate(workspace, results, show_values=False)
    worst = {result.check.id: "pass" for result in results if result.applied}
    doubtful = [result for result in results if result.outcome != "pass"]
    if any(result.outcome == "fail" for result in doubtful):
        mark_recovered(run, results)
    for result in doubtful:
        if not result.recovered and worst[result.check.id] != "fail":
            worst[result.check.id] = result.outcome
    return worst


class Trials:
    """Each candidate is tried once on all the runs, however often it is proposed."""

    def __init__(self, runs: Sequence[tuple[int, Run]]) -> None:
        self._runs = runs
        self._records: dict[str, Tally] = {}

    def records(self, candidates: Sequence[Candidate]) -> list[Tally]:
        new = {candidate.key: candidate for candidate in candidates if candidate.key not in self._records}
        self._records |= {key: Tally() for key in new}
        keys = list(new)
        for contract in _compile_each([new[key].entry | {"id": str(number)} for number, key in enumerate(keys)]):
            for number, run in self._runs:
                for name, outcome in outcomes(contract, run).items():
                    record = self._records[keys[int(name)]]
                    {"pass": record.held, "fail": record.broke, "unknown": record.undecided}[outcome].add(number)
        return [self._records[candidate.key] for candidate in candidates]


def _compile_each(entries: list[dict[str, Any]]) -> list[Contract]:
    """Some names cannot be written in a contract. Their candidates are left out, and the others are not lost."""
    try:
        return [compiled(entries)] if entries else []
    except ConfigError:
        half = len(entries) // 2
        return _compile_each(entries[:half]) + _compile_each(entries[half:]) if half else []
