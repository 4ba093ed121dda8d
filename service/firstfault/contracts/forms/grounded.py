"""`grounded`: the ids, amounts or dates that a text states must be ones that the run saw."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from firstfault.contracts.forms.form import Judgement, SourceForm
from firstfault.contracts.index import Index
from firstfault.contracts.scope import OVER_BUDGET, Scope
from firstfault.contracts.seen import Seen
from firstfault.contracts.source_text import Parse
from firstfault.report.redaction import Redactor
from firstfault.run.content import Missing, leaves
from firstfault.run.lazy import lazy
from firstfault.run.statements import Statement, statements
from firstfault.run.step import Step
from firstfault.run.values import Pool, number

MINOR_UNITS = 100
MAX_TERMS = 300
MAX_KEYS = 8
MAX_COUNT = 1000
PIECE_CHARS = 5
_SEEN = Seen()


class Grounded(SourceForm):
    def __init__(self, texts: Mapping[str, Sequence[str]], parse: Parse) -> None:
        self._texts = [(parse(text), frozenset(sorts)) for text, sorts in texts.items()]
        super().__init__([source for source, _ in self._texts])

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        sums = _Sums(scope)
        for source, sorts in self._texts:
            values = source.values(scope)
            if isinstance(values, Missing):
                return values
            for stated in [one for text in leaves(values) if type(text) is str for one in statements(text)]:
                if stated.sort in sorts and (found := _is_grounded(stated, scope, sums)) is not True:
                    value = redactor.show(stated.text, revealed=redactor.reveals([source.name]))
                    noun = stated.sort.removesuffix("s")
                    evidence = f"{source.text} states the {noun} {value}, which the run never saw"
                    return _SEEN.doubt(scope) or found or evidence
        return None


def _is_grounded(stated: Statement, scope: Scope, sums: "_Sums") -> bool | Missing:
    readings: list[Any] = list(stated.readings)
    if stated.sort == "amounts":
        readings += [round(amount * MINOR_UNITS) for amount in readings]
    gave_up: bool | Missing = False
    for reading in readings:
        if (found := _SEEN.find(scope, reading)) is True:
            return True
        gave_up = gave_up or found
    if stated.sort == "amounts":
        return not any(readings) or sums.give(readings) or gave_up
    return (stated.sort == "ids" and _is_shortened(stated.text.casefold().lstrip("0"), scope)) or gave_up


def _is_shortened(part: str, scope: Scope) -> bool | Missing:
    """People shorten hashes and card numbers."""
    size = min(len(part), PIECE_CHARS)

    def with_rarest_piece(index: Index[Step]) -> list[Step]:
        table = index.table((_pieces, size), lambda pool: _pieces(_spelled(pool), size))
        return min([table.get(piece, []) for piece in sorted(_pieces(part, size))], key=len)

    return _in_any(_SEEN.pools(scope, with_rarest_piece), lambda pool: part in _spelled(pool))


def _spelled(pool: Pool) -> str:
    return "\n".join(map(str, pool.scalars)).casefold()


def _pieces(text: str, size: int) -> set[str]:
    return {text[start : start + size] for start in range(len(text) - size + 1)}


def _in_any(pools: Iterable[Pool | Missing], test: Callable[[Pool], bool]) -> bool | Missing:
    gave_up: bool | Missing = False
    for pool in pools:
        if isinstance(pool, Missing):
            gave_up = pool if pool is OVER_BUDGET else gave_up
        elif pool.scalars and test(pool):
            return True
    return gave_up


class _Sums:
    """What one step of arithmetic makes of the numbers that the run saw."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def give(self, readings: list[float]) -> bool | Missing:
        """The cheapest way first."""
        if any(self._is_total_of_one_result(amount) or self._follows_from_two_terms(amount) for amount in readings):
            return True
        totals, complete = self._all_totals
        return not totals.isdisjoint(readings) or (False if complete else OVER_BUDGET)

    def _is_total_of_one_result(self, amount: float) -> bool:
        def with_total(index: Index[Step]) -> list[Step]:
            return index.table(_totals, lambda pool: _totals([pool], signed=False)).get(amount, [])

        pools = _SEEN.pools(self._scope, with_total)
        return _in_any(pools, lambda pool: amount in _totals([pool], signed=False)) is True

    def _follows_from_two_terms(self, amount: float) -> bool:
        terms = self._terms
        counts = [term for term in terms if 1 < term <= MAX_COUNT and term == int(term)]
        return any(round(abs(amount - term), 2) in terms or round(amount + term, 2) in terms for term in terms) or any(
            round(amount / count, 2) in terms or round(amount * count, 2) in terms for count in counts
        )

    @lazy
    def _terms(self) -> set[float]:
        scalars = (one for pool in _SEEN.pools(self._scope) if type(pool) is Pool for one in pool.scalars)
        numbers = (amount for one in scalars for amount in _numbers_in(one) if amount)
        return {round(abs(amount), 2) for amount in islice(numbers, MAX_TERMS)}

    @lazy
    def _all_totals(self) -> tuple[set[float], bool]:
        pools = list(_SEEN.pools(self._scope))
        return _totals([pool for pool in pools if type(pool) is Pool]), OVER_BUDGET not in pools


def _totals(pools: list[Pool], *, signed: bool = True) -> set[float]:
    """Of each field of a list's items: in one result, and over several, as over pages."""
    totals: Counter[tuple[Any, ...]] = Counter()
    stack: list[tuple[int, tuple[str, ...], Any]] = [(n, (), v) for n, pool in enumerate(pools) for v in pool.values]
    while stack:
        position, keys, value = stack.pop()
        if type(value) is dict or type(value) is list:
            inner = value.items() if type(value) is dict else [("*", item) for item in value]
            stack += [(position, (*keys[-MAX_KEYS:], key), item) for key, item in inner]
        elif amount := number(value):
            for group in ((keys,), (keys, position), (keys, signed and amount < 0, "sign")):
                totals[group] += amount  # type: ignore[assignment]
    return {round(abs(total), 2) for total in totals.values()}


def _numbers_in(value: Any) -> list[Any]:
    if type(value) is str and " " in value:
        return [amount for one in statements(value) if one.sort in ("amounts", "numbers") for amount in one.readings]
    return [number(value)]
