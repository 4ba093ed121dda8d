"""Whether recorded digests can be compared. Those that cannot always differ, which proves nothing."""

from typing import Any

from firstfault.conventions import DIGEST, DIGEST_CHARS
from firstfault.values.content import CUT_SHORT, Missing

OTHER_SCOPE = Missing("the digests were made with different keys or scopes")
NOT_A_DIGEST = Missing("a digest is compared with a plain value")
_CUT = ""


def tags(value: Any) -> frozenset[str]:
    """The tag of each digest in a value. It stands for the digest's key and scope."""
    if type(value) is dict:
        return frozenset().union(*map(tags, value.values()))
    if type(value) is not str or not value.startswith(DIGEST):
        return frozenset()
    parts = value.split(":")
    return frozenset([parts[1] if len(parts) == 3 and len(parts[2]) >= DIGEST_CHARS else _CUT])


def incomparable(left: Any, right: Any) -> Missing | None:
    ours, theirs = tags(left), tags(right)
    if _CUT in ours or _CUT in theirs:
        return CUT_SHORT
    if ours and theirs:
        return None if ours == theirs else OTHER_SCOPE
    # A test against null or "" asks whether the digest is there.
    plain = right if ours else left if theirs else None
    return NOT_A_DIGEST if type(plain) in (str, int, float) and plain != "" else None
