"""`same_item`: values that were taken from one list item, or from one call, must stay together."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from msgspec.structs import replace

from firstfault.contracts import format
from firstfault.contracts.forms.form import Judgement, NotApplied, SourceForm, combined, shown
from firstfault.contracts.mismatch import mismatch
from firstfault.contracts.paths import Path
from firstfault.contracts.scope import Absence, Scope
from firstfault.contracts.source_text import Parse, parse_keys
from firstfault.contracts.sources import Calls, Constant, Groups, Source
from firstfault.model.redaction import Redactor
from firstfault.run.step import Step
from firstfault.run.vantage import OVER_BUDGET
from firstfault.values.content import REDACTED, Missing, holds_redaction
from firstfault.values.english.fields import is_money
from firstfault.values.english.prose import RULED_OUT
from firstfault.values.index import Index, fewest
from firstfault.values.mentions import mentions
from firstfault.values.numbers import number
from firstfault.values.paths import EACH_VALUE, Keys, Values, last_name, spell, walk
from firstfault.values.pool import Pool, is_text
from firstfault.values.statements import stated
from firstfault.values.sums import MAX_PLAIN_COUNT

MAX_NAMED = 200
"""In a longer list, some item is always named by accident."""
MAX_TRIED = 32
"""A longer list is indexed."""
MIN_WORD_CHARS = 4
TOO_MANY_TO_NAME = Missing("the list is so long that the user's words name some item by accident")

ItemKey = list[tuple[Keys, Pool]]
"""Fields of an item, each with the values of which it must have one."""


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
                return values if isinstance(values, Missing) else NotApplied(f"{source.text} has no value")
            key.append((keys, Pool(values)))
        failure: str | Missing | None = None
        for step, items in self._candidates(key, scope):
            if isinstance(items, Missing):
                return items
            if isinstance(chosen := self._chosen(step, items, key, scope), Missing):
                return chosen
            if chosen:
                scope.note_read(step)
                found = self._judge_chosen(chosen, items, step, scope, redactor)
                if found is None or isinstance(found, NotApplied):
                    return found
                failure = failure or found
        if isinstance(self._items, Calls):
            scope.doubt_absence(self._items.path)
        return scope.doubt or failure or self._no_such_item(scope)

    def _no_such_item(self, scope: Scope) -> NotApplied:
        """An item that is nowhere is a matter for `found_in`, unless the contract misspells its list or its key."""
        items = next(self._items.groups(scope), (None, []))[1]
        for keys, _ in self._key:
            if isinstance(items, list) and not walk(items, (EACH_VALUE, *keys)):
                scope.absences.append(Absence(spell(self._items.text, keys), items, (EACH_VALUE, *keys)))
        return NotApplied(f"there is no {self._subject.removeprefix('the ')}")

    def _candidates(self, key: ItemKey, scope: Scope) -> Groups:
        """Yields the lists to look in. Among many calls, it leaves out those in which no item fits the key."""
        source = self._items
        if not isinstance(source, Calls) or source.path.function:
            yield from source.groups(scope)
            return
        fields = [scope.views(_field_of(source.path, keys)) for keys, _ in key]
        for index, *by_field in zip(scope.views(source.path), *fields, strict=False):
            if index.is_short:
                calls = scope.earlier(index.entries)
            else:
                fitting = fewest(zip(by_field, [pool for _, pool in key], strict=True))
                # Calls that cannot be read matter only if no item fits, so they come last.
                doubtful = [scope.run.origins.unordered(index, scope.step), *[field.doubtful for field in by_field]]
                calls = chain(scope.earlier_of_any(fitting), scope.earlier_of_any(doubtful))
            for call, doubt in calls:
                pool = doubt or index.pool(call)
                yield call, pool if isinstance(pool, Missing) else pool.values

    def _chosen(self, step: Step, items: list[Any], key: ItemKey, scope: Scope) -> Values:
        if len(items) > MAX_TRIED and isinstance(self._items, Calls):
            fields = [(self._item_index(step, items, keys, scope), pool) for keys, pool in key]
            lists = [*fewest(fields), *[index.doubtful for index, _ in fields]]
            items = [items[position] for position in sorted(set().union(*lists))]
        chosen = []
        for item in items:
            if (matches := _matches(item, key)) is True:
                chosen.append(item)
            elif matches:
                return matches
        return chosen

    def _item_index(self, step: Step, items: list[Any], keys: Keys, scope: Scope) -> Index[int]:
        def pool_at(position: int) -> Pool | Missing:
            values = walk(items[position], keys)
            return values if isinstance(values, Missing) else Pool(values)

        return scope.workspace.kept((self, step, keys), lambda: Index(list(range(len(items))), pool_at))

    def _judge_chosen(
        self, chosen: list[Any], items: list[Any], origin: Step, scope: Scope, redactor: Redactor
    ) -> Judgement:
        """Where several items have the key, one that fits is enough."""
        fits = [
            combined(self._judge_field(item, *has, origin, scope, redactor) for has in self._has) for item in chosen
        ]
        if all(isinstance(fit, str | Missing) for fit in fits):
            return fits[0]
        if self._names:
            return self._judge_choice(chosen, items, scope)
        return None if None in fits else next(fit for fit in fits if isinstance(fit, NotApplied))

    def _judge_field(
        self, item: Any, field: str, keys: Keys, source: Source, origin: Step, scope: Scope, redactor: Redactor
    ) -> Judgement:
        theirs, ours = walk(item, keys), source.values(scope)
        if isinstance(theirs, Missing):
            return theirs
        if isinstance(ours, Missing):
            return ours
        if not theirs:
            scope.absences.append(Absence(spell(self._items.text, keys), item, keys))
        if not theirs or not ours:
            return NotApplied(f"{source.text if theirs else spell(self._items.text, keys)} has no value")
        pool = Pool(theirs)
        for value in [value for value in ours if value not in pool]:
            if holds_redaction([theirs, value]):
                return REDACTED
            excused = self._asked_for(value, source, keys, origin, scope)
            if isinstance(excused, Missing):
                return excused
            if not excused:
                has = redactor.show(theirs[0], revealed=redactor.reveals(keys), field=last_name(keys))
                if isinstance(source, Constant):
                    return f"{self._subject} has {field} {has}, expected {source.text}"
                relation = mismatch(value, theirs, Path("item", keys), scope.apart(item=item), redactor)
                scope.mismatch = relation.of(source.text)
                given = shown(source, value, redactor, relation.field)
                other = "another" if given == has else given
                return f"{self._subject} has {field} {has}, but {source.text} is {other}{relation.words}"
        return None

    def _asked_for(self, value: Any, source: Source, keys: Keys, origin: Step, scope: Scope) -> bool | Missing:
        """The user may override an item's value. But one that another item has was more likely taken from there."""
        if self.reads_output or isinstance(source, Constant):
            return False
        request = scope.run.request(scope.step)
        asked = request if isinstance(request, Missing) else _gives(request, value, source.name)
        listed = asked and self._is_listed_since(origin, value, keys, scope)
        return listed if isinstance(listed, Missing) else not listed and asked

    def _is_listed_since(self, origin: Step, value: Any, keys: Keys, scope: Scope) -> bool | Missing:
        if not isinstance(self._items, Calls):
            listed = walk(self._items.values(scope), (EACH_VALUE, *keys))
            return isinstance(listed, list) and value in Pool(listed)
        for field in scope.views(_field_of(self._items.path, keys)):
            for call, doubt in scope.earlier_of_any(field.candidates(value)):
                if doubt is OVER_BUDGET:
                    return doubt
                if call.order < origin.order:
                    return False
                if field.has(call, value):
                    return True
                if call is origin:
                    return False
        return False

    def _judge_choice(self, chosen: list[Any], items: list[Any], scope: Scope) -> Judgement:
        for field, keys in self._names.items():
            if not any(_each(items[:MAX_TRIED], keys)):
                scope.absences.append(Absence(f"{self._items.text}.{field}", items, (EACH_VALUE, *keys)))
        if len(chosen) == len(items):
            return None
        request = scope.run.request(scope.step)
        if isinstance(request, Missing) or len(items) > MAX_NAMED:
            return request if isinstance(request, Missing) else TOO_MANY_TO_NAME
        named = named_items(request, items, list(self._names.values()))
        if not named or all(any(item is one for one in named) for item in chosen):
            return None
        return f"the user named an item by its {' or '.join(self._names)}, but {self._subject} is another"


def _field_of(items: Path, keys: Keys) -> Path:
    return replace(items, keys=(*items.keys, *keys))


def _gives(request: str, value: Any, field: str) -> bool:
    """A count, as in "for 2 nights", names no price."""
    amount = number(value)
    if amount is not None and amount <= MAX_PLAIN_COUNT and amount == int(amount) and is_money(field):
        return amount in stated(request, "amounts")
    return mentions(request, value)


def named_items(request: str, items: list[Any], fields: list[Keys]) -> list[Any]:
    """Returns those that the words single out. "Ana Cole" names her, and not Ben Cole, of whom it says only a part."""
    if len(items) > MAX_NAMED:
        return []
    request = RULED_OUT.sub(".", request)
    # A field by which all are named, such as the day of each flight, singles out none.
    fields = [keys for keys in fields if not all(mentions(request, name) for name in _each(items, keys))]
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
    parts = [str(part).casefold() for part in words if mentions(request, part)]
    return [*parts, str(name).casefold(), True] if mentions(request, name) else parts


def _matches(item: Any, key: ItemKey) -> bool | Missing:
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
