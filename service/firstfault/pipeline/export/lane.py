"""One destination's way through the outbox of one signal. It moves on only when the backend has had its say."""

import asyncio
from collections import Counter
from contextlib import suppress

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_fixed, wait_random_exponential

from firstfault.config.service import MIB, Destination
from firstfault.otlp.envelope import Origin, Signal, items_of, pack_items
from firstfault.pipeline.buffer.database import StorageError
from firstfault.pipeline.buffer.outbox import Outbox
from firstfault.pipeline.export.file import FileSender
from firstfault.pipeline.export.sender import NoRouteError, OutageError, RejectedError, Sender
from firstfault.pipeline.telemetry import logs
from firstfault.pipeline.telemetry.metrics import Clock, Metrics

LINGER_SECONDS = 0.01
"""The pause after a send, in which small requests gather into one."""
MAX_DELAY_SECONDS = 600
BLIND_ATTEMPTS = 10
"""For an item that meets a server error before the destination has taken anything to compare it with."""
_EXPORTED = "exported"


class Lane:
    def __init__(
        self,
        destination: Destination,
        signal: Signal,
        sender: Sender,
        outbox: Outbox,
        dead_letters: FileSender,
        metrics: Metrics,
        clock: Clock,
        max_backoff: float,
    ) -> None:
        self.label, self.optional, self.signal = destination.label, destination.optional, signal
        self._sender, self._outbox, self._dead_letters = sender, outbox, dead_letters
        self._metrics, self._clock = metrics, clock
        self._max_bytes = destination.max_batch_mib * MIB
        self._backoff = wait_random_exponential(multiplier=0.25, min=min(0.1, max_backoff), max=max_backoff)
        self._grown = outbox.watch(signal)
        self.position = outbox.saved_position(self.label, signal)
        """Nothing up to here is needed any more."""
        self._taken = self.position
        self._sending, self._sending_since = 0, 0.0
        self._log = logs.Occasional()
        self._accepted = b""
        """The last request that the destination took."""
        self._doubts = 0
        self.failing = False
        metrics.exported.labels(self.label, signal)
        metrics.queued.labels(self.label, signal).set_function(self.backlog)
        metrics.queue_age.labels(self.label, signal).set_function(self._age)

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
            self._warn("the buffer is full, so an optional destination's backlog is being dropped")
        self.position, self._taken = position, max(position, self._taken)
        return True

    async def run(self) -> None:
        reading = AsyncRetrying(retry=retry_if_exception_type(StorageError), wait=wait_fixed(1))
        while True:
            self._grown.clear()
            request: bytes | None = await reading(self._take)
            if request is None:
                await self._grown.wait()
                continue
            tally: Counter[str] = Counter()
            await self._deliver(request, self._sending, tally)
            self._count(tally)
            self.position, self._sending = self._taken, 0
            if len(request) < self._max_bytes / 8:
                await asyncio.sleep(LINGER_SECONDS)

    async def _take(self) -> bytes | None:
        end = self._outbox.reach(self.signal, self._taken, self._max_bytes)
        if end == self._taken:
            return None
        request, since = (
            self._outbox.read(self.signal, self._taken, end),
            self._outbox.time_after(self.signal, self._taken),
        )
        self._sending, self._sending_since, self._taken = end - self._taken, since, end
        return request

    async def _deliver(self, request: bytes, items: int, tally: Counter[str]) -> None:
        """Halve a request that is too large or is refused, until what the backend will not take stands alone."""
        if len(request) <= self._max_bytes or items == 1:
            try:
                retrying = AsyncRetrying(
                    retry=retry_if_exception_type(OutageError), wait=self._pause, before_sleep=self._note_outage
                )
                rejected: int = min(items, await retrying(self._send, request, items))
            except NoRouteError as error:
                self._warn(f"the destination takes no {self.signal}, so they are dropped", once=True, reason=str(error))
                tally["no_route"] += items
                return
            except RejectedError as error:
                if items == 1:
                    await self._bury(request, error)
                    tally["refused"] += 1
                    return
            else:
                if rejected:  # OTLP does not say which, and forbids sending the request again.
                    self._warn("the destination rejected part of a request", rejected=rejected)
                tally.update({_EXPORTED: items - rejected, "partial_success": rejected})
                return
        for half in _halves(items_of(request)):
            await self._deliver(pack_items(half), len(half), tally)

    async def _send(self, request: bytes, items: int) -> int:
        try:
            rejected = await self._sender.send(self.signal, request)
        except NoRouteError as error:
            if self.signal == "traces":  # The URL is wrong. The spans wait until it is right.
                raise OutageError(f"{error}; check the export URL") from None
            self.failing = False
            raise
        except RejectedError as error:
            if error.server_fault:
                await self._require_a_working_backend(error, alone=items == 1)
            self._doubts = 0
            self.failing = False
            raise
        self._accepted, self._doubts = request, 0
        if self.failing:
            self.failing = False
            logs.info("the destination is back", destination=self.label, signal=self.signal)
        return rejected

    async def _require_a_working_backend(self, error: RejectedError, *, alone: bool) -> None:
        """OTLP calls a server error final. But so a backend answers when its database is down, and that is an outage.

        It is down if it fails on an empty request too. Before an item is given up, it must also take again one that
        it has taken before, and then fail on this one again.
        """
        known_good = pack_items(items_of(self._accepted)[:1]) if alone and self._accepted else b""
        try:
            await self._sender.send(self.signal, known_good)
        except (RejectedError, NoRouteError) as answer:
            if isinstance(answer, NoRouteError) or answer.server_fault:
                self._doubts = 0
                raise OutageError(str(error)) from None
        self._doubts += 1
        if alone and self._doubts < (2 if known_good else BLIND_ATTEMPTS):
            raise OutageError(str(error))

    async def _bury(self, request: bytes, error: RejectedError) -> None:
        self._warn("the destination refused an item for good", reason=str(error), kept_in=str(self._dead_letters.path))
        with suppress(OutageError, RejectedError):  # A full disk must not stop the queue, whose draining frees it.
            notes = {"destination": self.label, "refusal": str(error), "explanation": error.explanation}
            await self._dead_letters.send(self.signal, request, **notes)

    def _pause(self, state: RetryCallState) -> float:
        return max(self._backoff(state), min(_outage(state).delay, MAX_DELAY_SECONDS))

    def _note_outage(self, state: RetryCallState) -> None:
        self.failing = True
        self._metrics.retries.labels(self.label, self.signal).inc()
        self._warn("export failed; the data is kept, and will be sent again", reason=str(_outage(state)))

    def _count(self, tally: dict[str, int]) -> None:
        for fate, items in tally.items():
            if fate == _EXPORTED:
                self._metrics.exported.labels(self.label, self.signal).inc(items)
            elif items:
                self._metrics.dropped.labels(self.label, self.signal, fate).inc(items)

    def _warn(self, message: str, *, once: bool = False, **facts: object) -> None:
        self._log.warning(message, once=once, destination=self.label, signal=self.signal, **facts)


def _outage(state: RetryCallState) -> OutageError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, OutageError)
    return error


def _halves(items: list[tuple[Origin, bytes]]) -> list[list[tuple[Origin, bytes]]]:
    return [items[: len(items) // 2], items[len(items) // 2 :]]
