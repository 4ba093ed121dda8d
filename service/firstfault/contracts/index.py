"""Narrow a search among a run's calls, or a list's items. To try each for each step would make the cost quadratic."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, Generic, TypeVar

from firstfault.lazy import lazy
from firstfault.values.clues import Sort, clues, offers
from firstfault.values.content import Missing
from firstfault.values.equality import Pool, forms

T = TypeVar("T")
FEW = 8
"""So many entries are tried one by one."""


class Index(Generic[T]):
    """It gives lists of candidates, each in the entries' order. The caller still has to try them."""

    def __init__(self, entries: list[T], read: Callable[[T], Sequence[Pool | Missing]]) -> None:
        self.entries = entries
        self.is_short = len(entries) <= FEW
        self._read = read
        self._pools: dict[T, Sequence[Pool | Missing]] = {}
        self._tables: dict[Hashable, dict[Any, list[T]]] = {}

    def pools(self, entry: T) -> Sequence[Pool | Missing]:
        if (pools := self._pools.get(entry)) is None:
            pools = self._pools[entry] = self._read(entry)
        return pools

    def has(self, entry: T, value: Any) -> bool:
        for pool in self.pools(entry):  # noqa: SIM110 - a generator costs more than the test.
            if type(pool) is Pool and value in pool:
                return True
        return False

    def table(self, name: Hashable, keys_of: Callable[[Pool], Iterable[Hashable]]) -> dict[Any, list[T]]:
        """The entries under each of their keys. It is built when it is first asked for."""
        if (table := self._tables.get(name)) is None:
            table = self._tables[name] = {}
            for entry in self.entries:
                for pool in self.pools(entry):
                    for key in keys_of(pool) if type(pool) is Pool else ():
                        if key not in table:
                            table[key] = [entry]
                        elif table[key][-1] is not entry:
                            table[key].append(entry)
        return table

    def holding(self, value: Any) -> Iterable[list[T]]:
        """The entries that may have the value."""
        return (self.entries,) if self.is_short else self._holding(value)

    def holding_exactly(self, value: Any) -> list[T]:
        """Those that have the value as it is. They are the cheapest to find, and most often enough."""
        return self.table("scalars", _scalars).get(value, [])

    def _holding(self, value: Any) -> Iterator[list[T]]:
        yield self.holding_exactly(value) if type(value) not in (dict, list) else []
        for sort, key in clues(value):
            if entries := self.table(sort, partial(offers, sort=sort)).get(key):
                yield entries

    def held_by(self, pool: Pool) -> list[list[T]]:
        """The entries of which the pool may have a value."""
        if not pool.text:
            table = self.table("sought forms", _sought_forms)
            return [table[form] for form in pool.forms if form in table]
        table = self.table("clues", _all_clues)
        return [table[sort, key] for sort in self._sorts for key in offers(pool, sort) if (sort, key) in table]

    @lazy
    def _sorts(self) -> list[Sort]:
        return list({sort: None for sort, _ in self.table("clues", _all_clues)})

    @lazy
    def unreadable(self) -> list[T]:
        """The entries that may have any value."""
        return [one for one in self.entries if any(isinstance(p, Missing) or p.is_redacted for p in self.pools(one))]


def fewest(searches: Iterable[tuple[Index[T], Pool]]) -> list[list[T]]:
    """Where each of several pools must have a value of an entry, the candidates by the one that leaves the fewest."""
    return min([index.held_by(pool) for index, pool in searches], key=lambda lists: sum(map(len, lists)))


_scalars = attrgetter("scalars")


def _sought_forms(pool: Pool) -> list[Hashable]:
    return [form for value in pool.scalars for form in forms(value, offered=False)]


def _all_clues(pool: Pool) -> list[Hashable]:
    return [clue for value in pool.scalars for clue in clues(value)]
