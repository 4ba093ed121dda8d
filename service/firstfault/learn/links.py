"""Links: an argument that picks out one earlier call, or one item of its result."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from firstfault.learn.layout import Layout, Sort
from firstfault.learn.origins import argument_origins
from firstfault.learn.payload import Payload, Place
from firstfault.learn.sites import Case, Site, Sites
from firstfault.values.paths import EACH_ENTRY, EACH_KEY, EACH_VALUE, Each, Keys, spell, walk
from firstfault.values.pool import Pool

MIN_RUNS = 3
_STEP = re.compile(r'([.[])((?:"(?:[^"\\]|\\.)*")?)')
_RESERVED = frozenset("in true false null".split())


def list_of(keys: Keys) -> Keys:
    """The keys up to the last `*`."""
    return keys[: len(keys) - keys[::-1].index(EACH_VALUE)] if EACH_VALUE in keys else ()


def cel_path(root: str, keys: Keys) -> str | None:
    """None for a path through a list or a table."""
    return spell(root, keys) if all(type(key) is str and key not in _RESERVED for key in keys) else None


def optional(path: str) -> str:
    """In CEL, the value at a path, or null."""
    return _STEP.sub(r"\1?\2", path) + ".orValue(null)"


class Link:
    def __init__(self, sites: Sites, site: Site, field: Layout, place: Place) -> None:
        self.site, self.field, self.place = site, field, place
        self._in_table = place.keys[-1:] == (EACH_KEY,)
        self.items = place._replace(keys=(*place.keys[:-1], EACH_ENTRY) if self._in_table else list_of(place.keys))
        """The list that the id picks from. With no keys, these are whole calls."""
        self.key: Keys = ("key",) if self._in_table else place.keys[len(self.items.keys) :]
        self._sites = sites

    @cached_property
    def fields(self) -> dict[Keys, Layout]:
        """The plain fields of an item, by their keys inside it."""
        start = (*self.items.keys[:-1], EACH_VALUE) if self.items.keys else ("output",)
        layout = self._sites.layout(self.site, self.items._replace(keys=start))
        inside = 0 if not self.items.keys else len(layout.keys) if layout else 0
        prefix: Keys = ("value",) if self._in_table else () if self.items.keys else start
        return {(*prefix, *one.keys[inside:]): one for one in (layout.fields() if layout else ())}

    @property
    def guards(self) -> bool:
        return bool(self.place.tool) and self._sites.tool(self.place.tool).guards

    def pick(self, case: Case, value: Any) -> tuple[Any, list[Any]] | None:
        """The latest item with this id, and all the items beside it."""
        pool = Pool([value])
        for whole in self._wholes(case):
            items = values_at(whole, self.items.keys)
            for item in items:
                if any(type(one) not in (dict, list) and one in pool for one in values_at(item, self.key)):
                    return item, items
        return None

    def _wholes(self, case: Case) -> list[Any]:
        if self.place.root == "received":
            return [case.received.value]
        calls = [call for call in reversed(case.earlier) if call.site.name == self.place.tool]
        return [{"input": call.made.value, "output": call.result.value} for call in calls]

    def exists(self, condition: str) -> str | None:
        """In CEL, that the linked item meets a condition on `x`."""
        several = self.field.keys[-1] is EACH_VALUE
        ours = cel_path(self.site.side, self.field.keys[:-1] if several else self.field.keys)
        theirs = cel_path("x", self.key)
        inner = f"{theirs} {'in' if several else '=='} {ours} && {condition}"
        calls = f"calls({json.dumps(self.place.tool)})"
        if not ours or not theirs or self.place.root != "calls":
            return None
        if not self.items.keys:
            return f"{calls}.exists(x, {inner})"
        # One loop for each list on the way to the item.
        loops, holder, start = [f"{calls}.exists(c, "], "c", 0
        for position, key in enumerate(self.items.keys):
            if isinstance(key, Each):
                if not (items := cel_path(holder, self.items.keys[start:position])):
                    return None
                holder, start = "x" if position == len(self.items.keys) - 1 else f"in{position}", position + 1
                entries = f'.map(k, {{"key": dyn(k), "value": {items}[k]}})' if key is EACH_ENTRY else ""
                loops.append(f"{items}{entries}.exists({holder}, ")
        return "".join(loops) + inner + ")" * len(loops)


def values_at(value: Any, keys: Keys) -> list[Any]:
    found = walk(value, keys)
    return found if isinstance(found, list) else []


def links(sites: Sites, site: Site) -> list[Link]:
    if (found := sites.memo.get((Link, site))) is None:
        found = sites.memo[Link, site] = list(_links(sites, site))
    return found


def _links(sites: Sites, site: Site) -> Iterator[Link]:
    for field in site.made.fields():
        if field.sort not in (Sort.ID, Sort.WORD) or not field.keys or field.is_category:
            continue
        origins = argument_origins(field, site.cases)
        for place in origins.ranked():
            rows = origins.at[place]
            is_result = place.root == "received" or place.keys[:1] == ("output",)
            if (
                not is_result
                or EACH_KEY in place.keys[:-1]
                or origins.runs(rows) < MIN_RUNS
                or 2 * len(rows) < len(origins.rows)
            ):
                continue
            link = Link(sites, site, field, place)
            if link.key and _identifies(link, [origins.rows[row] for row in sorted(rows)]):
                yield link


def _identifies(link: Link, rows: list[tuple[Case, Any]]) -> bool:
    if not link.items.keys:  # The id of a whole call is one that the call made up.
        calls = [(call, value) for case, value in rows for call in case.earlier if call.site.name == link.place.tool]
        holding = [(call, value) for call, value in calls if _holds(call.result, link.key[1:], value)]
        # A lookup's result is full of ids, and only the topmost can be its own.
        is_own = bool(calls) and (calls[0][0].site.acts or link.key[1:-1] == calls[0][0].site.result.core.keys)
        return (
            is_own
            and link.field.sort is Sort.ID
            and 2 * sum(call.mints(value) for call, value in holding) > len(holding)
        )
    if link.field.sort is not Sort.ID and any(field.sort is Sort.ID for field in link.fields.values()):
        return False  # A name picks an item only where items have no ids.
    picked = [found for row in rows if (found := link.pick(*row))]
    keys = [[str(one) for item in items for one in values_at(item, link.key)] for _, items in picked]
    return bool(keys) and all(len(set(ids)) == len(ids) for ids in keys)


def _holds(payload: Payload, keys: Keys, value: Any) -> bool:
    return (keys, "") in payload.find(value)
