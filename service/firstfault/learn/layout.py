"""The layout of a step's arguments or result over many runs: its fields, and what sort of value each holds."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from typing import Any

from firstfault.learn.chance import nearly_all
from firstfault.values.dates import moment
from firstfault.values.english.fields import (
    EMPTY_WORDS,
    ENVELOPES,
    good_flag,
    is_approval,
    is_category,
    is_measure,
    is_money,
    is_personal,
    is_status,
    may_name_a_thing,
    names_an_id,
    names_prose,
)
from firstfault.values.english.names import stems
from firstfault.values.english.prose import reports_success, reports_trouble
from firstfault.values.numbers import number
from firstfault.values.paths import EACH_KEY, EACH_VALUE, Keys, last_name
from firstfault.values.statements import id_format, is_distinctive

MAX_DEPTH = 8
MAX_ITEMS = 200
"""Of one list. Later items are not learned from."""
MAX_FIELDS = 80
MAX_WORDS = 4
MAX_CATEGORIES = 12
MIN_DIFFERENT_IDS = 3
MAX_PREFIX_CHARS = 6
MAX_ENVELOPE_FIELDS = 4
_SAMPLE = 200
_NO = ("false", "n", "no")
_FIELD_NAME = re.compile(r"[@$_]?[^\W\d_]+\d{0,3}(?:[_ -][^\W\d_]+\d{0,2}|(?<=\d)[^\W\d_]+\d{0,2}|_\d{1,2}[a-z]?){0,8}")
MAX_STATUS_CHARS = 40
MAX_SWITCH_WORDS = 3
MIN_SERIAL_DIGITS = 5
_SPACED_ID = re.compile(r"(?=.*\d)(?=.*[A-Z])[A-Z\d]{1,6}(?: [A-Z\d]{1,6}){1,7}", re.ASCII)
_CODE = re.compile(r"[A-Z\d]{5,}|[A-Za-z]{1,6}[_-][A-Z\d]{4,}", re.ASCII)
_CATEGORY = re.compile(r"[A-Za-z]{1,20}\d?(?:[_-][A-Za-z]{1,20}){0,3}", re.ASCII)


class Sort(Enum):
    ID = auto()
    DATE = auto()
    NUMBER = auto()
    WORD = auto()
    PROSE = auto()
    FLAG = auto()


class Layout:
    """All that was found at one path."""

    def __init__(self, values: list[Any], keys: Keys = ()) -> None:
        self.keys = keys
        self.nulls = values.count(None)
        self.scalars = [value for value in values if type(value) in (str, int, float, bool)]
        self.lists = [value for value in values if type(value) is list]
        self.maps = [value for value in values if type(value) is dict]
        self.inner: dict[Any, Layout] = {}
        """By field name, or by `*` and `keys()`."""
        if len(keys) >= MAX_DEPTH:
            return
        names = Counter([name for value in self.maps for name in value])
        items = [item for value in self.lists for item in value[:MAX_ITEMS]]
        if _keys_are_data(names, self.maps):
            items += [item for value in self.maps for item in list(value.values())[:MAX_ITEMS]]
            self.inner[EACH_KEY] = Layout(
                [key for value in self.maps for key in list(value)[:MAX_ITEMS]], (*keys, EACH_KEY)
            )
        else:
            # A name seen once may be a customer's, and is too rare to learn from anyway.
            for name in [name for name, times in names.items() if times > 1 and _is_field_name(name)][:MAX_FIELDS]:
                self.inner[name] = Layout([value[name] for value in self.maps if name in value], (*keys, name))
        if items:
            self.inner[EACH_VALUE] = Layout(items, (*keys, EACH_VALUE))

    @classmethod
    def flat(cls, attributes: dict[str, Any]) -> "Layout":
        """Of span attributes, whose keys are never data."""
        layout = cls([])
        layout.inner = {key: cls([], (key,)) for key in attributes}
        return layout

    def __iter__(self) -> Iterator["Layout"]:
        yield self
        for inner in self.inner.values():
            yield from inner

    def at(self, keys: Keys) -> "Layout | None":
        layout: Layout | None = self
        for key in keys:
            layout = layout.inner.get(key) if layout else None
        return layout

    def path_to(self, keys: Keys) -> Keys | None:
        """Returns the path for one place in one value, with `*` for positions and for keys that are data."""
        layout = self
        for key in keys:
            is_item = type(key) is int or (type(key) is str and EACH_KEY in layout.inner)
            if (inner := layout.inner.get(EACH_VALUE if is_item else key)) is None:
                return None
            layout = inner
        return layout.keys

    @property
    def core(self) -> "Layout":
        """What an envelope such as `{data, errors, meta}` holds; without one, this."""
        inner = [layout for key, layout in self.inner.items() if key in ENVELOPES and layout.maps]
        return inner[0].core if len(inner) == 1 and len(self.inner) <= MAX_ENVELOPE_FIELDS else self

    def fields(self) -> list["Layout"]:
        """Those that hold plain values."""
        return [layout for layout in self if layout.scalars]

    @property
    def count(self) -> int:
        return len(self.scalars) + len(self.lists) + len(self.maps)

    @property
    def name(self) -> str:
        return last_name(self.keys)

    @property
    def in_list(self) -> bool:
        return EACH_VALUE in self.keys or EACH_KEY in self.keys

    @cached_property
    def sort(self) -> Sort:
        values = [value for value in self.scalars[:_SAMPLE] if value != ""] or [""]

        def mostly(found: Iterator[object]) -> bool:
            return sum(map(bool, found)) >= 0.7 * len(values)

        if mostly(type(value) is bool for value in values):
            return Sort.FLAG
        if mostly(type(value) is str and moment(value) for value in values):
            return Sort.DATE
        long = any(type(value) is str and len(value.split()) > MAX_WORDS + 2 for value in values)
        if long or (names_prose(self.name) and any(type(value) is str and " " in value for value in values)):
            return Sort.PROSE
        if (
            (names_an_id(self.name) or names_an_id(self.name.removesuffix("s")))
            and len(set(values)) > 1
            and not self.is_category
        ):
            return Sort.ID
        if mostly(number(value) is not None for value in values):
            return Sort.ID if self._are_serials(values) or mostly(str(one)[0] == "+" for one in values) else Sort.NUMBER
        is_id = mostly(
            type(value) is str and (is_distinctive(value) or "@" in value or _SPACED_ID.fullmatch(value))
            for value in values
        )
        is_id = is_id or (
            len(set(values)) >= max(MIN_SERIAL_DIGITS, 0.8 * len(values))
            and mostly(_CODE.fullmatch(str(value)) for value in values)
        )
        return Sort.ID if is_id else Sort.WORD

    def _are_serials(self, values: list[Any]) -> bool:
        """Whole numbers of one length, long and not round, that no name calls an amount."""
        texts = set(map(str, values))
        alike = len({len(text) for text in texts}) == 1 and len(texts) >= MIN_DIFFERENT_IDS
        unround = 2 * sum(text.endswith("0") for text in texts) < len(texts)
        is_amount = any(type(key) is str and (is_money(key) or is_measure(key)) for key in self.keys[-2:])
        return (
            alike
            and unround
            and not is_amount
            and all(text.isdigit() and len(text) >= MIN_SERIAL_DIGITS for text in texts)
        )

    def looks_like(self, other: "Layout") -> bool:
        """Whether an id of the other's could pass for one of these."""
        return other.sort is Sort.ID and not self._looks.isdisjoint(other._looks)

    @cached_property
    def _looks(self) -> frozenset[tuple[str, int]]:
        ids = [str(value) for value in self.scalars[:_SAMPLE] if value != ""]
        return frozenset([(kind := id_format(one), len(one) if kind in ("digits", "long code") else 0) for one in ids])

    @cached_property
    def prefix(self) -> str | None:
        """The one that nearly all of the ids have, such as `ord_`. With several different ids, it is nobody's name."""
        ids = {value for value in self.scalars if type(value) is str} if self.sort is Sort.ID else set()
        formats = Counter(map(id_format, ids))
        usual, times = formats.most_common(1)[0] if formats else ("", 0)
        is_typed = usual.endswith(("_", "-", "/")) and times >= MIN_DIFFERENT_IDS and nearly_all(times, len(ids))
        return usual if is_typed and len(usual) <= MAX_PREFIX_CHARS else None

    @property
    def is_money(self) -> bool:
        return self.sort is Sort.NUMBER and any(type(key) is str and is_money(key) for key in self.keys[-2:])

    @cached_property
    def is_outcome(self) -> bool:
        """Whether it says how a call went: by its name or, as `"st": "sent"` does, by its values."""
        if (
            not self.keys
            or not self.scalars
            or any(type(one) is not str or len(one) > MAX_STATUS_CHARS for one in self.scalars)
        ):
            return False
        sample = self.scalars[:_SAMPLE]
        if is_status(self.name):
            return not may_name_a_thing(self.name) or any(map(_is_status_word, sample))
        # Where healthy runs have "no" too, "yes" answers some other question.
        is_question = good_flag(self.name) is None and any(one.lower() in _NO for one in sample)
        return not is_question and 2 * sum(" " not in one and reports_success(one) for one in sample) > len(sample)

    @cached_property
    def is_category(self) -> bool:
        """Whether the values are a few words of the application's own, which a contract may therefore name."""
        distinct = set(self.scalars)
        few = len(distinct) <= min(MAX_CATEGORIES, len(self.scalars) / 2)
        if not few or not all(type(value) is str and _CATEGORY.fullmatch(value) for value in distinct):
            return False
        # Three capitals may be an airport. More are a constant of some program.
        is_constant = all(value.isupper() and len(value) > 3 for value in distinct) and not is_personal(self.name)
        is_switch = len(distinct) <= MAX_SWITCH_WORDS <= len(self.scalars) / 4 and all(map(_is_program_word, distinct))
        is_switch = is_switch and (len(distinct) > 1 or not may_name_a_thing(self.name))
        return (
            is_constant
            or (is_switch and not is_personal(self.name))
            or (is_category(self.name) and not may_name_a_thing(self.name))
            or (self.is_outcome and not is_personal(self.name))
        )

    def schema(self, keys: Keys, inner: dict[str, Any]) -> dict[str, Any]:
        """The JSON Schema that holds what lies at a path to `inner`."""
        for depth in reversed(range(len(keys))):
            if keys[depth] is not EACH_VALUE:
                inner = {"properties": {keys[depth]: inner}}
            else:
                inner = {"items" if (outer := self.at(keys[:depth])) and outer.lists else "additionalProperties": inner}
        return inner

    def flatten(self, value: Any, into: dict[Keys, list[Any]]) -> None:
        """Add what one value holds at each path, lists and maps included."""
        if value is None:
            return
        into.setdefault(self.keys, []).append(value)
        inner = self.inner
        if type(value) is dict and EACH_KEY not in inner:
            for name, held in value.items():
                if name in inner:
                    inner[name].flatten(held, into)
        elif type(value) in (dict, list) and EACH_VALUE in inner:
            for item in list(value.values() if type(value) is dict else value)[:MAX_ITEMS]:
                inner[EACH_VALUE].flatten(item, into)
            if type(value) is dict and value:
                into.setdefault(inner[EACH_KEY].keys, []).extend(list(value)[:MAX_ITEMS])


