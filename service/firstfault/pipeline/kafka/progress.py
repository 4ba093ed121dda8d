"""Work out the checkpoint from what has been read and which traces are still open. No I/O and no clock."""

from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Collection, Container
from itertools import islice
from operator import attrgetter

import msgspec

from firstfault.pipeline.kafka.checkpoint import MAX_STRAGGLERS, Checkpoint, Cut, tag

STRETCH_SECONDS = 1


class _Stretch(msgspec.Struct, gc=False):
    """Messages that were read at about the same time."""

    time: float
    begins: Cut
    needs: Cut
    """Where to start reading, to see the whole of every trace that has a message here."""


_TIME, _BEGINS = attrgetter("time"), attrgetter("begins")


class Progress:
    def __init__(self, history: float, lookback: float) -> None:
        """The next owner is to know the traces of the last `history` seconds.

        Ordinary spans are not followed, so a trace may have begun `lookback` seconds before it was first noted.
        """
        self._history, self._lookback = history, min(history, lookback)
        self._stretches: list[_Stretch] = []
        self._sealed = True
        self.traces: OrderedDict[bytes, tuple[Cut, float]] = OrderedDict()
        """What each trace needs, and when it was last heard or looked at, which is also their order."""
        self.pins: dict[bytes, Cut] = {}
        """Where each trace was opened, oldest first. Those that have closed go at the next checkpoint."""

    def seal(self) -> None:
        """Let a checkpoint fall exactly here."""
        self._sealed = True

    def note(self, position: Cut, now: float, trace_ids: Collection[bytes], *, opened: bool) -> None:
        """Messages from `position` on brought something for these traces."""
        if self._sealed or now - self._stretches[-1].time >= STRETCH_SECONDS:
            self._stretches.append(_Stretch(now, position, position))
            self._sealed = False
        stretch, traces = self._stretches[-1], self.traces
        fresh = self._stretches[self._index_at(now - self._lookback)].begins, now
        for trace_id in trace_ids:
            needs, _ = traces.pop(trace_id, fresh)
            traces[trace_id] = needs, now
            stretch.needs = min(stretch.needs, needs)
            if opened:
                self.pins.setdefault(trace_id, stretch.begins)

    def _index_at(self, time: float) -> int:
        """The first stretch that may have a message of that time or later."""
        return bisect_right(self._stretches, time - STRETCH_SECONDS, key=_TIME)

    def checkpoint(self, position: Cut, now: float, still_open: Container[bytes]) -> Checkpoint:
        """True once all that is now in the outbox has been exported."""
        self.seal()
        self.pins = {trace_id: pin for trace_id, pin in self.pins.items() if trace_id in still_open}
        oldest = list(islice(self.pins, MAX_STRAGGLERS + 1))
        judged = self.pins[oldest.pop()] if len(oldest) > MAX_STRAGGLERS else position
        stragglers = [trace_id for trace_id in oldest if self.pins[trace_id] < judged]
        replayed = (
            len(self._stretches) if judged == position else bisect_right(self._stretches, judged, key=_BEGINS) - 1
        )
        del self._stretches[: max(0, min(replayed, self._index_at(now - self._history)))]
        needs = [stretch.needs for stretch in self._stretches] + [self.traces[key][0] for key in stragglers]
        offset = next(iter(self.pins.values()), position)
        return Checkpoint(offset, min([offset, *needs]), judged, position, frozenset(map(tag, stragglers)))

    def forget(self, now: float, is_recent: Callable[[bytes], bool], was_judged: Callable[[bytes], bool]) -> None:
        """A trace is followed while it is recent, and one that was judged for `history` at least."""
        traces = self.traces
        for trace_id in [key for key in self.pins if not is_recent(key) and not was_judged(key)]:
            del self.pins[trace_id], traces[trace_id]
        while traces and traces[trace_id := next(iter(traces))][1] < now - self._history:
            needs, _ = traces.pop(trace_id)
            if is_recent(trace_id):
                traces[trace_id] = needs, now
            else:
                self.pins.pop(trace_id, None)
