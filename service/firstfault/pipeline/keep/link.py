"""The event loop's way to the store. Each call has a thread, so a slow or absent database holds up nothing else."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

from firstfault.issues.location import Location

if TYPE_CHECKING:
    from firstfault.issues.store.store import Store

T = TypeVar("T")


class StoreLink:
    def __init__(self, location: Location) -> None:
        self.location = location
        self._store: Store | None = None
        self._opening = threading.Lock()

    async def call(self, work: "Callable[[Store], T]") -> T:
        """Returns what `work` does with the store, which is opened when first needed. Raises the store's errors."""
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()

        def run() -> None:
            try:
                outcome.set_result(work(self._opened()))
            except BaseException as error:
                outcome.set_exception(error)

        # A pool's threads are waited for at exit, and one of ours may be waiting for a database that has frozen.
        threading.Thread(target=run, name="store", daemon=True).start()
        return await asyncio.wrap_future(outcome)

    def _opened(self) -> "Store":
        with self._opening:
            if self._store is None:
                from firstfault.issues.store.store import Store  # SQLAlchemy is slow to import.

                self._store = Store(self.location, create=True)
            return self._store

    def close(self) -> None:
        if self._store:
            self._store.close()
