"""Send one route's alerts. Every replica runs this, and the store lets one of them at a time have a message."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit

import aiohttp
from standardwebhooks import Webhook
from tenacity import AsyncRetrying, retry_if_exception_type, wait_fixed

from firstfault.config.service import Config, is_loopback
from firstfault.errors import FirstfaultError, StoreError
from firstfault.issues.alerts.routes import Route
from firstfault.issues.store import mailbox
from firstfault.issues.store.mailbox import Message
from firstfault.issues.store.store import Store
from firstfault.issues.views import Links
from firstfault.pipeline.export.http import retry_delay
from firstfault.pipeline.export.pace import MAX_DELAY_SECONDS
from firstfault.pipeline.keep.link import StoreLink
from firstfault.pipeline.protocol import JSON
from firstfault.pipeline.telemetry import logs
from firstfault.pipeline.telemetry.metrics import Clock, Metrics

POLL_SECONDS = 1.0
"""It is also the pause between messages, since Slack takes about one a second."""
TIMEOUT_SECONDS = 15
_FINAL = (400, 410, 413, 422)
"""Sending the same message again would not help."""


class Failure(NamedTuple):
    reason: str
    is_final: bool = False
    delay: float = 0


class Notifier:
    def __init__(
        self, route: Route, routes: Sequence[Route], link: StoreLink, config: Config, metrics: Metrics, clock: Clock
    ) -> None:
        self._route, self._routes, self._link, self._config, self._clock = route, routes, link, config, clock
        self._fates = {fate: metrics.alerts.labels(route.name, fate) for fate in ("sent", "retried", "dropped")}
        self._log = logs.Occasional()
        self.is_busy = False
        """Whether it has a message in hand. To stop then could have it sent twice."""

    async def run(self) -> None:
        is_local = is_loopback(urlsplit(self._route.url).hostname or "")
        timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
        async with aiohttp.ClientSession(trust_env=not is_local, timeout=timeout) as session:
            while True:
                await asyncio.sleep(POLL_SECONDS)
                self.is_busy = True
                try:
                    if message := await self._link.call(self._next_message):
                        await self._settle(message, await self._send(session, message))
                except Exception as error:
                    reason = str(error) if isinstance(error, FirstfaultError) else logs.describe(error)
                    self._log.warning("alerts wait for the issue store", route=self._route.name, reason=reason)
                self.is_busy = False

    def _now(self) -> int:
        return int(1000 * self._clock())

    def _next_message(self, store: Store) -> Message | None:
        config, route = self._config, self._route
        with store.reading() as connection:
            if not mailbox.has_work(connection, route, self._now()):
                return None
        with store.writing() as connection:
            now = self._now()
            mailbox.route_events(connection, self._routes, int(1000 * config.alert_wait), now)
            mailbox.compose(connection, route, Links(config.ui_url, config.trace_url), now)
            return mailbox.claim(connection, route, now)

    async def _send(self, session: aiohttp.ClientSession, message: Message) -> Failure | None:
        headers = {"content-type": JSON}
        if secret := self._route.secret:
            sent = datetime.now(UTC)  # Receivers refuse an old signature, so each attempt has its own.
            headers["webhook-id"], headers["webhook-timestamp"] = message.id, str(int(sent.timestamp()))
            headers["webhook-signature"] = Webhook(secret).sign(message.id, sent, message.body.decode())
        try:
            async with session.post(
                self._route.url, data=message.body, headers=headers, allow_redirects=False
            ) as reply:
                if 200 <= reply.status < 300:
                    return None
                delay = retry_delay(reply.headers.get("Retry-After", ""))
                return Failure(f"HTTP {reply.status}", reply.status in _FINAL, delay)
        except (aiohttp.ClientError, OSError, ValueError) as error:  # Its text would quote the URL.
            return Failure(type(error).__name__)

    async def _settle(self, message: Message, failure: Failure | None) -> None:
        fate, retry_at = "sent", None
        if failure and (failure.is_final or self._now() - message.made > mailbox.STALE):
            fate = "dropped"
            logs.error("an alert was refused, and is given up", route=self._route.name, reason=failure.reason)
        elif failure:
            pause = max(min(2.0 ** min(message.attempts, 20), self._config.max_backoff), failure.delay)
            fate, retry_at = "retried", self._now() + int(1000 * min(pause, MAX_DELAY_SECONDS))
            self._log.warning("an alert failed, and will be sent again", route=self._route.name, reason=failure.reason)
        self._fates[fate].inc()
        async for attempt in AsyncRetrying(retry=retry_if_exception_type(StoreError), wait=wait_fixed(POLL_SECONDS)):
            with attempt:
                await self._link.call(partial(_report_back, message=message, retry_at=retry_at))


def _report_back(store: Store, message: Message, retry_at: int | None) -> None:
    with store.writing() as connection:
        mailbox.report_back(connection, message, retry_at)
