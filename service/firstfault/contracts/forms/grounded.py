"""`grounded`: the ids, amounts or dates that a text states must be ones that the run saw."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from firstfault.contracts.forms.form import Judgement, SourceForm
from firstfault.contracts.scope import Scope
from firstfault.contracts.seen import Seen
from firstfault.contracts.source_text import Parse
from firstfault.report.redaction import Redactor
from firstfault.run.content import Missing, leaves
from firstfault.run.statements import Statement, statements
from firstfault.run.values import Pool, number

MINOR_UNITS = 100
MAX_TERMS = 300
MAX_KEYS = 8
MAX_COUNT = 1000
_SEEN = Seen()


class Grounded(SourceForm):
    def __init__(self, texts: Mapping[str, Sequence[str]], parse: Parse) -> None:
        self._texts = [(parse(text), frozenset(sorts)) for text, sorts in texts.items()]
        super().__init__([source for source, _ in self._texts])

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        for source, sorts in self._texts:
            values = source.values(scope)
            if isinstance(values, Missing):
                return values
            for stated in [one for text in leaves(values) if type(text) is str for one in statements(text)]:
                if stated.sort in sorts and not _is_grounded(stated, scope):
                    value = redactor.show(stated.text, revealed=redactor.reveals([source.name]))
                    noun = stated.sort.removesuffix("s")
                    return _SEEN.doubt(scope) or f"{source.text} states the {noun} {value}, which the run never saw"
        return None


def _is_grounded(stated: Statement, scope: Scope) -> bool:
    readings: list[Any] = list(stated.readings)
    if stated.sort == "amounts":
        readings += [round(amount * MINOR_UNITS) for amount in readings]
    pools = []
    for pool in _SEEN.pools(scope):
        if not isinstance(pool, Missing):
            if any(reading in pool for reading in readings):
                return True
            pools.append(pool)
    if stated.sort == "amounts":
        return not any(readings) or _is_worked_out(readings, pools)
    # People shorten hashes and card numbers.
    part = stated.text.casefold().lstrip("0")
    return stated.sort == "ids" and any(part in str(one).casefold() for pool in pools for one in pool.scalars())


def _is_worked_out(readings: list[float], pools: list[Pool]) -> bool:
    """Whether one step of arithmetic on numbers that the run saw gives the amount."""
    numbers = (amount for pool in pools for one in pool.scalars() for amount in _numbers_in(one) if amount)
    terms = {round(abs(amount), 2) for amount in islice(numbers, MAX_TERMS)}
    if not _totals(pools).isdisjoint(readings):
        return True
    counts = [term for term in terms if 1 < term <= MAX_COUNT and term == int(term)]
    return any(
        any(round(abs(amount - term), 2) in terms or round(amount + term, 2) in terms for term in terms)
        or any(round(amount / count, 2) in terms or round(amount * count, 2) in terms for count in counts)
        for amount in readings
    )


def _totals(pools: list[Pool]) -> set[float]:
    """Of each field of a list's items: in one result, and over several, as over pages."""
    totals: Counter[tuple[Any, ...]] = Counter()
    stack: list[tuple[int, tuple[str, ...], Any]] = [(n, (), v) for n, pool in enumerate(pools) for v in pool.values]
    while stack:
        position, keys, value = stack.pop()
        if type(value) is dict or type(value) is list:
            inner = value.items() if type(value) is dict else [("*", item) for item in value]
            stack += [(position, (*keys[-MAX_KEYS:], key), item) for key, item in inner]
        elif amount := number(value):
            for group in ((keys,), (keys, position), (keys, amount < 0, "sign")):
                totals[group] += amount  # type: ignore[assignment]
    return {round(abs(total), 2) for total in totals.values()}


def _numbers_in(value: Any) -> list[Any]:
    if type(value) is str and " " in value:
        return [amount for one in statements(value) if one.sort in ("amounts", "numbers") for amount in one.readings]
    return [number(value)]
