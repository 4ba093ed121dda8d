"""Tell a destination that takes no logs or metrics from one whose route for them is away for a while."""

from contextlib import suppress

from firstfault.pipeline.buffer.database import StorageError
from firstfault.pipeline.buffer.outbox import Outbox
from firstfault.pipeline.export.line import Line
from firstfault.pipeline.export.sender import NoRouteError
from firstfault.pipeline.telemetry.metrics import Clock

ROUNDS = 5
LOST_SECONDS = 3600
"""How long a route that has worked is waited for."""


class Route:
    """It is given up only while the destination is shown to have its route for spans."""

    def __init__(self, label: str, name: str, line: Line, outbox: Outbox, clock: Clock) -> None:
        self._place, self._line, self._outbox, self._clock = (label, name), line, outbox, clock
        self.has_worked = self._saved = outbox.has_worked(label, name)
        self._rounds = 0
        self._missing_since: float | None = None

    def note_success(self) -> None:
        self.has_worked, self._rounds, self._missing_since = True, 0, None
        if not self._saved:
            with suppress(*StorageError):  # The next success tries again.
                self._outbox.note_working(*self._place)
                self._saved = True

    async def wait_for_it(self, error: NoRouteError) -> bool:
        """Returns False if the route is given up, and otherwise when it is time to try again."""
        if self._rounds == ROUNDS:
            self._line.failing = False
            return False
        if self._missing_since is None:
            self._missing_since = self._clock()
        if not await self._line.serves_traces():
            self._rounds, self._missing_since = 0, None
            await self._line.back_off(error)
        elif self.has_worked and self._clock() - self._missing_since < LOST_SECONDS:
            await self._line.back_off(error)
        else:
            await self._line.pause(self._rounds - 1)
            self._rounds += 1
        return True
