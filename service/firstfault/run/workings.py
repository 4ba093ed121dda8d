"""How an answer may have come by its figures: copied, rounded, summed up, or worked out from what the run was given."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations, islice
from typing import Any

from firstfault.lazy import lazy
from firstfault.run.call_texts import printed
from firstfault.run.replies import request_of, vantage_of
from firstfault.run.run import Run
from firstfault.run.step import Step
from firstfault.values.english.names import words
from firstfault.values.english.prose import counts_in_thousands
from firstfault.values.figures import (
    MIN_PLAIN_DIGITS,
    THOUSANDS,
    UNITS,
    YEARS,
    Figure,
    amounts_of,
    figures_in,
    groups_in,
    numbers_in,
    shares_of,
    summaries_of,
)
from firstfault.values.mentions import Prose, plain
from firstfault.values.pool import Pool
from firstfault.values.programs import is_sql
from firstfault.values.speech import Speech
from firstfault.values.structure import rows_in
from firstfault.values.sums import cents

MAX_OPERANDS = 60
MAX_SHOWN = 16
MAX_TABLES = 4
MAX_BESIDE = 4
MAX_PASSAGES = 200
MIN_TERMS = 5
MIN_MEASURE = 100
"""A smaller number may be a count that the model made."""
MIN_SHARED = 2
_DIGIT = re.compile(r"\d")
_IDEOGRAPHS = re.compile("[\u4e00-\u9fff]{2}")

Arithmetic = Callable[[Iterable[float]], Iterator[float]]


class Workings:
    """The numbers that an answer could draw on."""

    def __init__(self, run: Run, step: Step) -> None:
        self.vantage = vantage_of(run, step)
        self._run = run
        self._pools = [pool for pool in run.origins.pools(self.vantage) if isinstance(pool, Pool)]
        self._shown: dict[Speech, list[float]] = {}
        """The figures of each sentence that have been accounted for."""
        self._derived: list[float] = []

    @lazy
    def numbers(self) -> list[float]:
        return sorted({one for pool in self._pools for one in numbers_in(pool)})

    def has(self, figure: Figure, sentence: Speech) -> bool:
        found = figure.is_among(self.numbers, (1, 100 if figure.is_share else 1 / 100))
        if found := found or (not figure.is_money and figure.digits.isdecimal() and self._is_in_a_code(figure.digits)):
            self._shown.setdefault(sentence, []).extend(figure.values)
        return found

    def gives(self, figure: Figure, sentence: Speech) -> bool:
        if found := self._is_share(figure, sentence) if figure.is_share else self._is_amount(figure, sentence):
            self._shown.setdefault(sentence, []).extend(figure.values)
            self._derived += figure.values
        return found

    def contradicts(self, figure: Figure, sentence: Speech) -> bool:
        """Whether a small number is another than a field of its unit, or a retrieved sentence like its own, has."""
        if figure.is_checkable or not figure.unit or figure.is_among(self.numbers):
            return False
        sources = [one for one in self._passages if figure.unit in [other.unit for other in figures_in(one.text)]]
        is_a_field = figure.values[0] >= MIN_MEASURE and figure.unit in self._fields
        is_same = is_a_field or any(len(_grams(one) & _grams(sentence)) >= MIN_SHARED for one in sources)
        return is_same and not sentence.says("in_general") and not self.gives(figure, sentence)

    def may_add_up_to(self, figure: Figure, sentence: Speech) -> bool:
        """Whether more arithmetic than was tried may give it, as prices and counts give the cost of a trip."""
        if len(self.numbers) > MAX_OPERANDS:
            return True
        request = request_of(self._run, self.vantage.step).text
        has_counts = any(figures_in(request)) or bool(Prose(request).numbers_in_words)
        has_terms = has_counts or sentence.says("whole") or bool(self._shown.get(sentence))
        return has_terms and not figure.is_share and len(self.numbers) >= MIN_TERMS

    def _is_in_a_code(self, digits: str) -> bool:
        """People give the end of a card's number."""
        return len(digits) > MIN_PLAIN_DIGITS and any(
            digits in str(one) for pool in self._pools for one in pool.scalars
        )

    @lazy
    def _fields(self) -> set[str]:
        """The starts of the words in the results' keys, as `Figure.unit` has them."""
        keys = [key for pool in self._pools for value in pool.values if type(value) is dict for key in value]
        return {word[:3] for key in keys for word in words(str(key))}

    @lazy
    def _passages(self) -> list[Speech]:
        lookups = [
            call for call in self._run.origins.results.entries[-MAX_TABLES:] if call.only_reads and call.succeeded
        ]
        sentences = [one for call in lookups for one in Speech(plain(printed(call))).sentences[:MAX_PASSAGES]]
        return [one for one in sentences if _DIGIT.search(one.text)]

    def _is_share(self, figure: Figure, sentence: Speech) -> bool:
        shares = [one for one in self._near(sentence) if one < 100]
        of_shares = [100 - one for one in shares] + [
            abs(a + sign * b) for a, b in combinations(shares, 2) for sign in (1, -1)
        ]
        if figure.is_among(sorted(of_shares)) or figure.is_among(self._summaries, (1, 100)):
            return True
        return self._follows(figure, sentence, shares_of, (1,))

    def _is_amount(self, figure: Figure, sentence: Speech) -> bool:
        factors: tuple[float, ...] = (1, 1 / 100, 12, 1 / 12) if figure.is_money else UNITS
        if self._counts_in_thousands or not (figure.is_money or figure.is_scaled):
            factors = (*factors, *THOUSANDS)
        if figure.is_among(self.numbers, factors) or figure.is_among(self._summaries, factors):
            return True
        if self._follows(figure, sentence, amounts_of, (1, 1 / 100)):
            return True
        # An invoice adds up the lines that it has shown.
        shown = [cents(one) for values in self._shown.values() for one in values[:MAX_SHOWN]][-MAX_SHOWN:]
        return any(
            self._run.derivations.give(cents(one), shown, set(shown), self.vantage) is True for one in figure.values
        )

    def _follows(self, figure: Figure, sentence: Speech, work_out: Arithmetic, factors: tuple[float, ...]) -> bool:
        if any(figure.is_among(sorted(work_out(group)), factors) for group in (self._near(sentence), *self._groups)):
            return True
        if len(self.numbers) > MAX_OPERANDS:
            return False
        any_two = sorted(work_out([*self.numbers, *self._derived[-MAX_SHOWN:]]))
        return figure.is_among(any_two, factors) and not figure.is_by_chance(any_two, factors)

    def _near(self, sentence: Speech) -> list[float]:
        """Returns the sentence's other figures, those that the answer has worked out, and those in no table."""
        return [*self._shown.get(sentence, [])[:MAX_SHOWN], *self._derived[-MAX_SHOWN:], *self._loose]

    @lazy
    def _tables(self) -> dict[Pool, list[Any]]:
        found = {pool: rows_in(pool.values[0]) for pool in self._pools if pool.values}
        return {pool: rows for pool, rows in found.items() if rows and len(rows) > 1}

    @lazy
    def _loose(self) -> list[float]:
        """The latest come first. A query's own numbers and a schema's sample rows are no data."""
        pools = [pool for pool in self._pools if not any(type(text) is str and is_sql(text) for text in pool.scalars)]
        outside = [Pool([_beside_rows(pool.values[0])]) if pool in self._tables else pool for pool in pools]
        return list(dict.fromkeys([one for pool in outside for one in numbers_in(pool) if one not in YEARS]))[
            :MAX_OPERANDS
        ]

    @lazy
    def _groups(self) -> list[list[float]]:
        tables = [list(groups_in(rows)) for rows in islice(self._tables.values(), MAX_TABLES)]
        # Tables of one length may be read side by side.
        paired = [
            [*one, *other]
            for first, second in combinations(tables, 2)
            for one, other in zip(first, second, strict=False)
        ]
        return [[*group, *self._loose[:MAX_BESIDE]] for groups in tables for group in groups] + paired

    @lazy
    def _summaries(self) -> list[float]:
        return sorted({one for rows in self._tables.values() for one in summaries_of(rows)})

    @lazy
    def _counts_in_thousands(self) -> bool:
        return any(counts_in_thousands(text) for pool in self._pools for text in pool.scalars if type(text) is str)


def _grams(sentence: Speech) -> set[str]:
    """Returns its words or, in a script without spaces, its pairs of ideographs."""
    return {*sentence.topic, *_IDEOGRAPHS.findall(sentence.text)}


def _beside_rows(result: Any) -> list[Any]:
    return [value for value in result.values() if type(value) is not list] if type(result) is dict else []
