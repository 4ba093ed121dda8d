"""What a destination can do with a request. A reason is a status, never the backend's text, which may quote content."""

from typing import Protocol

from google.protobuf.message import DecodeError

from firstfault.otlp import views
from firstfault.otlp.envelope import Signal


class Sender(Protocol):
    async def send(self, signal: Signal, request: bytes) -> int:
        """Returns how many items the destination rejected while it took the rest. Raises one of the errors below."""

    async def close(self) -> None: ...


class OutageError(Exception):
    """Nothing is wrong with the data: the destination is down, busy, or does not know us. Try again."""

    def __init__(self, reason: str, delay: float = 0) -> None:
        super().__init__(reason)
        self.delay = delay


class RejectedError(Exception):
    """The destination will never take this request, though it may take parts of it."""

    def __init__(self, reason: str, explanation: str = "", *, server_fault: bool = False) -> None:
        super().__init__(reason)
        self.explanation = explanation[:1000]
        """The backend's own words. They go only to the dead-letter file."""
        self.server_fault = server_fault


class NoRouteError(Exception):
    """The destination does not take this signal."""


def rejected_in(response: bytes) -> int:
    try:
        return max(0, int(views.Response.FromString(response).partial_success.rejected))
    except DecodeError:
        return 0  # Some backends answer a protobuf request with JSON.
