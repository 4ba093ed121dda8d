"""`same_item`: values that were taken from one list item, or from one call, must stay together."""

from collections.abc import Iterator
from typing import Any

from firstfault.contracts import format
from firstfault.contracts.forms.form import Judgement, SourceForm, shown
from firstfault.contracts.scope import Scope
from firstfault.contracts.source_text import Parse, parse_keys
from firstfault.contracts.sources import Calls, Constant, Keys, Source, note_read, walk
from firstfault.report.redaction import Redactor
from firstfault.run.content import REDACTED, Missing, holds_redaction
from firstfault.run.values import Pool, is_mentioned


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
            for item in items:
                matches = _matches(item, key)
                if isinstance(matches, Missing):
                    return matches
                if matches:
                    note_read(scope, step)
                    if (found := self._judge_item(item, items, others, scope, redactor)) is None:
                        return None
                    judgement = judgement or found
        # An item that is nowhere is a matter for `found_in`.
        if isinstance(self._items, Calls):
            self._items.doubt_absence(scope)
        return scope.doubt or judgement

    def _judge_item(
        self, item: Any, beside: list[Any], others: list[Any], scope: Scope, redactor: Redactor
    ) -> Judgement:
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
        return self._judge_choice(item, beside, scope) if self._names and len(beside) > 1 else None

    def _asked_for(self, value: Any, source: Source, keys: Keys, others: list[Any], scope: Scope) -> bool | Missing:
        """The user may override an item's value. But one that another item has was more likely taken from there."""
        if self.reads_output or isinstance(source, Constant) or value in Pool(list(_each(others, keys))):
            return False
        request = scope.trial.run.request(scope.step)
        return request if isinstance(request, Missing) else is_mentioned(request, value)

    def _judge_choice(self, item: Any, beside: list[Any], scope: Scope) -> Judgement:
        request = scope.trial.run.request(scope.step)
        if isinstance(request, Missing):
            return request
        named = [
            (field, other)
            for field, keys in self._names.items()
            for other in beside
            if any(is_mentioned(request, name) for name in _each([other], keys))
        ]
        if not named or any(other is item for _, other in named):
            return None
        return f"the user named an item by its {named[0][0]}, but {self._subject} is another"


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