def _is_status_word(word: str) -> bool:
    return reports_success(word) or reports_trouble(word) or is_approval(word) or word.lower().endswith("ed")


def _is_program_word(word: str) -> bool:
    return word.islower() or len(word) == 1


def _is_field_name(name: str) -> bool:
    return len(name) <= 48 and sum(map(str.isdigit, name)) <= 3 and _FIELD_NAME.fullmatch(name) is not None


def _keys_are_data(names: Counter[str], maps: list[dict[str, Any]]) -> bool:
    """Whether these are tables keyed by an id or a name, and not records with fields."""
    if not names:
        return False
    if 2 * sum(map(_is_field_name, names)) < len(names):
        return True
    filled = sum(map(bool, maps))
    kinds = {float if type(held) is int else type(held) for value in maps for held in value.values()} - {type(None)}
    alike = len(kinds) <= 1 and not any(map(names_an_id, names))
    return alike and len(names) > 1.5 * names.total() / filled + 1 and max(names.values()) < 0.8 * filled


def related(first: Keys, second: Keys) -> bool:
    """Whether two paths end in names with a word in common."""
    return not _tail_words(first).isdisjoint(_tail_words(second))


def _tail_words(keys: Keys) -> frozenset[str]:
    names = [key for key in keys if type(key) is str and key not in ("input", "output")]
    found = stems(names[-1]) - EMPTY_WORDS if names else frozenset()
    return found or (stems(names[-2]) - EMPTY_WORDS if len(names) > 1 else stems("".join(names)))
