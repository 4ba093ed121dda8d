"""The attempts of one lane: it makes each request, keeps the pace, and says when the destination is failing."""

import asyncio
import time

from firstfault.config.service import MIB, Destination
from firstfault.otlp.envelope import Signal
from firstfault.pipeline.export.pace import Pace
from firstfault.pipeline.export.sender import NoRouteError, OutageError, RejectedError, Sender, SlowError
from firstfault.pipeline.telemetry import logs
from firstfault.pipeline.telemetry.metrics import Metrics


class Line:
    def __init__(
        self, destination: Destination, signal: Signal, name: str, sender: Sender, metrics: Metrics, max_backoff: float
    ) -> None:
        """`name` is that of the signal, or of a side channel."""
        self._signal, self._sender = signal, sender
        self._facts = {"destination": destination.label, "signal": name}
        self._retries = metrics.retries
        self._log = logs.Occasional()
        self.pace = Pace(destination.max_batch_mib * MIB, destination.timeout, max_backoff)
        self.failing = False

    async def send(self, request: bytes, items: int) -> int:
        """Makes one attempt, and returns how many items a partial success rejected. Raises a sender's errors."""
        start = time.monotonic()
        try:
            rejected = await self._sender.send(self._signal, request, patience=self.pace.patience)
        except NoRouteError as error:
            if self._signal == "traces":  # The URL is wrong. The spans wait until it is right.
                raise OutageError(f"{error}; check the export URL") from None
            raise
        except SlowError:
            self.pace.note_timeout(len(request), alone=items == 1)
            raise
        except OutageError as error:
            if not error.delay:
                self.pace.note_outage(len(request))
            raise
        self.pace.note_success(len(request), time.monotonic() - start)
        if self.failing:
            self.failing = False
            logs.info("the destination is back", **self._facts)
        return min(items, rejected)

    async def serves_traces(self) -> bool:
        """Whether the destination has its route for spans now. Any judgement of an empty request shows that."""
        try:
            await self._sender.send("traces", b"")
        except (OutageError, NoRouteError):
            return False
        except RejectedError as error:
            return not (error.server_fault or error.may_be_throttling)
        return True

    async def back_off(self, error: Exception) -> None:
        self.failing = True
        self._retries.labels(**self._facts).inc()
        self.warn("export failed; the data is kept, and will be sent again", reason=str(error))
        await asyncio.sleep(self.pace.note_failure(error.delay if isinstance(error, OutageError) else 0))

    async def pause(self, step: int) -> None:
        await asyncio.sleep(self.pace.pause(step))

    def warn(self, message: str, *, once: bool = False, **facts: object) -> None:
        self._log.warning(message, once=once, **self._facts, **facts)
