"""Export to Arize Phoenix: the spans by OTLP and, in a side channel, our verdicts and findings as its annotations."""

import asyncio
import time

import msgspec
from yarl import URL

from firstfault.config.service import Destination
from firstfault.otlp.envelope import Signal
from firstfault.pipeline.export.channel import Channel, side_channel, signal_channels
from firstfault.pipeline.export.http import HttpSender
from firstfault.pipeline.export.phoenix_annotations import Kind, annotated_spans, annotations_in
from firstfault.pipeline.export.sender import NoRouteError, RejectedError
from firstfault.pipeline.protocol import JSON
from firstfault.pipeline.telemetry import logs

PREFIX = "phoenix+"
HASTY_SECONDS = 300
"""After a wait in vain there is no other for this long. Else spans that a sampler drops would stall the annotations."""
_KINDS: tuple[Kind, ...] = ("trace", "span")


class _JsonSender(HttpSender):
    def __init__(self, destination: Destination, headers: dict[str, str], *, use_proxy: bool) -> None:
        super().__init__(msgspec.structs.replace(destination, compression="none"), headers, use_proxy=use_proxy)
        self._headers["content-type"] = JSON


def phoenix_channels(destination: Destination, headers: dict[str, str], *, use_proxy: bool) -> list[Channel]:
    otlp = HttpSender(_at(destination, "traces"), headers, use_proxy=use_proxy)
    annotations = _AnnotationSender(destination, headers, use_proxy=use_proxy)
    return [*signal_channels(destination, otlp), side_channel(destination, "annotations", annotations, annotated_spans)]


def _at(destination: Destination, route: str, **query: str) -> Destination:
    base = URL(destination.url[len(PREFIX) :])
    root = base.path.rstrip("/").removesuffix("/v1/traces")
    url = base.with_path(f"{root}/v1/{route}", keep_query=True).update_query(query)
    return msgspec.structs.replace(destination, url=str(url))


class _AnnotationSender:
    def __init__(self, destination: Destination, headers: dict[str, str], *, use_proxy: bool) -> None:
        def senders(sync: str) -> dict[Kind, _JsonSender]:
            routes = {kind: _at(destination, f"{kind}_annotations", sync=sync) for kind in _KINDS}
            return {kind: _JsonSender(route, headers, use_proxy=use_proxy) for kind, route in routes.items()}

        self._stored, self._queued = senders("true"), senders("false")
        self._label, self._timeout = destination.label, destination.timeout
        self._hasty_until = float("-inf")

    async def send(self, signal: Signal, request: bytes, *, patience: int = 1) -> int:
        for kind, annotations in (await asyncio.to_thread(annotations_in, request)).items():
            body = msgspec.json.encode({"data": annotations})
            if annotations and not await self._store(kind, body, patience):
                # Phoenix stores those that it can, and tries the rest for ten minutes more.
                await self._queued[kind].send(signal, body, patience=patience)
        return 0

    async def close(self) -> None:
        for sender in (*self._stored.values(), *self._queued.values()):
            await sender.close()

    async def _store(self, kind: Kind, body: bytes, patience: int) -> bool:
        """Phoenix acknowledges spans before it stores them, and until then answers 404 to annotations of them."""
        start = time.monotonic()
        if start < self._hasty_until:
            return False
        while True:
            try:
                await self._stored[kind].send("traces", body, patience=patience)
            except (NoRouteError, RejectedError) as error:
                if isinstance(error, RejectedError) and not error.server_fault:
                    raise
                waited = time.monotonic() - start
                if waited >= self._timeout:
                    self._hasty_until = time.monotonic() + HASTY_SECONDS
                    message = "Phoenix has not stored some annotations or their spans, so they are left in its queue"
                    logs.warning(message, destination=self._label, reason=str(error))
                    return False
                await asyncio.sleep(min(0.05 + waited / 2, 2))
            else:
                return True
