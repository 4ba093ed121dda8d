"""What every receiver does with a request: check who sent it, store it, and only then answer."""

import asyncio
import hmac
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from firstfault.config.service import MIB, Config
from firstfault.otlp.envelope import Signal
from firstfault.pipeline.buffer.buffer import Buffer
from firstfault.pipeline.buffer.database import Database, StorageError
from firstfault.pipeline.buffer.upkeep import Upkeep
from firstfault.pipeline.credentials import SENDER_HEADER, TENANT_HEADER, Access
from firstfault.pipeline.receive.batch import Batch, read_batch
from firstfault.pipeline.receive.refusals import (
    ForbiddenError,
    RefusalError,
    TooLargeError,
    UnauthenticatedError,
    UnavailableError,
)
from firstfault.pipeline.telemetry import logs
from firstfault.pipeline.telemetry.metrics import Metrics

T = TypeVar("T")
LARGE_BYTES = 4 * MIB
"""SDKs and the Collector stay below this. A request above it takes about ten times its size in memory."""
MAX_LARGE = 2
READ_SECONDS = 60
"""How long a sender has to finish a request that it has begun."""
IDLE_SECONDS = 30
"""How long a connection may go without beginning one. Each holds a file descriptor."""


async def without_blocking(size: int, work: Callable[[], T]) -> T:
    """A thread costs more than an ordinary request does, but keeps a huge one from holding up all else."""
    return await asyncio.to_thread(work) if size > LARGE_BYTES else work()


class Intake:
    def __init__(
        self, config: Config, access: Access, database: Database, buffer: Buffer, upkeep: Upkeep, metrics: Metrics
    ) -> None:
        self._access, self._tenant, self._reads_kafka = access, config.tenant, bool(config.kafka_brokers)
        self._database, self._buffer, self._upkeep, self._metrics = database, buffer, upkeep, metrics
        self.max_bytes = int(config.max_request_mib * MIB)
        self.stopping = False
        self._large = 0
        self.damage: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @property
    def trouble(self) -> str:
        return "the service is stopping" if self.stopping else self._upkeep.trouble

    def admit(self, headers: Mapping[str, str], tenants: list[str]) -> None:
        """Raises a RefusalError, before the body is read."""
        if token := self._access.token:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(given.strip().encode(errors="replace"), token.encode())
            if scheme.lower() != "bearer" or not matches:
                raise UnauthenticatedError("send the header 'Authorization: Bearer TOKEN', with this service's token")
        if self._reads_kafka:  # The rest of the trace would be with whichever replica owns its partition.
            raise ForbiddenError("this instance reads from Kafka; send to the Collector that writes its topics")
        if any(tenant != self._tenant for tenant in tenants):
            which = "another tenant" if self._tenant else "no named tenant; set 'tenant' in its config"
            raise ForbiddenError(f"the request has an {TENANT_HEADER} header, and this instance serves {which}")
        if headers.get(SENDER_HEADER) == self._access.instance:
            raise ForbiddenError("this instance sent the request itself; an export URL leads back to it")

    @contextmanager
    def room_for(self, size: int) -> Iterator[None]:
        """Hold this while a request is decoded and stored. Large ones take turns, since waiting costs their size."""
        large = size > LARGE_BYTES
        if large and self._large >= MAX_LARGE:
            raise UnavailableError("other large requests are being stored; try again, or send smaller batches")
        self._large += large
        try:
            yield
        finally:
            self._large -= large

    async def accept(self, signal: Signal, request: bytes) -> Batch:
        """Returns once the request is on disk. Raises a RefusalError."""
        if len(request) > self.max_bytes:
            raise TooLargeError.over(self.max_bytes)
        batch = await without_blocking(len(request), lambda: read_batch(signal, request))
        if batch.count:
            try:
                self._upkeep.require_room(len(request))
                self._buffer.accept(batch)
                await self._database.flushed()
            except StorageError:
                raise self._upkeep.note_failed_write() from None
            except sqlite3.DatabaseError as error:
                if not self.damage.done():
                    self.damage.set_exception(error)
                raise UnavailableError("the buffer is damaged, and the service is stopping") from None
            self._metrics.accepted_bytes.labels(signal).inc(len(batch.data))
        if batch.rejected:
            self._metrics.rejected.labels(signal).inc(batch.rejected)
        return batch

    def refusal(self, transport: str, error: Exception) -> RefusalError:
        """Count a refusal. A fault of ours must read as temporary, or the sender would discard its batch."""
        if isinstance(error, TimeoutError | ConnectionError):
            error = UnavailableError("the request was not sent in full")
        elif not isinstance(error, RefusalError):
            logs.error("a request could not be handled", exception=logs.describe(error))
            error = UnavailableError("an internal error; try again")
        self._metrics.refused.labels(transport, error.reason).inc()
        return error
