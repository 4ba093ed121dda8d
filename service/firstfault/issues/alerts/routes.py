"""The `alerts` setting, with its secrets read. A URL is a secret too, so no message or name shows one."""

import binascii
from base64 import b64decode
from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from firstfault.config.secrets import resolve
from firstfault.config.service import AlertRoute, is_web_url
from firstfault.errors import ConfigError
from firstfault.otlp.patterns import Names

MIN_SECRET_BYTES = 24
"""As Standard Webhooks asks."""


class Route(NamedTuple):
    name: str
    url: str
    secret: bytes | None
    """None for Slack."""
    owners: Names


def read_routes(entries: Sequence[AlertRoute]) -> list[Route]:
    """Returns one route for each address, so that nobody gets an event twice. Raises ConfigError."""
    routes: dict[str, Route] = {}
    for number, entry in enumerate(entries, 1):
        setting = f"alerts: route {number}"
        url = resolve(entry.slack or entry.webhook or "", setting)
        if not is_web_url(url):
            raise ConfigError(f"{setting}: its URL must start with http:// or https://, and name a host")
        name = entry.name or f"{'slack' if entry.slack else 'webhook'}-{sha256(url.encode()).hexdigest()[:8]}"
        if name in routes or any(route.url == url for route in routes.values()):
            raise ConfigError(f"{setting} has the name or URL of an earlier one; list all of its owners there")
        secret = _secret(resolve(entry.secret, setting), setting) if entry.secret else None
        routes[name] = Route(name, url, secret, Names(entry.owners))
    return list(routes.values())


def _secret(text: str, setting: str) -> bytes:
    encoded = text.removeprefix("whsec_").rstrip("=")
    try:
        secret = b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except binascii.Error:
        secret = b""
    if len(secret) < MIN_SECRET_BYTES:
        raise ConfigError(
            f"{setting}: a secret is whsec_ and then {MIN_SECRET_BYTES} or more random bytes in base64, "
            "as `openssl rand -base64 32` gives them"
        )
    return secret
