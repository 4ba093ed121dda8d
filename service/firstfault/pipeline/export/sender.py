"""What a destination can do with a request. A reason is a status, never the backend's text, which may quote content."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Protocol
from urllib.parse import unquote, urlsplit

from google.protobuf.message import DecodeError

from firstfault.otlp import views
from firstfault.otlp.envelope import Signal


class Sender(Protocol):
    async def send(self, signal: Signal, request: bytes, *, patience: int = 1) -> int:
        """Returns how many items the destination rejected while it took the rest. Raises one of the errors below.

        The request may take `patience` times the destination's `timeout`.
        """

    async def close(self) -> None: ...


class OutageError(Exception):
    """Nothing is wrong with the data: the destination is down, busy, or does not know us. Try again."""

    def __init__(self, reason: str, delay: float = 0) -> None:
        super().__init__(reason)
        self.delay = delay


class SlowError(OutageError):
    """The request ran out of time. A smaller one may not."""


class RejectedError(Exception):
    """The destination refused the request with a status that OTLP calls final. The fault may still be its own."""

    def __init__(
        self, reason: str, explanation: str = "", *, server_fault: bool = False, may_be_throttling: bool = False
    ) -> None:
        super().__init__(reason)
        self.explanation = explanation[:1000]
        """The backend's own words. They go only to the dead-letter file."""
        self.server_fault, self.may_be_throttling = server_fault, may_be_throttling


class NoRouteError(Exception):
    """The destination has no route for this signal, or has none just now."""


def masked(text: str, headers: Mapping[str, str], url: str) -> str:
    """A backend's words, less any credential of ours that they echo."""
    parts = urlsplit(url)
    secrets = {word for value in headers.values() for word in value.split()[-1:]}
    secrets |= {parts.password or "", *[pair.rpartition("=")[2] for pair in parts.query.split("&")]}
    secrets |= {unquote(secret) for secret in secrets}
    if parts.username:
        secrets.add(b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode())
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def rejected_in(response: bytes) -> int:
    try:
        return max(0, int(views.Response.FromString(response).partial_success.rejected))
    except DecodeError:
        return 0  # Some backends answer a protobuf request with JSON.
