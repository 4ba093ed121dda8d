"""One channel's way through the outbox. It moves on only when the backend has had its say."""

import asyncio
import random
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from tenacity import AsyncRetrying, retry_if_exception_type, wait_fixed

from firstfault.config.service import Config
from firstfault.otlp.envelope import items_of, pack_items
from firstfault.pipeline.buffer.database import StorageError
from firstfault.pipeline.buffer.outbox import Outbox
from firstfault.pipeline.export.channel import Channel
from firstfault.pipeline.export.delivery import Delivery, Experience
from firstfault.pipeline.export.file import FileSender
from firstfault.pipeline.export.line import Line
from firstfault.pipeline.export.route import Route
from firstfault.pipeline.export.sender import NoRouteError, OutageError, RejectedError
from firstfault.pipeline.export.stripping import Stripper
from firstfault.pipeline.telemetry.metrics import Clock, Metrics

LINGER_SECONDS = 0.01
"""The pause after a send, in which small requests gather into one."""
_EXPORTED = "exported"


class Surroundings(NamedTuple):
    """What all lanes share."""

    config: Config
    outbox: Outbox
    dead_letters: FileSender
    metrics: Metrics
    clock: Clock


class Lane:
    def __init__(self, channel: Channel, surroundings: Surroundings, leader: "Lane | None" = None) -> None:
        """The lane sends nothing that its `leader` has yet to send."""
        destination, self.name, self.signal, sender, self._select = channel
        config, self._outbox, self._dead_letters, self._metrics, self._clock = surroundings
        self.label, self.optional = destination.label, destination.optional or self._select is not None
        self._line = Line(destination, self.signal, self.name, sender, self._metrics, config.max_backoff)
        self._experience = Experience()
        self._leader = leader
        self._followers: list[asyncio.Event] = []
        self._grown = leader.watch() if leader else self._outbox.watch(self.signal)
        self._stripper = Stripper(config.keep_attributes) if config.strip_content else None
        self._inherited = self._outbox.end(self.signal)
        """What was queued up to here comes from an earlier process, which may not have stripped it."""
        self.position = self._outbox.saved_position(self.label, self.name, self.signal)
        """Nothing up to here is needed any more."""
        self._route = Route(self.label, self.name, self._line, self._outbox, self._clock)
        self._taken = self.position
        self._sending, self._sending_since = 0, 0.0
        self._metrics.exported.labels(self.label, self.name)
        self._metrics.queued.labels(self.label, self.name).set_function(self.backlog)
        self._metrics.queue_age.labels(self.label, self.name).set_function(self._age)

    @property
    def failing(self) -> bool:
        return self._line.failing or (self._leader is not None and self._leader.failing)

    def watch(self) -> asyncio.Event:
        """An event that is set whenever this lane moves on."""
        self._followers.append(event := asyncio.Event())
        return event

    def backlog(self) -> int:
        return self._outbox.end(self.signal) - self._taken + self._sending

    def _age(self) -> float:
        since = self._sending_since if self._sending else self._outbox.time_after(self.signal, self._taken)
        return max(0, self._clock() - since) if since else 0

    def shed(self, limit: int, max_bytes: int, *, spare_newest: bool = False) -> bool:
        """Give up the oldest of the backlog, but nothing after `limit`. False if nothing went."""
        position = min(limit, self._outbox.reach(self.signal, self.position, max_bytes))
        if position <= self.position or (spare_newest and position == limit):
            return False
        if position > self._taken:
            self._count({"shed": position - self._taken})
            self._line.warn("the buffer is full, so an optional destination's backlog is being dropped")
        self.position, self._taken = position, max(position, self._taken)
        return True

    async def run(self) -> None:
        reading = AsyncRetrying(retry=retry_if_exception_type(StorageError), wait=wait_fixed(1))
        while True:
            self._grown.clear()
            start = self._taken
            request: bytes | None = await reading(self._take)
            if request is None:
                await self._grown.wait()
                continue
            small, items = len(request) < self._line.pace.request_bytes / 8, self._sending
            if self._select or (self._stripper and start < self._inherited):
                request = await asyncio.to_thread(self._prepared, request, start)
                items = len(items_of(request))
            if items:
                self._count(await self._deliver(request, items))
            self.position, self._sending = self._taken, 0
            for event in self._followers:
                event.set()
            if small:
                await asyncio.sleep(LINGER_SECONDS)

    async def _take(self) -> bytes | None:
        end = min(self._limit(), self._outbox.reach(self.signal, self._taken, self._line.pace.request_bytes))
        if end <= self._taken:
            return None
        request = self._outbox.read(self.signal, self._taken, end)
        since = self._outbox.time_after(self.signal, self._taken)
        self._sending, self._sending_since, self._taken = end - self._taken, since, end
        return request

    def _limit(self) -> int:
        return self._leader.position if self._leader else self._outbox.end(self.signal)

    def _prepared(self, request: bytes, start: int) -> bytes:
        """What is to be sent of rows that begin at the position `start`."""
        if self._select:
            request = self._select(request)
        if self._stripper and start < self._inherited:
            request = self._stripper.queued_request(self.signal, request)
        return request

    def _later(self) -> list[bytes]:
        """The newest row behind the batch that is being sent, and one at random."""
        with suppress(*StorageError):
            if (limit := self._limit()) > self._taken:
                positions = dict.fromkeys([limit - 1, random.randrange(self._taken, limit)])
                rows = dict(self._outbox.row_after(self.signal, position) for position in positions)
                return [self._prepared(request, start) for start, request in rows.items()]
        return []

    async def _deliver(self, request: bytes, items: int) -> Counter[str]:
        """Returns how many items met each fate."""
        delivery = Delivery(request, items, self._line, self._experience, self._later)
        fates: Counter[str] = Counter()
        if no_route := await self._run_while_there_is_a_route(delivery):
            left = items - delivery.taken - len(delivery.refused)
            if self._route.has_worked:
                await self._bury(delivery.undelivered(), RejectedError(str(no_route)))
                fates["refused"] += left
            else:
                message = f"the destination takes no {self.signal}, so they are dropped"
                self._line.warn(message, once=True, reason=str(no_route))
                fates["no_route"] += left
        for parcel, error in delivery.refused:
            await self._bury(pack_items([parcel]), error)
        if delivery.rejected:  # OTLP does not say which, and forbids sending the request again.
            self._line.warn("the destination rejected part of a request", rejected=delivery.rejected)
        fates.update({_EXPORTED: delivery.taken - delivery.rejected, "partial_success": delivery.rejected})
        fates["refused"] += len(delivery.refused)
        return fates

    async def _run_while_there_is_a_route(self, delivery: Delivery) -> NoRouteError | None:
        while True:
            before, no_route = delivery.taken, None
            try:
                await delivery.run()
            except NoRouteError as error:
                no_route = error
            if delivery.taken > before:
                self._route.note_success()
            if no_route is None or not await self._route.wait_for_it(no_route):
                return no_route

    async def _bury(self, request: bytes, error: RejectedError) -> None:
        kept_in = str(self._dead_letters.path)
        self._line.warn("the destination refused an item for good", reason=str(error), kept_in=kept_in)
        with suppress(OutageError, RejectedError):  # A full disk must not stop the queue, whose draining frees it.
            notes = {"destination": self.label, "refusal": str(error), "explanation": error.explanation}
            await self._dead_letters.write(self.signal, request, notes | {"channel": self.name})

    def _count(self, fates: dict[str, int]) -> None:
        for fate, items in fates.items():
            if fate == _EXPORTED:
                self._metrics.exported.labels(self.label, self.name).inc(items)
            elif items:
                self._metrics.dropped.labels(self.label, self.name, fate).inc(items)


def lanes_of(channels: Sequence[Channel], surroundings: Surroundings) -> list[Lane]:
    """A side channel must be listed after its destination's signals."""
    lanes: dict[tuple[str, str], Lane] = {}
    for channel in channels:
        label = channel.destination.label
        lanes[label, channel.name] = Lane(channel, surroundings, lanes.get((label, channel.signal)))
    return list(lanes.values())
