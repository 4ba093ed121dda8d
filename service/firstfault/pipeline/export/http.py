"""Export by OTLP over HTTP."""

import asyncio
import gzip
import io
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import aiohttp
import msgspec
from yarl import URL

from firstfault.config.service import Destination
from firstfault.otlp.envelope import Signal
from firstfault.pipeline.credentials import tls_context
from firstfault.pipeline.export.sender import NoRouteError, OutageError, RejectedError, SlowError, masked, rejected_in
from firstfault.pipeline.protocol import JSON_REJECTED, PROTOBUF

_TRACES_PATH = "/v1/traces"
_MAX_REPLY_BYTES = 4 << 20
_NO_ROUTE = (404, 405, 501)
_TIMED_OUT = (408, 504)
# OTLP retries only the last three. The others are mended by an operator, and blame nothing in the batch.
_NOT_THE_DATA = (401, 402, 403, 407, 415, 429, 502, 503)
_ADVICE: tuple[tuple[type[Exception], str], ...] = (
    (aiohttp.ClientConnectorCertificateError, "its certificate is not trusted; check ca_file and the host name"),
    (aiohttp.ClientSSLError, "TLS failed; is it an http:// port?"),
    (aiohttp.ClientConnectorDNSError, "the host name is not known"),
    (aiohttp.ClientConnectorError, "nothing answers at this address"),
    (aiohttp.ClientResponseError, "the reply is not HTTP/1; for a gRPC port, use grpc://"),
    (aiohttp.ServerDisconnectedError, "it hung up; is it a gRPC or https:// port?"),
)


class HttpSender:
    def __init__(self, destination: Destination, headers: dict[str, str], *, use_proxy: bool) -> None:
        self._destination, self._use_proxy = destination, use_proxy
        url = URL(destination.url)
        self._url = url if url.path.strip("/") else url.with_path(_TRACES_PATH, keep_query=True)
        self._secret_headers = headers
        self._headers = headers | {"content-type": PROTOBUF}
        if destination.compression == "gzip":
            self._headers["content-encoding"] = "gzip"
        self._tls = url.scheme == "https" and tls_context(
            server=False, cert_file=destination.cert_file, key_file=destination.key_file, ca_file=destination.ca_file
        )
        self._session: aiohttp.ClientSession | None = None

    async def send(self, signal: Signal, request: bytes, *, patience: int = 1) -> int:
        url = self._url
        if signal != "traces":
            if not url.path.endswith(_TRACES_PATH):
                raise NoRouteError(f"the URL does not end in {_TRACES_PATH}")
            url = url.with_path(url.path.removesuffix("traces") + signal, keep_query=True)
        if self._destination.compression == "gzip":
            request = await asyncio.to_thread(gzip.compress, request, 1)
        if self._session is None:
            self._session = aiohttp.ClientSession(trust_env=self._use_proxy, headers=self._headers)
        payload = aiohttp.BytesIOPayload(io.BytesIO(request))
        timeout = aiohttp.ClientTimeout(total=patience * self._destination.timeout)
        try:
            # A redirect would take our credentials elsewhere, and could turn the POST into a GET that succeeds.
            async with self._session.post(
                url, data=payload, timeout=timeout, ssl=self._tls or True, allow_redirects=False
            ) as response:
                body = b""
                while len(body) < _MAX_REPLY_BYTES and (chunk := await response.content.readany()):
                    body += chunk
        except TimeoutError:
            raise SlowError("no reply within the timeout") from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            advice = next((f": {words}" for kind, words in _ADVICE if isinstance(error, kind)), "")
            raise OutageError(type(error).__name__ + advice) from None
        if response.status >= 400:
            body = masked(body[:100_000].decode(errors="replace"), self._secret_headers, self._destination.url).encode()
        return _read_reply(signal, response, body)

    async def close(self) -> None:
        if self._session:
            await self._session.close()


def _read_reply(signal: Signal, response: aiohttp.ClientResponse, body: bytes) -> int:
    status, reason = response.status, f"HTTP {response.status}"
    if 200 <= status < 300:
        if response.content_type == "text/html":  # Web apps answer any path with their start page.
            raise NoRouteError("the reply is a web page")
        with suppress(ValueError, LookupError, TypeError):
            return max(0, int(msgspec.json.decode(body)["partialSuccess"][JSON_REJECTED[signal]]))
        return rejected_in(body)
    if status in _NO_ROUTE or status < 400:
        raise NoRouteError(reason)
    delay = retry_delay(response.headers.get("Retry-After", ""))
    if status in _TIMED_OUT:
        raise SlowError(reason, delay)
    if status in _NOT_THE_DATA:
        raise OutageError(reason, delay)
    raise RejectedError(reason, body[:1000].decode(errors="replace"), server_fault=status >= 500)


def retry_delay(retry_after: str) -> float:
    """Returns the seconds to wait, from a header that has seconds or a date."""
    with suppress(ValueError, OverflowError):
        return (
            float(retry_after)
            if retry_after.isdecimal()
            else parsedate_to_datetime(retry_after).timestamp() - time.time()
        )
    return 0
