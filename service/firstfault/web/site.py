"""Route a request, check who sent it, and answer from a thread, so that no page can hold up intake."""

import asyncio
import re
from collections.abc import Mapping
from functools import cache, partial
from importlib import import_module
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import parse_qsl

import msgspec
from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError

from firstfault.config.service import MIB, Config
from firstfault.errors import FirstfaultError, InputError, NotFoundError
from firstfault.issues import times
from firstfault.pipeline.keep.link import StoreLink
from firstfault.pipeline.protocol import JSON
from firstfault.pipeline.receive.intake import READ_SECONDS
from firstfault.pipeline.telemetry import logs
from firstfault.web.access import COOKIE, Gate, RefusedError
from firstfault.web.exchange import Reply, Visit, local_path, redirect, render

if TYPE_CHECKING:
    from firstfault.issues.store.store import Store

MAX_BODY_BYTES = MIB
MAX_AT_ONCE = 2
MAX_WAITING = 64
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_REFUSAL_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}
_STATIC = {"site.css": "text/css", "keys.js": "text/javascript", "icon.svg": "image/svg+xml"}
_ID, _ACTION = "([^/]{1,64})", "(resolve|mute|reopen)"


class _Route(NamedTuple):
    method: str
    pattern: str
    view: str
    """A module of this package and its function. They load SQLAlchemy, so they are imported by the first visit."""


_ROUTES = (
    _Route("GET", "/", "pages.issue_list"),
    _Route("GET", f"/issues/{_ID}", "pages.issue"),
    _Route("POST", f"/issues/{_ID}/{_ACTION}", "pages.change"),
    _Route("GET", f"/runs/{_ID}", "pages.run"),
    _Route("GET", "/runs", "pages.find_run"),
    _Route("GET", "/checks", "pages.checks"),
    _Route("GET", "/missed", "pages.missed"),
    _Route("GET", "/api/issues", "api.issue_list"),
    _Route("GET", f"/api/issues/{_ID}", "api.issue"),
    _Route("POST", f"/api/issues/{_ID}/{_ACTION}", "api.change"),
    _Route("GET", f"/api/runs/{_ID}", "api.run"),
    _Route("POST", "/api/feedback", "api.feedback"),
    _Route("POST", "/login", "login"),
    _Route("POST", "/logout", "logout"),
    _Route("GET", f"/static/({'|'.join(map(re.escape, _STATIC))})", "static"),
)


class Pages:
    def __init__(self, config: Config, store: StoreLink) -> None:
        """Raises ConfigError."""
        self._config, self._store, self._gate = config, store, Gate(config)
        self._turns, self._waiting = asyncio.Semaphore(MAX_AT_ONCE), 0

    async def __call__(self, request: web.BaseRequest) -> web.Response | None:
        """Returns None for a request that is not the page's."""
        method = "GET" if request.method == "HEAD" else request.method
        for route in _ROUTES:
            if route.method == method and (match := re.fullmatch(route.pattern, request.path)):
                try:
                    response = await self._answer(request, route.view, match.groups())
                except Exception as error:
                    response = self._refusal(request, error)
                response.headers.update(_HEADERS)
                return response
        return None

    async def _answer(self, request: web.BaseRequest, view: str, parts: tuple[str, ...]) -> web.Response:
        self._gate.admit(request, is_public=view in ("login", "static"), is_feedback=view == "api.feedback")
        if view == "static":
            return _response(Reply(_static(parts[0]), _STATIC[parts[0]]))
        if view == "logout":
            (response := _response(redirect("/"))).del_cookie(COOKIE)
            return response
        if self._waiting >= MAX_WAITING:
            raise RefusedError(503, "too many requests are waiting; try again")
        if view == "login":
            return self._sign_in(request, dict(parse_qsl((await _body(request, 8192)).decode(errors="replace"))))
        self._waiting += 1
        try:
            body = await _body(request, MAX_BODY_BYTES)
            async with self._turns:
                return _response(await self._store.call(partial(self._visit, view, parts, dict(request.query), body)))
        finally:
            self._waiting -= 1

    def _visit(self, view: str, parts: tuple[str, ...], query: dict[str, str], body: bytes, store: "Store") -> Reply:
        module, _, name = view.partition(".")
        visit = Visit(store, self._config, query, body, times.current())
        reply: Reply = getattr(import_module(f"firstfault.web.{module}"), name)(visit, *parts)
        return reply

    def _sign_in(self, request: web.BaseRequest, form: Mapping[str, str]) -> web.Response:
        target = local_path(form.get("next", ""))
        response = _response(redirect(target))
        if self._gate.sign_in(request, response, form.get("token", "")):
            return response
        return _response(render("login.html", status=401, next=target, was_wrong=True))

    def _refusal(self, request: web.BaseRequest, error: Exception) -> web.Response:
        problem = str(error)
        if isinstance(error, RefusedError):
            status = error.status
        elif isinstance(error, FirstfaultError):
            status = 404 if isinstance(error, NotFoundError) else 400 if isinstance(error, InputError) else 503
        else:
            logs.error("a page could not be made", exception=logs.describe(error))
            status, problem = 500, "an internal error, which the log describes"
        if request.path.startswith("/api/"):
            return _response(Reply(msgspec.json.encode({"message": problem}), JSON, status))
        if status == 401:
            target = local_path(request.raw_path) if request.method == "GET" else "/"
            return _response(render("login.html", status=status, next=target, was_wrong=False))
        if status == 403:  # The style sheet would be refused too.
            return _response(Reply(f"{problem}\n".encode(), "text/plain", status))
        return _response(render("problem.html", status=status, problem=problem, is_missing=status == 404))


async def _body(request: web.BaseRequest, limit: int) -> bytes:
    too_large = RefusedError(413, f"the body has over {limit:,} bytes; send less at a time")
    if (request.content_length or 0) > limit:
        raise too_large
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise RefusedError(415, "send the body without compression")
    body = bytearray()
    try:
        async with asyncio.timeout(READ_SECONDS):
            async for chunk in request.content.iter_any():
                body += chunk
                if len(body) > limit:
                    raise too_large
    except (TimeoutError, ConnectionError, HttpProcessingError, web.RequestPayloadError):
        raise RefusedError(400, "the request was not sent in full") from None
    return bytes(body)


def _response(reply: Reply) -> web.Response:
    headers = _REFUSAL_HEADERS.get(reply.status, {}) | ({"Location": reply.location} if reply.location else {})
    return web.Response(body=reply.body, status=reply.status, content_type=reply.kind, charset="utf-8", headers=headers)


@cache
def _static(name: str) -> bytes:
    """The style sheet starts with the colours of the HTML report."""
    palette = (files("firstfault.render") / "templates" / "palette.css").read_bytes() if name == "site.css" else b""
    return palette + (files("firstfault.web") / "static" / name).read_bytes()
