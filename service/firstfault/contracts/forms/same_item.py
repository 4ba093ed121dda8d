"""`same_item`: values that were taken from one list item, or from one call, must stay together."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

from firstfault.contracts import format
from firstfault.contracts.forms.form import Judgement, SourceForm, shown
from firstfault.contracts.scope import Scope
from firstfault.contracts.source_text import Parse, parse_keys
from firstfault.contracts.sources import Calls, Constant, Keys, Source, note_read, walk
from firstfault.report.redaction import Redactor
from firstfault.run.content import REDACTED, Missing, holds_redaction
from firstfault.run.values import Pool, is_mentioned, is_text

MAX_NAMED = 200
"""In a longer list, some item is always named by accident."""
MIN_WORD_CHARS = 4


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
        others: list[Any] = []
        for step, items in self._items.groups(scope):
            if isinstance(items, Missing):
                return items
            others += items
            matches = [_matches(item, key) for item in items]
            if unread := next((match for match in matches if isinstance(match, Missing)), None):
                return unread
            if chosen := list(compress(items, matches)):
                note_read(scope, step)
                misfits = [self._judge_item(item, others, scope, redactor) for item in chosen]
                found = misfits[0] if all(misfits) else self._judge_choice(chosen, items, scope)
                if found is None:
                    return None
                judgement = judgement or found
        # An item that is nowhere is a matter for `found_in`.
        if isinstance(self._items, Calls):
            self._items.doubt_absence(scope)
        return scope.doubt or judgement

    def _judge_item(self, item: Any, others: list[Any], scope: Scope, redactor: Redactor) -> Judgement:
        for field, keys, source in self._has:
            theirs, ours = walk(item, keys), source.values(scope)
            if isinstance(theirs, Missing) or isinstance(ours, Missing):
                return theirs if isinstance(theirs, Missing) else ours  # type: ignore[return-value]
            pool = Pool(theirs)
            for value in [value for value in ours if value not in pool] if theirs else ():
                if holds_redaction([theirs, value]):
                    return REDACTED
                if excused := self._asked_for(value, source, keys, others, scope):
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

    def _asked_for(self, value: Any, source: Source, keys: Keys, others: list[Any], scope: Scope) -> bool | Missing:
        """The user may override an item's value. But one that another item has was more likely taken from there."""
        if self.reads_output or isinstance(source, Constant) or value in Pool(list(_each(others, keys))):
            return False
        request = scope.trial.run.request(scope.step)
        return request if isinstance(request, Missing) else is_mentioned(request, value)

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


def named_items(request: str, items: list[Any], fields: list[Keys]) -> list[Any]:
    """Those that the words single out. "Ana Cole" names her, and not Ben Cole, of whom it says only a part."""
    # A field by which all are named, such as the day of each flight, singles out none.
    fields = [
        keys for keys in fields if not all(is_mentioned(request, name) for name in _each(items[:MAX_NAMED], keys))
    ]
    said = [
        {(keys, part) for keys in fields for name in _each([item], keys) for part in _said_of(name, request)}
        for item in items[:MAX_NAMED]
    ]
    distinct = {frozenset(parts) for parts in said}
    if len(distinct) < 2 or len(items) > MAX_NAMED:
        return []
    return [
        item for item, parts in zip(items, said, strict=True) if parts and not any(parts < other for other in distinct)
    ]


def _said_of(name: Any, request: str) -> list[Any]:
    """People say "the Rotterdam one" for "Rotterdam North Depot". True stands for the whole name."""
    words = [word for word in name.split() if word.isalpha() and len(word) >= MIN_WORD_CHARS] if is_text(name) else []
    parts = [str(part).casefold() for part in words if is_mentioned(request, part)]
    return [*parts, str(name).casefold(), True] if is_mentioned(request, name) else parts


def _matches(item: Any, key: list[tuple[Keys, Pool]]) -> bool | Missing:
    for keys, pool in key:
        values = walk(item, keys)
        if isinstance(values, Missing):
            return values
        if not any(type(value) not in (dict, list) and value in pool for value in values):
            return False
    return True


def _each(items: list[Any], keys: Keys) -> Iterator[Any]:
    for item in items:
        if not isinstance(values := walk(item, keys), Missing):
            yield from values
