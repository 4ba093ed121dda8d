"""The page without the service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from firstfault.config.service import Config
from firstfault.errors import ConfigError
from firstfault.issues.location import locate
from firstfault.pipeline.credentials import Access
from firstfault.pipeline.keep.link import StoreLink
from firstfault.pipeline.receive.http import Listeners
from firstfault.web.access import SWITCHED_OFF, is_off, page_address
from firstfault.web.site import Pages


@asynccontextmanager
async def serving(config: Config) -> AsyncIterator[str]:
    """Yields the page's URL. Raises ConfigError or StoreError."""
    if is_off(config):
        raise ConfigError(SWITCHED_OFF)
    store, listeners = StoreLink(locate(config)), Listeners()
    pages, tls = Pages(config, store), Access(config).tls

    async def handle(request: web.BaseRequest) -> web.Response:
        if (page := await pages(request)) is not None:
            return page
        return (
            web.Response(text="ok\n") if request.path == "/healthz" else web.Response(status=404, text="no such page\n")
        )

    try:
        await store.call(lambda _: None)
        yield page_address(config, await listeners.listen("http", config.http, tls, handle))
    finally:
        await listeners.stop()
        store.close()
