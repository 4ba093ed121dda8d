"""`same_item`: values that were taken from one list item, or from one call, must stay together."""

import re
from collections.abc import Iterator
from typing import Any

from firstfault.contracts import format
from firstfault.contracts.earlier import earlier_of_any, note_read
from firstfault.contracts.forms.form import Judgement, SourceForm, shown
from firstfault.contracts.index import Index, fewest
from firstfault.contracts.scope import Scope
from firstfault.contracts.source_text import Parse, parse_keys
from firstfault.contracts.sources import (
    EACH_VALUE,
    Calls,
    Constant,
    Key,
    Keys,
    Source,
    Values,
    as_pool,
    field_index,
    walk,
)
from firstfault.model.redaction import Redactor
from firstfault.run.step import Step
from firstfault.values.content import REDACTED, Missing, holds_redaction
from firstfault.values.equality import Pool, is_among, is_mentioned, is_money, is_text, number
from firstfault.values.statements import stated

MAX_NAMED = 200
"""In a longer list, some item is always named by accident."""
MAX_TRIED = 32
"""A longer list is indexed."""
MIN_WORD_CHARS = 4
MAX_COUNT = 12
_RULED_OUT = re.compile(
    r"\b(?:any\w* (?:\w+ )?but|except|other than|instead of|rather than|not the|(?:don.t|do not) want)(?: [\w-]+){1,4}",
    re.IGNORECASE,
)


class SameItem(SourceForm):
    def __init__(self, entry: format.SameItem, parse: Parse) -> None:
        if not entry.has and not entry.named_by:
            raise ValueError("it checks nothing; add 'has' or 'named_by'")
        self._items = parse(entry.of)
        self._key = [(parse_keys(field), parse(text)) for field, text in entry.key.items()]
        self._has = [
            (field, parse_keys(field), parse(text if isinstance(text, str) else str(text).lower()))
            for field, text in entry.has.items()
        ]
        self._names = {field: parse_keys(field) for field in format.listed(entry.named_by)}
        self._subject = f"the {self._items.text} for {', '.join([source.text for _, source in self._key])}"
        super().__init__([self._items, *[key[1] for key in self._key], *[has[2] for has in self._has]])

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        key = []
        for keys, source in self._key:
            values = source.values(scope)
            if isinstance(values, Missing) or not values:
                return values if isinstance(values, Missing) else None
            key.append((keys, Pool(values)))
        judgement: Judgement = None
        for step, items in self._items.groups_with(scope, key):
            if isinstance(items, Missing):
                return items
            if isinstance(chosen := self._chosen(step, items, key, scope), Missing):
                return chosen
            if chosen:
                note_read(scope, step)
                misfits = [self._judge_item(item, step, scope, redactor) for item in chosen]
                found = misfits[0] if all(misfits) else self._judge_choice(chosen, items, scope)
                if found is None:
                    return None
                judgement = judgement or found
        # An item that is nowhere is a matter for `found_in`.
        if isinstance(self._items, Calls):
            self._items.doubt_absence(scope)
        return scope.doubt or judgement

    def _chosen(self, step: Step, items: list[Any], key: Key, scope: Scope) -> Values:
        if len(items) > MAX_TRIED and isinstance(self._items, Calls):
            fields = [(self._item_index(step, items, keys, scope), pool) for keys, pool in key]
            lists = [*fewest(fields), *[index.unreadable for index, _ in fields]]
            items = [items[position] for position in sorted(set().union(*lists))]
        chosen = []
        for item in items:
            if (matches := _matches(item, key)) is True:
                chosen.append(item)
            elif matches:
                return matches
        return chosen

    def _item_index(self, step: Step, items: list[Any], keys: Keys, scope: Scope) -> Index[int]:
        if (index := scope.trial.memo.get((self, step, keys))) is None:
            positions = list(range(len(items)))
            index = scope.trial.memo[self, step, keys] = Index(positions, lambda at: [as_pool(walk(items[at], keys))])
        return index

    def _judge_item(self, item: Any, origin: Step, scope: Scope, redactor: Redactor) -> Judgement:
        for field, keys, source in self._has:
            theirs, ours = walk(item, keys), source.values(scope)
            if isinstance(theirs, Missing) or isinstance(ours, Missing):
                return theirs if isinstance(theirs, Missing) else ours  # type: ignore[return-value]
            if len(ours) == 1 and is_among(ours[0], theirs):
                continue
            pool = Pool(theirs)
            for value in [value for value in ours if value not in pool] if theirs else ():
                if holds_redaction([theirs, value]):
                    return REDACTED
                if excused := self._asked_for(value, source, keys, origin, scope):
                    if isinstance(excused, Missing):
                        return excused
                    continue
                has = redactor.show(theirs[0], revealed=redactor.reveals([key for key in keys if type(key) is str]))
                wanted = f"expected {source.text}"
                if not isinstance(source, Constant):
                    ours_shown = shown(source, value, redactor)
                    wanted = f"but {source.text} is {'a different ' * (ours_shown == has)}{ours_shown}"
                return f"{self._subject} has {field} {has}, {wanted}"
        return None

    def _asked_for(self, value: Any, source: Source, keys: Keys, origin: Step, scope: Scope) -> bool | Missing:
        """The user may override an item's value. But one that another item has was more likely taken from there."""
        if self.reads_output or isinstance(source, Constant):
            return False
        request = scope.trial.run.request(scope.step)
        asked = request if isinstance(request, Missing) else _gives(request, value, source.name)
        return False if not asked or self._is_listed_since(origin, value, keys, scope) else asked

    def _is_listed_since(self, origin: Step, value: Any, keys: Keys, scope: Scope) -> bool:
        if not isinstance(self._items, Calls):
            pool = as_pool(walk(self._items.values(scope), (EACH_VALUE, *keys)))
            return type(pool) is Pool and value in pool
        for index in self._items.indexes(scope):
            field = field_index(scope, index, keys)
            for call, _ in earlier_of_any(scope, field.holding(value)):
                if call.order < origin.order:
                    return False
                if field.has(call, value):
                    return True
                if call is origin:
                    return False
        return False

    def _judge_choice(self, chosen: list[Any], items: list[Any], scope: Scope) -> Judgement:
        if not self._names or len(chosen) == len(items):
            return None
        request = scope.trial.run.request(scope.step)
        if isinstance(request, Missing):
            return request
        named = named_items(request, items, list(self._names.values()))
        if not named or all(any(item is one for one in named) for item in chosen):
            return None
        return f"the user named an item by its {' or '.join(self._names)}, but {self._subject} is another"


