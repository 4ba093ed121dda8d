"""What a commit tells a partition's next owner, who has none of our disk.

    start            judged            forwarded
      │    history     │     replay      │     new
    ──┴────────────────┴─────────────────┴──────────► offsets

History has been judged and exported. It is read again only so that the rest of a trace is never seen without its
beginning. The replay has been forwarded, and may lack verdicts. A few traces that were still open are named as
`stragglers`, and are no part of the history: else one slow run would have all that came after it judged twice.
"""

from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import msgspec

MAX_STRAGGLERS = 256
"""They take half of the 4,096 bytes that a broker allows a commit's metadata by default."""
_TAG_BYTES = 6

Cut = tuple[int, ...]
"""An offset in each of the partitions that are read together. Offsets only grow, so one reader's cuts sort."""
Commit = tuple[int, str]
"""A partition's committed offset, negative if it has none, and its metadata."""


class _Metadata(msgspec.Struct, tag_field="firstfault", tag=1):
    offset: int
    start: int
    judged: int
    forwarded: int
    stragglers: bytes = b""
    held: bool = False


def tag(trace_id: bytes) -> bytes:
    return blake2b(trace_id, digest_size=_TAG_BYTES).digest()


class Checkpoint(NamedTuple):
    offset: Cut
    """The committed offset itself. Everything before it has been judged and exported, with no exception."""
    start: Cut
    judged: Cut
    forwarded: Cut
    stragglers: frozenset[bytes]
    held: bool = False
    """The owner was in `hold` mode, so it had not forwarded the spans of open traces."""

    def commits(self) -> list[Commit]:
        tags = b"".join(sorted(self.stragglers))
        parts = zip(self.offset, self.start, self.judged, self.forwarded, strict=True)
        return [
            (offset, msgspec.json.encode(_Metadata(offset, start, judged, forwarded, tags, self.held)).decode())
            for offset, start, judged, forwarded in parts
        ]

    @classmethod
    def of(cls, commits: Sequence[Commit]) -> "Checkpoint":
        parts = [_read(*commit) for commit in commits]
        tags = b"".join([part.stragglers for part in parts])
        return cls(
            tuple(part.offset for part in parts),
            tuple(part.start for part in parts),
            tuple(part.judged for part in parts),
            tuple(part.forwarded for part in parts),
            frozenset(tags[at : at + _TAG_BYTES] for at in range(0, len(tags), _TAG_BYTES)),
            any(part.held for part in parts),
        )


def _read(offset: int, text: str) -> _Metadata:
    """An offset that an operator or another program set is taken at its word."""
    try:
        found = msgspec.json.decode(text, type=_Metadata)
        if found.offset == offset and 0 <= found.start <= offset <= found.judged <= found.forwarded:
            return found
    except ValueError:
        pass
    offset = max(0, offset)
    return _Metadata(offset, offset, offset, offset)
