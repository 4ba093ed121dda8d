"""Export to Arize Phoenix: the spans by OTLP, and then our verdicts and findings again as its own annotations.

One destination does both, so that an annotation is never ahead of the spans by more than Phoenix's own queue.
"""

import asyncio
import time

import msgspec
from yarl import URL

from firstfault.config.service import Destination
from firstfault.otlp.envelope import Signal
from firstfault.pipeline.export.http import HttpSender
from firstfault.pipeline.export.phoenix_annotations import Kind, annotations_in
from firstfault.pipeline.export.sender import NoRouteError, RejectedError
from firstfault.pipeline.protocol import JSON
from firstfault.pipeline.telemetry import logs

PREFIX = "phoenix+"
HASTY_SECONDS = 300
"""After a wait in vain there is no other for this long. Else spans that a sampler drops would stall the queue."""
_KINDS: tuple[Kind, ...] = ("trace", "span")


class _JsonSender(HttpSender):
    def __init__(self, destination: Destination, headers: dict[str, str], *, use_proxy: bool) -> None:
        super().__init__(msgspec.structs.replace(destination, compression="none"), headers, use_proxy=use_proxy)
        self._headers["content-type"] = JSON


class PhoenixSender:
    def __init__(self, destination: Destination, headers: dict[str, str], *, use_proxy: bool) -> None:
        base = URL(destination.url[len(PREFIX) :])
        root = base.path.rstrip("/").removesuffix("/v1/traces")

        def at(route: str, **query: str) -> Destination:
            url = base.with_path(f"{root}/v1/{route}", keep_query=True).update_query(query)
            return msgspec.structs.replace(destination, url=str(url))

        self._otlp = HttpSender(at("traces"), headers, use_proxy=use_proxy)
        self._stored, self._queued = (
            {kind: _JsonSender(at(f"{kind}_annotations", sync=sync), headers, use_proxy=use_proxy) for kind in _KINDS}
            for sync in ("true", "false")
        )
        self._label, self._patience = destination.label, destination.timeout
        self._hasty_until = float("-inf")

    async def send(self, signal: Signal, request: bytes) -> int:
        rejected = await self._otlp.send(signal, request)
        if signal == "traces":
            for kind, annotations in (await asyncio.to_thread(annotations_in, request)).items():
                body = msgspec.json.encode({"data": annotations})
                if annotations and not await self._store(kind, body):
                    # Phoenix stores those that it can, and tries the rest for ten minutes more.
                    await self._queued[kind].send("traces", body)
        return rejected

    async def close(self) -> None:
        for sender in (self._otlp, *self._stored.values(), *self._queued.values()):
            await sender.close()

    async def _store(self, kind: Kind, body: bytes) -> bool:
        """Phoenix acknowledges spans before it stores them, and until then answers 404 to annotations of them."""
        start = time.monotonic()
        if start < self._hasty_until:
            return False
        while True:
            try:
                await self._stored[kind].send("traces", body)
            except (NoRouteError, RejectedError) as error:
                if isinstance(error, RejectedError) and not error.server_fault:
                    raise
                waited = time.monotonic() - start
                if waited >= self._patience:
                    self._hasty_until = time.monotonic() + HASTY_SECONDS
                    message = "Phoenix has not stored some annotations or their spans, so they are left in its queue"
                    logs.warning(message, destination=self._label, reason=str(error))
                    return False
                await asyncio.sleep(min(0.05 + waited / 2, 2))
            else:
                return True
