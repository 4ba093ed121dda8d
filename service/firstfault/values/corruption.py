"""How a value was damaged on its way between a tool and a model. A change that may be meant is not damage."""

import re
from typing import Any

from firstfault.values.content import MAX_COMPARED_DEPTH, as_text
from firstfault.values.numbers import number

MIN_ID = 2**24
"""From here on, single precision rounds a whole number. Double precision does from 2**53."""
ROUNDING = 1e-6
MIN_CUT_CHARS = 20
_NOTHING = re.compile(r"\s*(?:|None|null|undefined|\{\}|\[\]|\[object Object\](?:,\[object Object\])*)\s*")
_SPELLING = re.compile(r"""[\s"'\\]+|true|false|null|True|False|None""")
_CUT_MARK = re.compile(r"(?:\.\.\.|…|[\[(<][^\[\](){}<>]*(?:truncat|omitted|more|cut)[^\[\](){}<>]*[\])>]|\s)+$", re.I)


def changed_id(sent: Any, received: Any, depth: int = 0) -> str | None:
    """Returns what happened to an id that both sides have in the same place, or None."""
    if depth > MAX_COMPARED_DEPTH:
        return None
    if type(sent) is dict and type(received) is dict:
        pairs = [(value, received[key]) for key, value in sent.items() if key in received]
    elif type(sent) is list and type(received) is list and len(sent) == len(received):
        pairs = list(zip(sent, received, strict=True))
    else:
        return _changed_scalar(sent, received)
    return next(filter(None, (changed_id(one, other, depth + 1) for one, other in pairs if one != other)), None)


def _changed_scalar(sent: Any, received: Any) -> str | None:
    if (
        type(sent) is str
        and sent.isdecimal()
        and len(sent) > 2
        and sent[0] == "0"
        and str(received) == sent.lstrip("0")
    ):
        return "lost its leading zeros"
    whole, arrived = number(sent), number(received)
    if type(whole) is int and arrived is not None and abs(whole) > MIN_ID and whole != arrived:
        return "was rounded" if abs(whole - arrived) <= abs(whole) * ROUNDING else None
    return None


def is_nothing(text: str) -> bool:
    """Whether a text is what a program prints for no value, or for an object that it could not print."""
    return _NOTHING.fullmatch(text) is not None


def is_cut_from(whole: Any, received: str) -> bool:
    """Whether a text is the start of a map or list, and stops in the middle of it."""
    kept = _CUT_MARK.sub("", received[-200:])
    start = received[:-200] + kept
    if len(start) < MIN_CUT_CHARS or start.lstrip()[:1] not in "[{":
        return False
    # The two may have been written by different serialisers. The last few characters may be half of a keyword.
    ours, theirs = _SPELLING.sub("", as_text(whole)), _SPELLING.sub("", start)
    return len(theirs) < len(ours) and ours.startswith(theirs[:-4]) and not kept.rstrip(", ").endswith(("}", "]"))
