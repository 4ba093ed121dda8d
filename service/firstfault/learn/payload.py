"""One recorded value, indexed so that the miner can ask where in it another value stands."""

import json
from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple

from firstfault.learn.layout import Layout
from firstfault.values.content import Missing
from firstfault.values.mentions import mentions
from firstfault.values.paths import EACH_VALUE, Keys, sizes, spell, summed
from firstfault.values.pool import forms, is_text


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
        """Each path that holds the value, with `size` or `sum` if it takes that to get it."""
        found = {where for form in forms(value, offered=False) for where in self._index.get(form, ())}
        found.update([(keys, "") for keys, text in self._texts if mentions(text, value)])
        return found

    @cached_property
    def _index(self) -> dict[Hashable, list[tuple[Keys, str]]]:
        index: dict[Hashable, list[tuple[Keys, str]]] = {}
        for keys, held in self._held.items():
            counted = sizes([value for value in held if type(value) is list])
            totals = summed(held) if EACH_VALUE in keys and type(held[0]) is not dict else []
            for function, values in (("", self[keys]), ("size", counted), ("sum", totals)):
                if isinstance(values, Missing):
                    continue
                for form in {form for value in values for form in forms(value, offered=True)}:
                    index.setdefault(form, []).append((keys, function))
        return index

    @cached_property
    def _texts(self) -> list[tuple[Keys, str]]:
        texts = [(keys, "\n".join(filter(is_text, held))) for keys, held in self._held.items()]
        return [(keys, text) for keys, text in texts if text]
