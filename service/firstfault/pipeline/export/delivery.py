"""Get one batch to a destination, and find out which of its items the destination will never take.

A status does not say whose fault it is: a wrong port answers 400, and a throttled backend RESOURCE_EXHAUSTED. So an
item is refused for good only when the backend is shown to take others. Requests are halved until the refused items,
the suspects, stand alone. Each is then sent again for several rounds, and after every round the backend must take
another item, a witness. If it does not, the trouble is its own, and the whole batch waits.

The number of tries is partly random. In a fixed rhythm, a balancer could send only witnesses to its good replica.
"""

import random
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from math import ceil

from firstfault.otlp.envelope import Origin, items_of, pack_items
from firstfault.pipeline.export.line import Line
from firstfault.pipeline.export.sender import NoRouteError, OutageError, RejectedError

ROUNDS = 3
DOUBTFUL_ROUNDS = 8
"""For a backend that may be throttling, or that has taken an item after refusing it."""
_REFUSALS_BEFORE_A_WITNESS = 3
_WITNESS_ATTEMPTS = 3

Parcel = tuple[Origin, bytes]
"""A span, log record or metric, with its resource and scope."""
Refusal = tuple[Parcel, RejectedError]


@dataclass
class Experience:
    """What a lane has learned of its destination, from one batch to the next."""

    last_taken: bytes = b""
    wavers: bool = False


