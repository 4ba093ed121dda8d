"""How many messages a route gets. A few events are a message each, and a storm is a digest."""

from collections.abc import Sequence
from typing import Literal

from firstfault.issues.times import MINUTE

WINDOW = 10 * MINUTE
MAX_SINGLES = 8
"""Within one window."""
DIGEST_INTERVAL = 5 * MINUTE


def plan(waiting: int, earlier: Sequence[tuple[int, bool]], now: int) -> Literal["singles", "digest", "wait"]:
    """Returns how the waiting events are to be told. `earlier` has each message's time, and whether it was a digest."""
    recent = [(made, is_digest) for made, is_digest in earlier if now - made < WINDOW]
    if any(is_digest and now - made < DIGEST_INTERVAL for made, is_digest in recent):
        return "wait"
    singles = sum(not is_digest for _, is_digest in recent)
    return "singles" if singles + waiting <= MAX_SINGLES else "digest"
