"""One recorded value, by the paths that all runs share."""

import json
from functools import cached_property
from typing import Any, NamedTuple

from firstfault.learn.layout import Layout
from firstfault.values.content import Missing
from firstfault.values.numbers import number
from firstfault.values.paths import EACH_VALUE, Keys, sizes, spell, summed
from firstfault.values.pool import Pool


class Place(NamedTuple):
    """A source, in parts."""

    root: str
    keys: Keys = ()
    tool: str = ""
    function: str = ""
    scale: str = ""
    """Such as " * 100"."""

    @property
    def text(self) -> str:
        path = spell(f"{self.root}({json.dumps(self.tool)})" if self.tool else self.root, self.keys)
        return (f"{self.function}({path})" if self.function else path) + self.scale

    @property
    def is_plain(self) -> bool:
        return not self.function and not self.scale


REQUEST = Place("request")


class Payload:
    def __init__(self, value: Any, layout: Layout) -> None:
        self.value, self.layout = value, layout
        self.recorded = type(value) is not Missing
        self._held: dict[Keys, list[Any]] = {}
        if self.recorded:
            layout.flatten(value, self._held)

    def __getitem__(self, keys: Keys) -> list[Any]:
        """The plain values at a path."""
        return [value for value in self._held.get(keys, ()) if type(value) not in (dict, list) and value != ""]

    def whole(self, keys: Keys) -> list[Any]:
        return self._held.get(keys, [])

    def paths(self) -> list[Keys]:
        return list(self._held)

    def find(self, value: Any) -> set[tuple[Keys, str]]:
        """Returns each path that holds the value, with `size` or `sum` if it takes that to get it."""
        if not self._held:
            return set()
        paths = [self.layout.path_to(spot.keys) for spot in self._pool.spots(value)]
        found = {(keys, "") for keys in paths if keys is not None}
        return found if (amount := number(value)) is None else found.union(self.sizes_and_sums.get(amount, ()))

    @cached_property
    def _pool(self) -> Pool:
        return Pool([self.value], with_keys=True)

    @cached_property
    def sizes_and_sums(self) -> dict[float, set[tuple[Keys, str]]]:
        table: dict[float, set[tuple[Keys, str]]] = {}
        for keys, held in self._held.items():
            for size in sizes([value for value in held if type(value) is list]):
                table.setdefault(size, set()).add((keys, "size"))
            if EACH_VALUE in keys and type(held[0]) is not dict and isinstance(totals := summed(held), list):
                for amount in {*totals, *map(abs, totals)}:
                    table.setdefault(amount, set()).add((keys, "sum"))
        return table
