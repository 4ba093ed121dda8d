"""Whether an amount that a run never saw follows from those that it did see. `values/sums.py` has the arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate, chain
from typing import TYPE_CHECKING

from firstfault.lazy import lazy
from firstfault.run.step import Step
from firstfault.run.vantage import OVER_BUDGET, Vantage
from firstfault.values import sums
from firstfault.values.content import Missing
from firstfault.values.pool import Pool
from firstfault.values.sums import CENTS, Amounts, Operands, Totals

if TYPE_CHECKING:
    from firstfault.run.run import Run

TERMS_PER_COMPARISON = 200
"""To try this many terms costs about as much as to compare two steps."""
BY_CHANCE = Missing("an amount follows from two numbers that the run saw, but among so many, most amounts do")

Gives = Callable[[int], bool]
Derive = Callable[[Pool], Iterable[int]]


class Derivations:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._around: dict[tuple[Derive, Pool], set[int]] = {}
        self._of_calls: dict[Derive, set[int]] = {}
        self._latest: dict[Derive, tuple[set[int], Amounts]] = {}
        """What the last step had been given besides the calls, and all its amounts. The next often has the same."""

    def give(self, amount: int, shown: list[int], counts: set[int], vantage: Vantage) -> bool | Missing:
        """All are in cents. The text that states the amount has `shown` these grounded ones, and these `counts`."""
        matched = False
        for gives in self._ways(shown, counts, vantage):
            either = partial(_in_either_unit, gives)
            if either(amount):
                if not sums.is_by_chance(amount, either) and vantage.budget.left >= 0:
                    return True
                matched = True
        return OVER_BUDGET if vantage.budget.left < 0 else matched and BY_CHANCE

    def _ways(self, shown: list[int], counts: set[int], vantage: Vantage) -> Iterator[Gives]:
        """Yields the narrowest first, since the fewer amounts a way gives, the more a match means."""
        yield {*accumulate(shown), *accumulate(reversed(shown))}.__contains__
        yield Operands(Amounts(set(shown)), sums.factors_among(counts)).give
        for derive in (sums.list_totals, sums.row_products, sums.row_sums):
            yield partial(self._is_among, derive, vantage)
        yield lambda amount: _any_earlier(self._running_totals.get(amount), vantage)
        for derive in (sums.amounts_in, sums.numbers_in):
            yield self._any_two(derive, counts, vantage)

    def _any_two(self, derive: Derive, counts: set[int], vantage: Vantage) -> Gives:
        amounts = self._amounts(derive, vantage)
        others = chain(counts, *self._outside_calls(sums.numbers_in, vantage))
        terms = Operands(amounts, self._factors_in_calls | sums.factors_among(others))

        def was_seen(term: int) -> bool:
            return term in counts or self._is_among(sums.numbers_in, vantage, term)

        def gives(amount: int) -> bool:
            if amounts.may_add_up_to(amount) and not vantage.budget.spend(len(amounts.each) // TERMS_PER_COMPARISON):
                return False
            return any(all(map(was_seen, pair)) for pair in terms.giving(amount))

        return gives

    def _is_among(self, derive: Derive, vantage: Vantage, amount: int) -> bool:
        for _, index in self._run.origins.indexes():
            if _any_earlier(index.table(derive, derive).get(amount), vantage):
                return True
        return any(amount in amounts for amounts in self._outside_calls(derive, vantage))

    def _amounts(self, derive: Derive, vantage: Vantage) -> Amounts:
        """Returns those of later calls too, since one set for the whole run is far cheaper than one a step."""
        of_calls = self._in_calls(derive)
        others = {one for amounts in self._outside_calls(derive, vantage) for one in amounts if one not in of_calls}
        if derive not in self._latest or self._latest[derive][0] != others:
            if not vantage.budget.spend(len(of_calls) // TERMS_PER_COMPARISON):
                return Amounts(set())
            self._latest[derive] = others, Amounts(of_calls | others)
        return self._latest[derive][1]

    def _in_calls(self, derive: Derive) -> set[int]:
        if derive not in self._of_calls:
            tables = [index.table(derive, derive) for _, index in self._run.origins.indexes()]
            self._of_calls[derive] = set().union(*tables)
        return self._of_calls[derive]

    @lazy
    def _factors_in_calls(self) -> set[int]:
        return sums.factors_among(self._in_calls(sums.numbers_in))

    def _outside_calls(self, derive: Derive, vantage: Vantage) -> Iterator[set[int]]:
        pools = [holder.pool for holder in self._run.origins.around(vantage.step)]
        for pool in (*pools, self._run.user_words.pool(vantage.step)):
            if isinstance(pool, Pool):
                if (derive, pool) not in self._around:
                    self._around[derive, pool] = set(derive(pool))
                yield self._around[derive, pool]

    @lazy
    def _running_totals(self) -> dict[int, list[Step]]:
        """Each total of one field over several calls, as over pages, with the calls at which it was reached."""
        reached: dict[int, list[Step]] = {}
        pools: dict[Step, list[Pool]] = {}
        for _, index in self._run.origins.indexes():
            for call in index.entries:
                if isinstance(pool := index.pool(call), Pool):
                    pools.setdefault(call, []).append(pool)
        so_far: dict[tuple[Step | None, int], Totals] = {}
        for call in sorted(pools, key=lambda call: call.order):
            # Each invocation of a batch has totals of its own, and arguments have others than results.
            invocation = call.agent if self._run.earlier_answers else None
            for side, pool in enumerate(pools[call]):
                totals = so_far.setdefault((invocation, side), {})
                for field, amount in sums.totals_in(pool).items():
                    totals[field] = totals.get(field, 0) + amount
                    reached.setdefault(sums.cents(totals[field]), []).append(call)
        return reached


def _in_either_unit(gives: Gives, amount: int) -> bool:
    """Tools often count in cents where a text speaks of dollars."""
    return gives(amount) or gives(amount * CENTS)


def _any_earlier(calls: list[Step] | None, vantage: Vantage) -> bool:
    return calls is not None and any(doubt is None for _, doubt in vantage.earlier(calls))