def _gives(request: str, value: Any, field: str) -> bool:
    """A count, as in "for 2 nights", names no price."""
    amount = number(value)
    if amount is not None and amount <= MAX_COUNT and amount == int(amount) and is_money(field):
        return amount in stated(request, "amounts")
    return is_mentioned(request, value)


def named_items(request: str, items: list[Any], fields: list[Keys]) -> list[Any]:
    """Those that the words single out. "Ana Cole" names her, and not Ben Cole, of whom it says only a part."""
    if len(items) > MAX_NAMED:
        return []
    request = _RULED_OUT.sub(".", request)
    # A field by which all are named, such as the day of each flight, singles out none.
    fields = [keys for keys in fields if not all(is_mentioned(request, name) for name in _each(items, keys))]
    said = [
        {(keys, part) for keys in fields for name in _each([item], keys) for part in _said_of(name, request)}
        for item in items
    ]
    distinct = {frozenset(parts) for parts in said}
    if len(distinct) < 2:
        return []
    return [
        item for item, parts in zip(items, said, strict=True) if parts and not any(parts < other for other in distinct)
    ]


def _said_of(name: Any, request: str) -> list[Any]:
    """People say "the Rotterdam one" for "Rotterdam North Depot". True stands for the whole name."""
    words = [word for word in name.split() if word.isalpha() and len(word) >= MIN_WORD_CHARS] if is_text(name) else []
    parts = [str(part).casefold() for part in words if is_mentioned(request, part)]
    return [*parts, str(name).casefold(), True] if is_mentioned(request, name) else parts


def _matches(item: Any, key: Key) -> bool | Missing:
    for keys, pool in key:
        values = walk(item, keys)
        if isinstance(values, Missing):
            return values
        for value in values:
            if type(value) is not dict and type(value) is not list and value in pool:
                break
        else:
            return False
    return True


def _each(items: list[Any], keys: Keys) -> Iterator[Any]:
    for item in items:
        if not isinstance(values := walk(item, keys), Missing):
            yield from values
