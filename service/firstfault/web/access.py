"""Who may see the page and change an issue.

Without a token the page is open on loopback, where any site that the user visits can have the browser call it. The
`Host` check stops such a site from reading it under a name of its own, and the `Origin` check from posting to it.
"""

import hmac
import time
from contextlib import suppress
from urllib.parse import urlsplit

from aiohttp import web

from firstfault.config.secrets import resolve
from firstfault.config.service import Config, is_loopback, split_address
from firstfault.errors import ConfigError
from firstfault.issues.location import MIN_SECRET_CHARS

COOKIE = "firstfault_session"
SESSION_SECONDS = 14 * 86400
SWITCHED_OFF = "the page and its API are off, since the address is not a loopback one; set ui_token to switch them on"


class RefusedError(Exception):
    def __init__(self, status: int, problem: str) -> None:
        super().__init__(problem)
        self.status = status


def is_off(config: Config) -> bool:
    return config.ui_token is None and not is_loopback(split_address(config.http)[0])


def page_address(config: Config, listening: str) -> str:
    if is_off(config):
        return "off until ui_token is set"
    return config.ui_url or f"{'https' if config.tls_cert_file else 'http'}://{listening}/"


class Gate:
    def __init__(self, config: Config) -> None:
        """Raises ConfigError."""
        self._is_off = is_off(config)
        self._public = urlsplit((config.ui_url or "").lower())
        self._token = None if config.ui_token is None else resolve(config.ui_token, "ui_token")
        self._senders_token = None if config.token is None else resolve(config.token, "token")
        if self._token and len(self._token) < MIN_SECRET_CHARS:
            raise ConfigError(f"ui_token: it needs {MIN_SECRET_CHARS} characters or more, or it could be guessed")
        if self._token and self._token == self._senders_token:
            raise ConfigError("ui_token: it must differ from token, which every sender has")

    def admit(self, request: web.BaseRequest, *, is_public: bool = False, is_feedback: bool = False) -> None:
        """Raises RefusedError. What `is_public` is needed in order to sign in."""
        self._check_origin(request)
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        bearer = given.strip() if scheme.lower() == "bearer" else ""
        if is_feedback and _matches(bearer, self._senders_token):
            return
        if self._is_off:
            raise RefusedError(403, SWITCHED_OFF)
        if self._token is None:
            self._check_host(request)
            if is_feedback and self._senders_token:
                raise RefusedError(401, "send the header 'Authorization: Bearer TOKEN', with this service's token")
        elif not (is_public or _matches(bearer, self._token) or self._is_signed_in(request)):
            raise RefusedError(401, "sign in, or send the header 'Authorization: Bearer TOKEN' with the ui_token")

    def _check_host(self, request: web.BaseRequest) -> None:
        """With a token this is needless, since a browser gives its cookie to no other host."""
        with suppress(ValueError):
            host = urlsplit(f"//{request.headers.get('Host', '')}").hostname
            if host and (is_loopback(host) or host == self._public.hostname):
                return
        raise RefusedError(403, "the Host header is not this page's; reach it as localhost, or set ui_url")

    def _check_origin(self, request: web.BaseRequest) -> None:
        headers = request.headers
        # A link from elsewhere, as in an alert, has no Origin, and its page cannot read ours.
        if (origin := headers.get("Origin")) is not None:
            own = [f"{scheme}://{headers.get('Host', '').lower()}" for scheme in ("http", "https")]
            is_foreign = origin.lower() not in (*own, f"{self._public.scheme}://{self._public.netloc}")
        else:
            is_foreign = request.method == "POST" and headers.get("Sec-Fetch-Site", "none") not in (
                "none",
                "same-origin",
            )
        if is_foreign:
            raise RefusedError(403, "the request comes from another site; behind a proxy, set ui_url")

    def sign_in(self, request: web.BaseRequest, response: web.Response, given: str) -> bool:
        """Returns whether the token is right, and then sets the cookie. It ends when the token changes."""
        if not _matches(given.strip(), self._token):
            return False
        ticket = self._ticket(str(int(time.time()) + SESSION_SECONDS))
        secure = request.secure or request.headers.get("Origin", "").startswith("https:")
        response.set_cookie(COOKIE, ticket, max_age=SESSION_SECONDS, httponly=True, samesite="Lax", secure=secure)
        return True

    def _is_signed_in(self, request: web.BaseRequest) -> bool:
        ticket = request.cookies.get(COOKIE, "")
        end = ticket.partition(".")[0]
        return _matches(ticket, self._ticket(end)) and int(end) > time.time()

    def _ticket(self, end: str) -> str:
        return f"{end}.{hmac.digest((self._token or '').encode(), end.encode(errors='replace'), 'sha256').hex()}"


def _matches(given: str, secret: str | None) -> bool:
    return secret is not None and hmac.compare_digest(given.encode(errors="replace"), secret.encode())
