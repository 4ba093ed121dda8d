"""The amounts in a result add up: a line is its price times its count, and a total is the sum of its parts."""

from collections.abc import Iterator
from itertools import product
from operator import mul
from typing import Any

from firstfault.learn.candidate import Candidate, Doubt
from firstfault.learn.chance import nearly_all
from firstfault.learn.formulas import HALF_A_CENT, MIN_DIFFERENT, formula, terms_in
from firstfault.learn.layout import Layout, Sort
from firstfault.learn.links import cel_path, list_of, values_at
from firstfault.learn.origins import rows_of
from firstfault.learn.payload import Place
from firstfault.learn.sites import Site, Sites
from firstfault.run.step import TOOL
from firstfault.values.english.fields import is_deduction, is_total
from firstfault.values.numbers import number
from firstfault.values.paths import EACH_VALUE, Keys, spell

MIN_RUNS = 6
MAX_PARTS = 6
MAX_ROWS = 30


def propose(sites: Sites) -> Iterator[Candidate]:
    for site in sites.of(TOOL):
        for field in site.result.fields():
            if field.is_money and field.keys[-1] is not EACH_VALUE and (source := _source(site, field)):
                yield from _candidate(site, field, source)


def _candidate(site: Site, field: Layout, source: str) -> Iterator[Candidate]:
    each = list_of(field.keys)
    holder = site.result.at(each) if each else site.result.core
    listed, whole = cel_path("output", each[:-1]), "item" if each else cel_path("output", site.result.core.keys)
    if holder and listed and whole:
        loop = {"when": f"has({listed})"} if each[:-1] else {}
        loop |= {"for_each": listed} if each else {}
        ours = spell("item" if each else "output", field.keys[len(each) :])
        yield Candidate(
            id=f"{site.slug}-{'items-add' if each else 'result-adds'}-up",
            about=f"The amounts in the result of {site.label} add up",
            at=site.at,
            # A field that no run has had may be one more part.
            body=loop | {"found_in": {ours: [source]}, "unless": f"size({whole}) > {len(holder.inner)}"},
            doubt=Doubt.EITHER,
            min_runs=MIN_RUNS,
        )


def _source(site: Site, field: Layout) -> str | None:
    each = list_of(field.keys)
    holders = [item for case in site.cases for item in values_at(case.result.value, each)[:2]][:MAX_ROWS]
    found = _Parts(site.result.at(each) or site.result, field, holders, "item" if each else "output")
    if is_total(field.keys) and (source := found.sum()):
        return source
    if each:
        return found.product()
    rows = rows_of(field, site.cases, lambda case: case.result)
    source = formula(rows, lambda case: terms_in(case.result, Place("output"), without=field.keys), "*")
    return source if source and " * " in source and not found.zeros else None


class _Parts:
    """The other numbers of the same result or item."""

    def __init__(self, layout: Layout, field: Layout, holders: list[Any], root: str) -> None:
        self._start, self._holders, self._root = len(layout.keys), holders, root
        self._wanted = self._column(field)
        self._others = [one for one in layout.fields() if one.sort is Sort.NUMBER and one is not field]
        self.zeros = [one for one in self._others if one.is_money and not any(map(number, one.scalars))]
        # "subtotal" comes before the discount, whether or not there has been one.
        self._is_last = "sub" not in "".join(map(str, field.keys[-2:])).lower()

    def _keys(self, field: Layout) -> Keys:
        return field.keys[self._start :]

    def _column(self, field: Layout) -> list[float]:
        return [sum(number(one) or 0 for one in values_at(holder, self._keys(field))) for holder in self._holders]

    def _text(self, field: Layout) -> str:
        path = spell(self._root, self._keys(field))
        return f"sum({path})" if EACH_VALUE in self._keys(field) else path

    def _fits(self, values: list[float]) -> bool:
        held = sum(abs(value - wanted) <= HALF_A_CENT for value, wanted in zip(values, self._wanted, strict=True))
        return nearly_all(held, len(values)) and held >= len(values) - 1 and len(set(self._wanted)) >= MIN_DIFFERENT

    def sum(self) -> str | None:
        parts = [one for one in self._others if one.is_money and one not in self.zeros][:MAX_PARTS]
        columns = [self._column(part) for part in parts]
        # Only what is called a deduction is taken off. Else each part would be the total less the others.
        choices = [(0, -1, 1) if is_deduction(part.keys) else (0, 1) for part in parts]
        for signs in sorted(product(*choices), key=lambda signs: -signs.count(0)):
            terms = [(sign, part) for sign, part in zip(signs, parts, strict=True) if sign]
            is_copy = len(terms) == 1 and EACH_VALUE not in self._keys(terms[0][1])
            rows = [sum(map(mul, signs, row)) for row in zip(*columns, strict=True)]
            if 1 in signs and not is_copy and self._fits(rows):
                # A part that has been zero so far is a part all the same.
                terms += [(-1 if is_deduction(part.keys) else 1, part) for part in self.zeros if self._is_last]
                terms.sort(key=lambda term: -term[0])
                return " ".join([f"{'+' if sign > 0 else '-'} {self._text(part)}" for sign, part in terms])[2:]
        return None

    def product(self) -> str | None:
        single = [one for one in self._others if EACH_VALUE not in self._keys(one)][:MAX_PARTS]
        for price, count in product(single, single) if not self.zeros else ():
            prices, counts = self._column(price), self._column(count)
            is_pair = price.is_money and not count.is_money and len(set(counts)) > 1
            if is_pair and self._fits(list(map(mul, prices, counts))):
                return f"{self._text(price)} * {self._text(count)}"
        return None
