"""Decide when a trace is over. No I/O and no clock: callers pass the time.

    active ──quiet for `settle`──► whole? ──yes──► due ──► being judged ──► gone
       ▲                             └──no──► waiting ──quiet for `idle`──► due
       └── a new span, from any state

Both queues are in order of last arrival, so finding what is due costs nothing for the traces that are not.
Each Kafka shard is a source with a clock and queues of its own, since it may be read late, or not at all for a while.
"""

from collections import OrderedDict
from collections.abc import Collection, Iterator, Sequence
from typing import Literal

import msgspec

from firstfault.config.service import MIB, Config
from firstfault.pipeline.receive.batch import NO_SPAN, Item
from firstfault.run.tree import has_remote_parent

CloseReason = Literal["settled", "idle", "max_age", "span_limit", "byte_limit"]
SENDERS = 0
"""The source whose clock is the service's."""


class OpenTrace(msgspec.Struct, gc=False):
    """What we must know of a trace without reading it from disk."""

    opened: float
    heard: float = 0
    source: int = SENDERS
    of_concern: bool = False
    """Whether it may be an agent's. In `hold` mode all the others are open too."""
    size: int = 0
    span_ids: bytes = b""
    local_parents: bytes = b""
    rooted: bool = False
    cut: CloseReason | None = None
    """The limit that it ran into. Nothing more is stored for it."""

    def absorb(self, items: Sequence[Item], config: Config) -> int:
        """Take as many of the items as the limits allow, and say how many."""
        room, span_room = config.max_trace_mib * MIB - self.size, config.max_trace_spans - len(self.span_ids) // 8
        assume_remote = config.assume_remote_parents
        span_ids: list[bytes] = []
        parents = set()
        taken = size = 0
        for _, data, span_id, parent_id, flags in items:
            if size + len(data) > room and (taken or self.size):
                self.cut = "byte_limit"
                break
            if span_id:
                if len(span_ids) == span_room:
                    self.cut = "span_limit"
                    break
                span_ids.append(span_id)
                if not parent_id or parent_id == NO_SPAN or has_remote_parent(flags, assume_remote=assume_remote):
                    self.rooted = True
                else:
                    parents.add(parent_id)
            taken += 1
            size += len(data)
        self.size += size
        self.span_ids += b"".join(span_ids)
        self.local_parents += b"".join(parents.difference(span_ids))
        return taken

    def is_whole(self) -> bool:
        """A parent ends after its children, so a missing one is work that is still running."""
        if not self.rooted or not self.local_parents:
            return self.rooted
        return not set(memoryview(self.local_parents).cast("Q")).difference(memoryview(self.span_ids).cast("Q"))


class _Source:
    def __init__(self) -> None:
        self.now = 0.0
        self.active: OrderedDict[bytes, None] = OrderedDict()
        self.waiting: OrderedDict[bytes, None] = OrderedDict()


class OpenTraces:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.by_id: dict[bytes, OpenTrace] = {}
        """Oldest first."""
        self._sources = {SENDERS: _Source()}
        self._due: OrderedDict[bytes, CloseReason] = OrderedDict()
        self._being_judged: set[bytes] = set()
        self.disowned: set[bytes] = set()
        """Those being judged whose outcome is no longer wanted."""
        self._deaf_until = 0.0

    @property
    def backlog(self) -> int:
        """Traces that have closed, and have no verdict yet."""
        return len(self._due) + len(self._being_judged)

    def time(self, source: int) -> float:
        return self._sources[source].now

    def set_time(self, source: int, now: float) -> None:
        """All that the source had to say up to `now` has been heard."""
        if source not in self._sources:
            self._sources[source] = _Source()
        self._sources[source].now = now

    def oldest_age(self, now: float) -> float:
        for trace in self.by_id.values():
            return max(0, (now if trace.source == SENDERS else self.time(trace.source)) - trace.opened)
        return 0

    def heard(self, trace_id: bytes, trace: OpenTrace, now: float) -> None:
        trace.heard = now
        self.by_id[trace_id] = trace
        source = self._sources[trace.source]
        source.active.pop(trace_id, None)
        source.waiting.pop(trace_id, None)
        if trace.cut:
            self._due[trace_id] = trace.cut
            return
        source.active[trace_id] = None
        if now - trace.opened >= self._config.max_age:  # It stays active too, for a full verdict when it does end.
            trace.opened = now
            self._due[trace_id] = "max_age"
        elif self._due.get(trace_id) != "max_age":
            self._due.pop(trace_id, None)

    def note_deafness(self, now: float) -> None:
        """Senders are being turned away, so silence says nothing about a trace that still lacks spans."""
        self._deaf_until = now

    def advance(self, now: float) -> None:
        config = self._config
        self._sources[SENDERS].now = now
        patience = config.idle if now - self._deaf_until >= config.idle else max(config.idle, config.max_age)
        for source in self._sources.values():
            for trace_id, trace in self._quiet(source.active, source.now - config.settle):
                del source.active[trace_id]
                if trace.is_whole():
                    self._due[trace_id] = "settled"
                else:
                    source.waiting[trace_id] = None
            for trace_id, _ in self._quiet(source.waiting, source.now - patience):
                del source.waiting[trace_id]
                self._due[trace_id] = "idle"

    def _quiet(self, queue: OrderedDict[bytes, None], since: float) -> Iterator[tuple[bytes, OpenTrace]]:
        """The head of the queue, for as long as it is quiet. The caller removes each."""
        while queue and (trace := self.by_id[trace_id := next(iter(queue))]).heard <= since:
            yield trace_id, trace

    def take(self, max_traces: int, max_bytes: int) -> list[tuple[bytes, CloseReason]]:
        """Some of the traces that are due; a large one comes alone. Pass each to `finish` afterwards."""
        taken: list[tuple[bytes, CloseReason]] = []
        for trace_id, reason in self._due.items():
            if trace_id not in self._being_judged:
                max_bytes -= self.by_id[trace_id].size
                if taken and (max_bytes < 0 or len(taken) == max_traces):
                    break
                taken.append((trace_id, reason))
        for trace_id, _ in taken:
            del self._due[trace_id]
            self._being_judged.add(trace_id)
        return taken

    def is_reopened(self, trace_id: bytes) -> bool:
        """Whether a trace that was taken has more to come: a span arrived since, or it was only taken for its age."""
        source = self._sources[self.by_id[trace_id].source]
        return trace_id in source.active or trace_id in source.waiting or trace_id in self._due

    def finish(self, trace_id: bytes) -> None:
        self._being_judged.remove(trace_id)
        if trace_id in self.disowned:
            self.disowned.remove(trace_id)
        elif not self.is_reopened(trace_id):
            del self.by_id[trace_id]

    def disown(self, sources: Collection[int], trace_ids: Collection[bytes]) -> None:
        """Forget these sources, and these traces, which include all of theirs."""
        for trace_id in trace_ids:
            if trace := self.by_id.pop(trace_id, None):
                source = self._sources[trace.source]
                for queue in (source.active, source.waiting, self._due):
                    queue.pop(trace_id, None)
        self.disowned |= self._being_judged.intersection(trace_ids)
        for number in sources:
            del self._sources[number]

    def put_back(self, taken: list[tuple[bytes, CloseReason]]) -> None:
        """For traces that could not be read."""
        for trace_id, reason in taken:
            self._being_judged.remove(trace_id)
            if not self.is_reopened(trace_id):
                self._due[trace_id] = reason
