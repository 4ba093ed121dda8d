"""A trace as the buffer hands it to a worker."""

from typing import NamedTuple

from firstfault.otlp.envelope import Signal
from firstfault.pipeline.buffer.closing import CloseReason


class Fragment(NamedTuple):
    """What one request brought for one trace."""

    signal: Signal
    held: int
    """The number of its spans, if they have yet to be forwarded."""
    data: bytes


class Stored(NamedTuple):
    fragments: list[Fragment]
    last_fragment: int
    cut: CloseReason | None
    exported: bytes | None
    """What was said at the last closing; None if there was none, or it was not judged."""