class Delivery:
    def __init__(
        self, request: bytes, items: int, line: Line, experience: Experience, later: Callable[[], list[bytes]]
    ) -> None:
        """`later` gives a few of the requests that are queued behind this batch."""
        self._request, self._items = request, items
        self._line, self._experience, self._later = line, experience, later
        self._waiting: deque[Parcel] = deque()
        self._suspects: list[Refusal] = []
        self._window = items
        self._refusals, self._tolerated = 0, _REFUSALS_BEFORE_A_WITNESS
        """How many requests in a row were refused, and at how many a witness is called."""
        self.taken = 0
        """How many items were in requests that succeeded."""
        self.rejected = 0
        """How many of those a partial success rejected."""
        self.refused: list[Refusal] = []

    async def run(self) -> None:
        """Returns when every item is taken or refused for good. After a NoRouteError it may be called again."""
        while self._request:
            await self._send_whole()
        while self._waiting or self._suspects:
            if error := await self._sift() or await self._try_suspects():
                self._waiting.extendleft([parcel for parcel, _ in reversed(self._suspects)])
                self._suspects, self._window, self._tolerated = [], self._items, 1
                await self._line.back_off(error)

    def undelivered(self) -> bytes:
        return self._request or pack_items([*[parcel for parcel, _ in self._suspects], *self._waiting])

    async def _send_whole(self) -> None:
        """Nearly every batch ends here, and is never taken apart."""
        if len(self._request) <= self._line.pace.request_bytes or self._items == 1:
            try:
                await self._send(self._request, self._items)
            except OutageError as error:
                await self._line.back_off(error)
                return
            except RejectedError:
                self._window, self._refusals = max(1, self._items // 2), 1
            else:
                self._request = b""
                return
        self._waiting.extend(items_of(self._request))
        self._request = b""

    async def _send(self, request: bytes, items: int) -> None:
        rejected = await self._line.send(request, items)
        self.taken += items
        self.rejected += rejected
        self._experience.last_taken, self._refusals = request, 0

    async def _sift(self) -> RejectedError | None:
        """Sends what is waiting, but for a few witnesses. Returns the refusal if the backend takes nothing."""
        while (available := len(self._waiting) - (ROUNDS if self._suspects else 0)) > 0:
            part = list(self._fitting(min(self._window, available)))
            try:
                await self._send(pack_items(part), len(part))
            except OutageError as error:
                await self._line.back_off(error)
            except RejectedError as error:
                self._window = max(1, len(part) // 2)
                if len(part) == 1:
                    self._suspects.append((self._waiting.popleft(), error))
                if not await self._is_worth_going_on(error):
                    return error
            else:
                self._window = min(2 * self._window, self._items)
                for _ in part:
                    self._waiting.popleft()
        return None

    def _fitting(self, most: int) -> Iterator[Parcel]:
        room, origins = self._line.pace.request_bytes, set()
        for position, (origin, data) in enumerate(islice(self._waiting, most)):
            room -= len(data) + 5  # A field's tag and length take up to five bytes.
            if origin not in origins:
                origins.add(origin)
                room -= len(origin[0]) + len(origin[1]) + 10
            if room < 0 and position:
                return
            yield origin, data

    async def _is_worth_going_on(self, error: RejectedError) -> bool:
        self._refusals += 1
        if self._refusals >= self._tolerated:
            if not await self._takes_a_witness(thorough=False):
                return False
            self._refusals, self._tolerated = 0, 2 * self._tolerated
        if error.may_be_throttling:
            await self._line.pause(0)
        return True

    async def _try_suspects(self) -> RejectedError | None:
        """Settles the fate of the suspects. Returns a refusal if the backend takes nothing."""
        rounds = 0
        while self._suspects:
            throttled = any(error.may_be_throttling for _, error in self._suspects)
            if rounds >= (DOUBTFUL_ROUNDS if throttled or self._experience.wavers else ROUNDS):
                self.refused += self._suspects
                self._suspects, self._window, self._experience.wavers = [], self._items, False
                break
            if rounds:
                await self._line.pause(rounds if throttled else 0)
            requests = 1 if throttled else 2 ** (rounds % ROUNDS + 1)
            if await self._takes_a_suspect(requests + random.randint(0, 1)):
                rounds, self._experience.wavers = 0, True
            elif await self._takes_a_witness(thorough=True):
                rounds += 1
            else:
                return self._suspects[0][1]
        return None

    async def _takes_a_suspect(self, requests: int) -> bool:
        """Sends each suspect again, as often as it takes to make that many requests in a row."""
        pending, still_refused = deque(self._suspects), []
        before = len(pending)
        tries = ceil(requests / before)
        try:
            while pending:
                if error := await self._refusal_of(parcel := pending[0][0], tries):
                    still_refused.append((parcel, error))
                pending.popleft()
        finally:
            self._suspects = [*still_refused, *pending]
        return len(still_refused) < before

    async def _refusal_of(self, parcel: Parcel, tries: int) -> RejectedError | None:
        """None if the item is taken at one of the tries."""
        while True:
            try:
                await self._send(pack_items([parcel]), 1)
            except OutageError as error:
                await self._line.back_off(error)
            except RejectedError as error:
                if not (tries := tries - 1):
                    return error
            else:
                return None

    async def _takes_a_witness(self, *, thorough: bool) -> bool:
        """An item of this batch is tried first, since any other reaches the backend twice."""
        for _ in range(min(len(self._waiting), random.randint(1, 2))):
            position = random.choice([-1, random.randrange(len(self._waiting))])
            if await self._takes(self._waiting[position], of_this_batch=True):
                del self._waiting[position]
                return True
        # A backend may refuse what it has seen before, or what is old, so there are several kinds.
        requests = [request for request in (self._experience.last_taken, *self._later()) if request]
        for request in requests if thorough or not requests else [random.choice(requests)]:
            if await self._takes(random.choice(items_of(request)), of_this_batch=False):
                return True
        return False

    async def _takes(self, witness: Parcel, *, of_this_batch: bool) -> bool:
        request = pack_items([witness])
        for _ in range(_WITNESS_ATTEMPTS):
            try:
                if of_this_batch:
                    await self._send(request, 1)
                else:
                    await self._line.send(request, 1)
            except OutageError as error:
                await self._line.back_off(error)
            except (RejectedError, NoRouteError):
                return False
            else:
                return True
        return False
