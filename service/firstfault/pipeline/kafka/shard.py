"""Partitions that are read together: one of spans, and the one of log records with the same number. No I/O.

A shard has its own clock, by which its traces go quiet. It follows the messages' timestamps, and the real time only
while there is nothing left to read. So it stands still in a pause or an outage, and runs fast through a backlog.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from math import inf
from typing import Literal, NamedTuple

from firstfault.otlp.envelope import Signal
from firstfault.pipeline.kafka.checkpoint import Checkpoint, Cut
from firstfault.pipeline.kafka.progress import Progress

MAX_SKEW_SECONDS = 60
"""A timestamp that is further in the future is ignored, as it would stop the clock."""

Phase = Literal["history", "replay", "new"]
Place = tuple[str, int]
"""A topic and a partition's number."""
Message = tuple[int, float, bytes]
"""Offset, timestamp and value."""
_ENDLESS: tuple[Phase, Iterable[float]] = "new", repeat(inf)


class Partition:
    def __init__(self, place: Place, signal: Signal, position: int) -> None:
        self.place, self.signal = place, signal
        self.position = position
        """The offset after the last message that was stored."""
        self.rewind()

    def rewind(self) -> None:
        """Forget what was fetched and not stored."""
        self.queue: deque[Message] = deque()
        self.queued_bytes = 0
        self.fetched = self.position
        self.stamp = -inf
        self.at_end = False

    def add(self, messages: Sequence[Message], now: float) -> None:
        stamp, latest = self.stamp, now + MAX_SKEW_SECONDS
        for offset, time, value in messages:
            if stamp < time <= latest:  # Several Collectors write here, so timestamps are only roughly in order.
                stamp = time
            self.queue.append((offset, stamp, value))
            self.queued_bytes += len(value)
        if messages:
            self.stamp, self.fetched, self.at_end = stamp, messages[-1][0] + 1, False

    def ready(self, limit: float, horizon: float) -> Iterator[Message]:
        for message in self.queue:
            if message[0] >= limit or message[1] > horizon:
                return
            yield message

    def stored(self, count: int) -> None:
        for _ in range(count):
            offset, _, value = self.queue.popleft()
            self.position = offset + 1
            self.queued_bytes -= len(value)

    def has_reached(self, offset: int) -> bool:
        return self.queue[0][0] >= offset if self.queue else self.position >= offset or self.at_end


class Round(NamedTuple):
    phase: Phase
    parts: list[tuple[Partition, list[Message]]]


class Shard:
    def __init__(
        self, places: Sequence[tuple[Place, Signal]], inherited: Checkpoint, progress: Progress, max_step: float
    ) -> None:
        """A gap between timestamps counts for `max_step` at most, as it may be an outage that held spans back."""
        self.partitions = [Partition(*place, start) for place, start in zip(places, inherited.start, strict=True)]
        self.inherited, self.progress, self._max_step = inherited, progress, max_step
        self._ends: list[tuple[Phase, Cut]] = [("history", inherited.judged), ("replay", inherited.forwarded)]
        self.time = 0.0
        self._stamp = -inf

    @property
    def position(self) -> Cut:
        return tuple([partition.position for partition in self.partitions])

    @property
    def caught_up(self) -> bool:
        return all(partition.at_end for partition in self.partitions)

    @property
    def restored(self) -> bool:
        """Until it has read as far as the last owner had, that one's checkpoint stands."""
        return not self._ends

    def wait(self, seconds: float) -> None:
        self.time += seconds
        self._stamp += seconds

    def next_round(self) -> Round | None:
        """The messages to store now. The clock moves on to the last of them."""
        while self._ends and all(map(Partition.has_reached, self.partitions, self._ends[0][1])):
            del self._ends[0]
            self.progress.seal()
        phase, limits = self._ends[0] if self._ends else _ENDLESS
        pairs = list(zip(self.partitions, limits, strict=False))
        # Neither topic runs ahead of the other, or a trace would be judged before its log records were read.
        horizon = min([each.stamp for each, limit in pairs if not each.at_end and each.fetched < limit], default=inf)
        parts = [(each, messages) for each, limit in pairs if (messages := list(each.ready(limit, horizon)))]
        for stamp in sorted({message[1] for _, messages in parts for message in messages}):
            if stamp > self._stamp:
                self.time += min(stamp - self._stamp, self._max_step)
                self._stamp = stamp
        return Round(phase, parts) if parts else None
