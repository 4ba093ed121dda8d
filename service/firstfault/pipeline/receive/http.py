"""OTLP over HTTP, and the health and metrics pages."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress

import msgspec
from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError
from google.rpc import status_pb2
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from firstfault.config.service import split_address
from firstfault.errors import ConfigError, InputError
from firstfault.otlp.envelope import SIGNALS, Signal
from firstfault.otlp.transcode import to_protobuf
from firstfault.pipeline.credentials import TENANT_HEADER
from firstfault.pipeline.protocol import JSON, JSON_REJECTED, PROTOBUF, join_address
from firstfault.pipeline.receive.batch import Batch
from firstfault.pipeline.receive.compression import decompress
from firstfault.pipeline.receive.intake import IDLE_SECONDS, LARGE_BYTES, READ_SECONDS, Intake, without_blocking
from firstfault.pipeline.receive.refusals import (
    RETRY_SECONDS,
    MalformedError,
    NoRouteError,
    RefusalError,
    TooLargeError,
    UnavailableError,
    UnsupportedError,
    WrongMethodError,
)
from firstfault.pipeline.telemetry.metrics import Metrics

_ROUTES = {f"/v1/{signal}": signal for signal in SIGNALS}
_REFUSAL_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    405: {"Allow": "POST"},
    503: {"Retry-After": f"{RETRY_SECONDS}"},
}
_MAX_IN_FLIGHT = 4
"""Bodies in memory at once may add up to this many of the largest."""
_MAX_STORING = 64

Handler = Callable[[web.BaseRequest], Awaitable[web.Response]]
Site = Callable[[web.BaseRequest], Awaitable[web.Response | None]]
"""Further pages. It gives None for a request that is not its own."""


class Listeners:
    def __init__(self) -> None:
        self._runners: list[web.ServerRunner] = []

    async def listen(self, setting: str, address: str, tls: ssl.SSLContext | None, handler: Handler) -> str:
        """Listen on one more address, and return it with its real port."""
        server = web.Server(handler, auto_decompress=False, access_log=None, keepalive_timeout=IDLE_SECONDS)
        runner = web.ServerRunner(server, shutdown_timeout=1)
        await runner.setup()
        self._runners.append(runner)
        host, port = split_address(address)
        try:
            await web.TCPSite(runner, host, port, ssl_context=tls, backlog=1024).start()
        except OSError as error:
            raise ConfigError(f"{setting}: cannot listen on {address}: {error.strerror}") from error
        return join_address(host, runner.addresses[0][1])

    async def stop(self) -> None:
        for runner in self._runners:
            await runner.cleanup()


class HttpReceiver(Listeners):
    def __init__(self, intake: Intake, metrics: Metrics, site: Site | None = None) -> None:
        super().__init__()
        self._intake, self._metrics, self._site = intake, metrics, site
        self._in_flight = 0
        self._storing = asyncio.Semaphore(_MAX_STORING)

    async def start(self, setting: str, address: str, tls: ssl.SSLContext | None, *, otlp: bool) -> str:
        return await self.listen(setting, address, tls, self._handle if otlp else self._page)

    async def _page(self, request: web.BaseRequest) -> web.Response:
        match request.path:
            case "/healthz":
                return web.Response(text="ok\n")
            case "/readyz":
                trouble = self._intake.trouble
                return web.Response(status=503 if trouble else 200, text=f"{trouble or 'ready'}\n")
            case "/metrics":
                body = generate_latest(self._metrics.registry)
                return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})
        problem = f"no such path; OTLP goes to {', '.join(_ROUTES)}, beside /healthz, /readyz and /metrics"
        return self._refuse(request, NoRouteError(problem))

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        if (signal := _ROUTES.get(request.path)) is None:
            page = await self._site(request) if self._site else None
            return await self._page(request) if page is None else page
        try:
            if request.method != "POST":
                raise WrongMethodError("an OTLP request is a POST")
            self._intake.admit(request.headers, request.headers.getall(TENANT_HEADER, []))
            if request.content_type not in (PROTOBUF, JSON):
                raise UnsupportedError(f"the Content-Type must be {PROTOBUF} or {JSON}")
            batch = await self._receive(signal, request)
        except Exception as error:
            return self._refuse(request, error)
        if request.content_type == PROTOBUF:
            return web.Response(body=batch.reply(), content_type=PROTOBUF)
        partial = {JSON_REJECTED[signal]: str(batch.rejected), "errorMessage": batch.problem}
        reply = {"partialSuccess": partial} if batch.rejected else {}
        return web.Response(body=msgspec.json.encode(reply), content_type=JSON)

    async def _receive(self, signal: Signal, request: web.BaseRequest) -> Batch:
        limit, size, chunks = self._intake.max_bytes, 0, []
        if (request.content_length or 0) > limit:
            raise TooLargeError.over(limit)
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            request.writer.output_size = 0  # As aiohttp's own router does, or it takes the response for begun.
        try:
            async with asyncio.timeout(READ_SECONDS):
                async for chunk in request.content.iter_any():
                    chunks.append(chunk)
                    size += len(chunk)
                    self._in_flight += len(chunk)
                    if size > limit:
                        raise TooLargeError.over(limit)
                    if self._in_flight > _MAX_IN_FLIGHT * limit:
                        raise UnavailableError("too much is being received at once; try again")
            return await self._store(signal, request, b"".join(chunks))
        except (HttpProcessingError, web.RequestPayloadError):
            raise MalformedError("the HTTP body is not framed correctly") from None
        finally:
            self._in_flight -= size

    async def _store(self, signal: Signal, request: web.BaseRequest, body: bytes) -> Batch:
        encoding, limit = request.headers.get("Content-Encoding", "").strip().lower(), self._intake.max_bytes
        async with self._storing:
            # Only unpacking shows whether a request is large, so try with the limit of an ordinary one first.
            plain = None
            with suppress(TooLargeError):
                plain = decompress(encoding, body, min(limit, LARGE_BYTES))
            with self._intake.room_for(limit if plain is None else len(plain)):
                if plain is None:
                    plain = await asyncio.to_thread(decompress, encoding, body, limit)
                if request.content_type == JSON and plain:
                    plain = await _from_json(signal, plain)
                return await self._intake.accept(signal, plain)

    def _refuse(self, request: web.BaseRequest, error: Exception) -> web.Response:
        refusal: RefusalError = self._intake.refusal("http", error)
        if request.content_type == PROTOBUF:
            body, kind = status_pb2.Status(message=str(refusal)).SerializeToString(), PROTOBUF
        else:
            body, kind = msgspec.json.encode({"message": str(refusal)}), JSON
        status = refusal.http_status
        return web.Response(status=status, body=body, content_type=kind, headers=_REFUSAL_HEADERS.get(status))


async def _from_json(signal: Signal, text: bytes) -> bytes:
    try:
        return await without_blocking(len(text), lambda: to_protobuf(signal, text))
    except InputError as error:
        raise MalformedError(str(error)) from None
