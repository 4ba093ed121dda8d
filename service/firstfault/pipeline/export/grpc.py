"""Export by OTLP over gRPC."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import grpc
from google.protobuf.message import DecodeError
from google.rpc import error_details_pb2, status_pb2

from firstfault.config.secrets import read_file
from firstfault.config.service import Destination
from firstfault.otlp.envelope import SIGNALS, Signal
from firstfault.pipeline.credentials import tls_context
from firstfault.pipeline.export.sender import NoRouteError, OutageError, RejectedError, SlowError, masked, rejected_in
from firstfault.pipeline.protocol import GRPC_DETAILS, grpc_method, join_address

DEFAULT_PORT = 4317
# OTLP retries the first five. The others are mended by an operator, and blame nothing in the batch.
_NOT_THE_DATA = """
    CANCELLED ABORTED OUT_OF_RANGE UNAVAILABLE DATA_LOSS UNAUTHENTICATED PERMISSION_DENIED NOT_FOUND
""".split()
_TOO_LARGE = ("larger than max", "exceeds maximum size")
"""How gRPC's libraries word RESOURCE_EXHAUSTED when it is for the size of the message."""
_ADVICE = (
    ("certificate_verify_failed", "its certificate is not trusted; check ca_file and the host name"),
    ("handshake", "TLS failed; check the certificates, or use grpc:// for a port without TLS"),
    ("http1.x", "it speaks HTTP/1; use http://"),
    ("connection refused", "nothing answers at this address"),
    ("dns", "the host name is not known"),
)


class GrpcSender:
    def __init__(
        self, destination: Destination, headers: dict[str, str], *, use_proxy: bool, max_backoff: float
    ) -> None:
        url = urlsplit(destination.url)
        self._target = join_address(url.hostname or "", url.port or DEFAULT_PORT)
        self._metadata, self._timeout = tuple(headers.items()), destination.timeout
        self._compression = grpc.Compression.Gzip if destination.compression == "gzip" else None
        reconnect_ms = max(100, int(1000 * min(max_backoff, 5)))
        self._options = [
            ("grpc.enable_http_proxy", int(use_proxy)),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", reconnect_ms),
            ("grpc.enable_retries", 0),
        ]
        self._credentials = None
        if url.scheme == "grpcs":
            authority, key, chain = destination.ca_file, destination.key_file, destination.cert_file
            tls_context(server=False, cert_file=chain, key_file=key, ca_file=authority)  # gRPC would not complain.
            files = [read_file(path) if path else None for path in (authority, key, chain)]
            self._credentials = grpc.ssl_channel_credentials(*files)
        self._channel: grpc.aio.Channel | None = None
        self._methods: dict[Signal, Any] = {}

    async def send(self, signal: Signal, request: bytes, *, patience: int = 1) -> int:
        if self._channel is None:
            if self._credentials:
                self._channel = grpc.aio.secure_channel(
                    self._target, self._credentials, self._options, self._compression
                )
            else:
                self._channel = grpc.aio.insecure_channel(self._target, self._options, self._compression)
            self._methods = {name: self._channel.unary_unary(grpc_method(name)) for name in SIGNALS}
        try:
            call = self._methods[signal](request, timeout=patience * self._timeout, metadata=self._metadata)
            return rejected_in(await call)
        except grpc.aio.AioRpcError as error:
            raise _translate(error, dict(self._metadata)) from None

    async def close(self) -> None:
        if self._channel:
            await self._channel.close()


def _translate(error: grpc.aio.AioRpcError, headers: dict[str, str]) -> Exception:
    code, delay, details = error.code().name, _delay(error), error.details() or ""
    reason = f"gRPC {code}"
    if code == "DEADLINE_EXCEEDED":
        return SlowError(reason, delay or 0)
    if code == "UNAVAILABLE":
        reason += next((f": {words}" for sign, words in _ADVICE if sign in details.lower()), "")
    # gRPC reports a broken stream as INTERNAL, as if the server had said so.
    broken = code == "INTERNAL" and "RST_STREAM" in details
    if code in _NOT_THE_DATA or broken or (code == "RESOURCE_EXHAUSTED" and delay is not None):
        return OutageError(reason, delay or 0)
    if code == "UNIMPLEMENTED":
        return NoRouteError(reason)
    return RejectedError(
        reason,
        masked(details, headers, ""),
        server_fault=code in ("INTERNAL", "UNKNOWN"),
        may_be_throttling=code == "RESOURCE_EXHAUSTED" and not any(words in details for words in _TOO_LARGE),
    )


def _delay(error: grpc.aio.AioRpcError) -> float | None:
    retry = error_details_pb2.RetryInfo()
    with suppress(DecodeError):
        details = (error.trailing_metadata() or grpc.aio.Metadata()).get(GRPC_DETAILS)
        if type(details) is bytes and any(part.Unpack(retry) for part in status_pb2.Status.FromString(details).details):
            return float(retry.retry_delay.seconds + retry.retry_delay.nanos / 1e9)
    return None
