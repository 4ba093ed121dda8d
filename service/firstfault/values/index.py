"""Narrow a search among many pools, such as a run's results. To ask each for each value would cost quadratic time."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any, Generic, TypeVar

from firstfault.lazy import lazy
from firstfault.values.clues import Table, clues, offers
from firstfault.values.content import Missing
from firstfault.values.pool import Pool, forms

T = TypeVar("T")
FEW = 8
"""Up to this many entries are asked one by one, which is cheaper than to build tables."""


class Index(Generic[T]):
    """Entries that each have a pool. It gives lists of candidates, in the entries' order, for the caller to ask."""

    def __init__(self, entries: list[T], read: Callable[[T], Pool | Missing]) -> None:
        self.entries = entries
        self.is_short = len(entries) <= FEW
        self._read = read
        self._pools: dict[T, Pool | Missing] = {}
        self._tables: dict[Hashable, dict[Any, list[T]]] = {}

    def pool(self, entry: T) -> Pool | Missing:
        if (pool := self._pools.get(entry)) is None:
            pool = self._pools[entry] = self._read(entry)
        return pool

    def has(self, entry: T, value: Any) -> bool:
        return type(pool := self.pool(entry)) is Pool and value in pool

    def doubt(self, entry: T) -> Missing | None:
        """Returns why an entry may have a value that was not found in it."""
        pool = self.pool(entry)
        return pool if isinstance(pool, Missing) else pool.doubt

    @lazy
    def doubtful(self) -> list[T]:
        return list(filter(self.doubt, self.entries))

    def table(self, name: Hashable, keys_of: Callable[[Pool], Iterable[Hashable]]) -> dict[Any, list[T]]:
        """Returns the entries under each of their keys. A table is built when it is first asked for."""
        if (table := self._tables.get(name)) is None:
            table = self._tables[name] = {}
            for entry in self.entries:
                if type(pool := self.pool(entry)) is Pool:
                    for key in set(keys_of(pool)):
                        table.setdefault(key, []).append(entry)
        return table

    def candidates(self, value: Any) -> Iterable[list[T]]:
        """Returns lists of the entries that may have the value. The cheapest tables are asked first."""
        return (self.entries,) if self.is_short else self._candidates(value)

    def may_have(self, value: Any) -> bool:
        """For a caller with so many values that even a short index is worth its tables."""
        return any(self._candidates(value))

    def with_copy(self, value: Any) -> list[T]:
        """Returns the likeliest candidates: the entries with a value that Python takes for the same."""
        return [] if type(value) in (dict, list) else self.table("scalars", _scalars).get(value, [])

    def _candidates(self, value: Any) -> Iterator[list[T]]:
        if copies := self.with_copy(value):
            yield copies
        for table, clue in clues(value):
            if entries := self.table(table, partial(offers, table=table)).get(clue):
                yield entries

    def held_by(self, pool: Pool) -> list[list[T]]:
        """Returns lists of the entries that have a value which the pool may hold."""
        if pool.prose is None:
            sought = self.table("sought forms", _sought_forms)
            return [sought[form] for form in pool.by_form if form in sought]
        sought = self.table("clues", _all_clues)
        offered = [(table, clue) for table in self._tables_of_clues for clue in offers(pool, table)]
        return [sought[clue] for clue in offered if clue in sought]

    @lazy
    def _tables_of_clues(self) -> list[Table]:
        return list({table: None for table, _ in self.table("clues", _all_clues)})


def fewest(searches: Iterable[tuple[Index[T], Pool]]) -> list[list[T]]:
    """Returns the shortest of the searches' candidates. An entry that must match them all is among each one's."""
    return min([index.held_by(pool) for index, pool in searches], key=lambda lists: sum(map(len, lists)))


_scalars = attrgetter("scalars")


def _sought_forms(pool: Pool) -> list[Hashable]:
    return [form for value in pool.scalars for form in forms(value, offered=False)]


def _all_clues(pool: Pool) -> list[Hashable]:
    return [clue for value in pool.scalars for clue in clues(value)]
