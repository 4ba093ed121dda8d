"""Where the values of one field stand elsewhere in their runs, and how often they would by chance."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import Any

from firstfault.learn.chance import by_luck, is_significant, nearly_all, rate
from firstfault.learn.layout import Layout, Sort, related
from firstfault.learn.payload import Payload, Place
from firstfault.learn.sites import Case
from firstfault.values.numbers import number
from firstfault.values.statements import is_distinctive

MAX_VALUES_OF_A_CASE = 3
SHUFFLES = 3
MAX_SHUFFLED = 30
SCALES = (100, 1000, 1_000_000, 60, 3600, 1024)
"""Cents, thousandths, millionths, minutes, hours and binary units."""
TRIED = 500
"""About how many pairs of a field and a place are compared at one site."""

Row = tuple[Case, Any]
Finder = Callable[[Case, Any], Iterable[Place]]


def rows_of(field: Layout, cases: Iterable[Case], payload: Callable[[Case], Payload]) -> list[Row]:
    return [(case, value) for case in cases for value in payload(case)[field.keys][:MAX_VALUES_OF_A_CASE]]


class FieldOrigins:
    def __init__(self, field: Layout, rows: list[Row], find: Finder) -> None:
        self.field, self.rows, self._find = field, rows, find
        self.at: dict[Place, set[int]] = {}
        """The rows whose value each place holds."""
        for position, row in enumerate(rows):
            for place in self._places(*row):
                self.at.setdefault(place, set()).add(position)

    def _places(self, case: Case, value: Any) -> list[Place]:
        is_number = self.field.sort is Sort.NUMBER
        places = [place for place in self._find(case, value) if is_number or place.is_plain]
        if is_number and (amount := number(value)):
            for scale in SCALES:
                for sign, other in (("*", amount / scale), ("/", amount * scale)):
                    if other == round(other, 3):
                        found = self._find(case, round(other, 3))
                        places += [p._replace(scale=f" {sign} {scale}") for p in found if p.function != "size"]
        return places

    def runs(self, rows: Iterable[int]) -> int:
        return len({self.rows[row][0].number for row in rows})

    def covers_most(self, place: Place) -> bool:
        return nearly_all(len(self.at[place]), len(self.rows))

    @cached_property
    def _by_chance(self) -> tuple[Counter[Place], int]:
        """Each value is looked for in other runs than its own."""
        hits: Counter[Place] = Counter()
        trials = 0
        rows = self.rows[:: len(self.rows) // MAX_SHUFFLED + 1]
        for position, (case, value) in enumerate(rows):
            others = [other for other, _ in (*rows[position:], *rows[:position]) if other.number != case.number]
            for other in others[:: len(others) // SHUFFLES or 1][:SHUFFLES]:
                hits.update(set(self._places(other, value)))
                trials += 1
        return hits, trials

    def chance(self, place: Place) -> float:
        hits, trials = self._by_chance
        return rate(hits[place], trials)

    def explains(self, place: Place, among: Collection[int], tried: int = TRIED) -> bool:
        """Whether the place holds the values of more of these rows than chance would have it."""
        held = self.at[place].intersection(among)
        if not held:
            return False
        if self.field.sort is Sort.ID and (
            related(self.field.keys, place.keys) or all(is_distinctive(self.rows[row][1]) for row in held)
        ):
            return True
        tried = 1 if place.root == "request" or related(self.field.keys, place.keys) else tried
        return is_significant(by_luck(self.runs(held), self.runs(among), self.chance(place)), tried)

    def rank(self, place: Place, among: Collection[int]) -> tuple[Any, ...]:
        """The likeliest source sorts first."""
        return (
            -len(self.at[place].intersection(among)),
            not place.is_plain,
            ("input", "received", "context", "calls", "output", "request").index(place.root),
            place.keys[:1] == ("input",),
            not related(self.field.keys, place.keys),
            place.keys[-1:] != self.field.keys[-1:],
            -len(self.at[place]),
            len(place.keys),
            place.text,
        )

    def ranked(self, among: Collection[int] | None = None) -> list[Place]:
        rows = range(len(self.rows)) if among is None else among
        return sorted(self.at, key=lambda place: self.rank(place, rows))


def argument_origins(field: Layout, cases: Iterable[Case]) -> FieldOrigins:
    return FieldOrigins(field, rows_of(field, cases, lambda case: case.made), Case.places)
