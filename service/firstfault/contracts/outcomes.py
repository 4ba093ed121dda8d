"""Count what each contract check gave, under a name that tells it from the checks of other workflows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from firstfault.contracts.contract import Contract
from firstfault.model.result import Check, Result


class OutcomeNames:
    def __init__(self, contracts: Sequence[Contract]) -> None:
        workflows = defaultdict(set)
        for contract in contracts:
            for clause in contract.clauses:
                workflows[clause.check.id].add(contract.workflow)
        self.of: dict[tuple[str | None, str], str] = {
            (contract.label, check): f"{contract.workflow}/{check}" if len(workflows[check]) > 1 else check
            for contract in contracts
            for check in [clause.check.id for clause in contract.clauses]
        }
        """By contract label and check id."""
        self._in_file = {id(one): [self.name(clause.check) for clause in one.clauses] for one in contracts}

    def count(self, applied: Iterable[Contract], results: Iterable[Result]) -> dict[str, dict[str, int]]:
        outcomes: dict[str, dict[str, int]] = {name: {} for one in applied for name in self._in_file[id(one)]}
        for result in results:
            if result.check.contract and result.applied:
                tally = outcomes[self.name(result.check)]
                tally[result.outcome] = tally.get(result.outcome, 0) + 1
        return outcomes

    def name(self, check: Check) -> str:
        return self.of[check.contract, check.id]

    def in_shadow(self, applied: Iterable[Contract]) -> tuple[str, ...]:
        return tuple({self.name(clause.check): None for one in applied for clause in one.shadow_clauses})
