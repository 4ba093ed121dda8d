"""Whether one step of arithmetic on the numbers that a run saw gives an amount."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec

from firstfault.contracts.index import Index
from firstfault.contracts.scope import OVER_BUDGET, Scope
from firstfault.contracts.seen import SEEN
from firstfault.lazy import lazy
from firstfault.run.step import Step
from firstfault.values.content import Missing
from firstfault.values.equality import Pool, number
from firstfault.values.statements import statements

MAX_TERMS = 300
MAX_KEYS = 8
MAX_COUNT = 1000

Totals = dict[tuple[tuple[str, ...], bool | None], float]
"""For each field: of all its values, and of the negative and the positive ones apart."""


class _Running(msgspec.Struct):
    """The totals of a run's first calls. A check comes to its steps in run order, so each adds only what is new."""

    calls: int = 0
    totals: Totals = {}


class Sums:
    def __init__(self, scope: Scope, check: Hashable) -> None:
        self._scope, self._check = scope, check
        self._gave_up = False

    def give(self, readings: list[float]) -> bool | Missing:
        if any(map(self._is_total_of_one_result, readings)) or not self._over_all_results.isdisjoint(readings):
            return True
        return any(map(self._follows_from_two_terms, readings)) or (OVER_BUDGET if self._gave_up else False)

    def _pools(self, narrow: Callable[[Index[Step]], list[Step]]) -> Iterator[Pool]:
        for pool in SEEN.pools(self._scope, narrow):
            self._gave_up |= pool is OVER_BUDGET
            if type(pool) is Pool:
                yield pool

    def _is_total_of_one_result(self, amount: float) -> bool:
        def with_total(index: Index[Step]) -> list[Step]:
            return index.table(_totals_of, _totals_of).get(amount, [])

        return any(amount in _totals_of(pool) for pool in self._pools(with_total))

    def _follows_from_two_terms(self, amount: float) -> bool:
        terms = self._terms
        counts = [term for term in terms if 1 < term <= MAX_COUNT and term == int(term)]
        if any(round(abs(amount - term), 2) in terms or round(amount + term, 2) in terms for term in terms):
            return True
        return any(round(amount / count, 2) in terms or round(amount * count, 2) in terms for count in counts)

    @lazy
    def _terms(self) -> set[float]:
        def with_terms(index: Index[Step]) -> list[Step]:
            return index.table(_terms_in, lambda pool: [bool(_terms_in(pool))]).get(True, [])

        trial = self._scope.trial
        terms: list[float] = []
        for pool in self._pools(with_terms):
            if (own := trial.memo.get((_terms_in, pool))) is None:
                own = trial.memo[_terms_in, pool] = _terms_in(pool)
            terms += own
            if len(terms) >= MAX_TERMS:
                break
            trial.comparisons += bool(own)  # This search has a limit of its own.
        return set(terms[:MAX_TERMS])

    @lazy
    def _over_all_results(self) -> set[float]:
        """As over pages."""
        scope, calls = self._scope, SEEN.calls(self._scope)
        run = scope.trial.run
        running = scope.trial.memo.setdefault((Sums, self._check), _Running())
        rest = calls.entries
        if not calls.is_short and run.tree.one_clock and not (scope.of_answer and run.earlier_answers):
            while running.calls < len(rest) and run.order.precedes(rest[running.calls], scope.step):
                _add(running.totals, calls.pools(rest[running.calls]))
                running.calls += 1
            rest = rest[running.calls : scope.count_begun(rest)]
        # Maps that are keyed by ids have ever more fields.
        if cost := len(running.totals) // MAX_TERMS:
            scope.trial.comparisons -= cost
            if scope.trial.comparisons < 0:
                self._gave_up = True
                return set()
        totals = _add(dict(running.totals), self._pools(lambda index: rest if index is calls else index.entries))
        return {round(abs(total), 2) for total in totals.values()}


def _add(totals: Totals, pools: Iterable[Pool | Missing]) -> Totals:
    stack: list[tuple[tuple[str, ...], Any]] = [((), v) for pool in pools if type(pool) is Pool for v in pool.values]
    while stack:
        keys, value = stack.pop()
        if type(value) is dict or type(value) is list:
            inner = value.items() if type(value) is dict else [("*", item) for item in value]
            stack += [((*keys[-MAX_KEYS:], key), item) for key, item in inner]
        elif amount := number(value):
            for group in ((keys, None), (keys, amount < 0)):
                totals[group] = totals.get(group, 0) + amount
    return totals


def _totals_of(pool: Pool) -> set[float]:
    return {round(abs(total), 2) for (_, sign), total in _add({}, [pool]).items() if sign is None}


def _terms_in(pool: Pool) -> list[float]:
    numbers = (amount for one in pool.scalars for amount in _numbers_in(one) if amount)
    return [round(abs(amount), 2) for amount in islice(numbers, MAX_TERMS)]


def _numbers_in(value: Any) -> list[Any]:
    if type(value) is str and " " in value:
        return [amount for one in statements(value) if one.sort in ("amounts", "numbers") for amount in one.readings]
    return [number(value)]
