"""Look for a value among others: equal to one of them, or written inside one that is a text."""

import re
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from firstfault.lazy import lazy
from firstfault.values.content import REDACTED, UNREAD_PART, Missing, holds_media, holds_redaction, leaves
from firstfault.values.dates import Moment, moment, same_moment
from firstfault.values.mentions import FIRST_UNSPACED, Prose, is_address, token_of
from firstfault.values.numbers import number, without_noise
from firstfault.values.paths import EACH_KEY, Keys

MAX_NAME_CHARS = 200
"""A longer text is the same only as its exact copy."""
MAX_SCANNED = 200
"""A longer list is searched through its table."""
_HOLDS_MORE = re.compile(rf"[\s/:=,;<>|\"()$€£¥{FIRST_UNSPACED}-\U0010ffff]")


class Spot(NamedTuple):
    """Where in a pool a value stands."""

    keys: Keys
    """From one of the pool's values down. They end in `EACH_KEY` if it is the key of a map."""
    in_prose: bool


class Pool:
    """Values to look in. A map or list stands for all that it holds, and a text for all that it mentions."""

    def __init__(self, values: list[Any], *, with_keys: bool = False, text: str | None = None) -> None:
        """With `with_keys`, the keys of maps count too. `text` is what the values were parsed from."""
        self.values = values
        self._with_keys = with_keys
        self._text = text

    def __contains__(self, value: Any) -> bool:
        if is_among(value, self.values) or is_among(value, self.scalars):
            return True
        if not self.scalars:
            return False
        if not self.by_form.keys().isdisjoint(forms(value, offered=False)) and any(True for _ in self._same_as(value)):
            return True
        return self.prose is not None and self.prose.mentions(value)

    def spots(self, value: Any) -> list[Spot]:
        """Returns each place that has the value, those that have it whole first."""
        whole = dict.fromkeys(map(_typed, self._same_as(value)))
        found = [Spot(keys, False) for scalar in whole for keys in self._keys_of[scalar]]
        if self.prose is None or not self.prose.mentions(value):
            return found
        for text, prose in self._texts.items():
            if _typed(text) not in whole and prose.mentions(value):
                found += [Spot(keys, True) for keys in self._keys_of[_typed(text)]]
        return found or [Spot((), True)]

    @lazy
    def scalars(self) -> list[Any]:
        return leaves(self.values, with_keys=self._with_keys)

    @lazy
    def by_form(self) -> dict[Hashable, list[Any]]:
        table: dict[Hashable, list[Any]] = {}
        for scalar in self.scalars:
            for form in forms(scalar, offered=True):
                table.setdefault(form, []).append(scalar)
        return table

    @lazy
    def prose(self) -> Prose | None:
        """All of the texts as one."""
        texts = list(filter(is_text, [*self.scalars, self._text or ""]))
        return Prose("\n".join(texts)) if texts else None

    @lazy
    def doubt(self) -> Missing | None:
        """Why the pool may have a value that is not found in it."""
        if holds_redaction(self.scalars):
            return REDACTED
        return UNREAD_PART if any(map(holds_media, self.values)) else None

    @lazy
    def _texts(self) -> dict[str, Prose]:
        texts = list(filter(is_text, self.scalars))
        if self.prose and texts == [self.prose.text]:
            return {texts[0]: self.prose}
        return {text: Prose(text) for text in texts}

    @lazy
    def _keys_of(self) -> dict[tuple[type, Any], list[Keys]]:
        table: dict[tuple[type, Any], list[Keys]] = {}
        stack: list[tuple[Keys, Any]] = [((), value) for value in reversed(self.values)]
        while stack:
            keys, value = stack.pop()
            if type(value) is dict:
                stack += [((*keys, key), inner) for key, inner in reversed(value.items())]
                if self._with_keys:
                    stack += [((*keys, EACH_KEY), key) for key in value]
            elif type(value) is list:
                stack += reversed([((*keys, position), inner) for position, inner in enumerate(value)])
            else:
                table.setdefault(_typed(value), []).append(keys)
        return table

    def _same_as(self, value: Any) -> Iterator[Any]:
        wanted = moment(value) if type(value) is str else None
        for form in forms(value, offered=False):
            for scalar in self.by_form.get(form, ()):
                if wanted is None or _holds_moment(moment(scalar), wanted):
                    yield scalar


def _typed(scalar: Any) -> tuple[type, Any]:
    """Python takes true for 1, even as a key."""
    return type(scalar), scalar


def _holds_moment(offered: Moment | None, wanted: Moment) -> bool:
    """A bare time of day is found in any day's moment that has it."""
    return offered is not None and same_moment(offered if wanted.days else offered._replace(days=()), wanted)


def forms(value: Any, *, offered: bool) -> Sequence[Hashable]:
    """Returns keys to look a value up by. One that is sought shares a form with each offered value that is the same.

    Letter case does not count, and 20 is found in a debit of -20. Dates that share a form must still be compared.
    """
    if type(value) is str:
        return _forms_of_text(value, offered) if len(value) <= MAX_NAME_CHARS else (value,)
    if type(value) is int or type(value) is float:
        return _forms_of_number(value, offered)
    return ((bool, value),) if type(value) is bool else ()


def _forms_of_number(amount: float, offered: bool) -> Sequence[Hashable]:
    if amount != amount:
        return ("nan",)
    amount = without_noise(amount)
    return (amount, -amount) if offered and amount < 0 else (amount,)


# The checks of one run ask about the same values.
@lru_cache(maxsize=512)
def _forms_of_text(text: str, offered: bool) -> Sequence[Hashable]:
    if (amount := number(text)) is not None:
        return _forms_of_number(amount, offered)
    if when := moment(text):
        return tuple(_forms_of_moment(when, offered=offered))
    return (token_of(text) if is_address(text) else text.strip().casefold(),)


def _forms_of_moment(when: Moment, *, offered: bool) -> list[Hashable]:
    if not when.days:
        return [("time", when.minute)]
    sought = ["any"] if when.minute is None else [when.minute, None]
    minutes = [when.minute, "any"] if offered else sought
    found: list[Hashable] = [(month, day, minute) for _, month, day in when.days for minute in minutes]
    if when.instant is not None:
        found.append(("instant", when.instant))
    if offered and when.minute is not None:
        found.append(("time", when.minute))
    return found


def is_text(value: Any) -> bool:
    """Whether a value may have others written inside it, as a sentence or a URL does."""
    return type(value) is str and _HOLDS_MORE.search(value) is not None and moment(value) is None


def is_among(value: Any, values: list[Any]) -> bool:
    """Whether a short list has the very value, which settles most searches before any table is built."""
    kind = type(value)
    exact = kind is str or ((kind is int or kind is float) and value not in (0, 1))
    return exact and len(values) < MAX_SCANNED and value in values
