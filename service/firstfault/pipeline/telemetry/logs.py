"""The service's own log, on stderr. It never holds any content of a trace, or a secret."""

import json
import logging
import sys
import time
import traceback
from datetime import UTC, datetime
from typing import Any

from firstfault.render.terminal import printable

REPEAT_SECONDS = 60
_logger = logging.getLogger("firstfault")


def info(message: str, **facts: Any) -> None:
    _logger.info(message, extra={"facts": facts})


def warning(message: str, **facts: Any) -> None:
    _logger.warning(message, extra={"facts": facts})


def error(message: str, **facts: Any) -> None:
    _logger.error(message, extra={"facts": facts})


class Occasional:
    """For trouble that lasts: each message at most once a minute."""

    def __init__(self) -> None:
        self._next: dict[str, float] = {}

    def warning(self, message: str, *, once: bool = False, **facts: Any) -> None:
        if (now := time.monotonic()) >= self._next.get(message, now):
            self._next[message] = float("inf") if once else now + REPEAT_SECONDS
            warning(message, **facts)


def describe(exception: BaseException) -> str:
    """Its type and where it was raised. Its message may quote content."""
    frames = traceback.extract_tb(exception.__traceback__)[-4:]
    places = [f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in reversed(frames)]
    return f"{type(exception).__name__} at {' < '.join(places)}"


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        facts = dict(getattr(record, "facts", {"logger": record.name}))
        if record.exc_info and record.exc_info[1]:
            facts["exception"] = describe(record.exc_info[1])
        when = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        # Libraries put what they were handling into a message's arguments, and onto its further lines.
        level, message = record.levelname.lower(), str(record.msg).partition("\n")[0]
        if self._as_json:
            return json.dumps({"time": when, "level": level, "message": message, **facts}, default=str)
        details = "".join(f"  {name}={value}" for name, value in facts.items())
        return printable(f"{when} {level:<7} {message}{details}")


class _LibraryNoise(logging.Filter):
    """A sender that speaks the wrong protocol makes the HTTP server complain of every attempt."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name == _logger.name:
            return True
        place = f"{record.pathname}:{record.lineno}"
        if record.created < self._last.get(place, 0) + REPEAT_SECONDS:
            return False
        self._last[place] = record.created
        if record.exc_info and record.name == "aiohttp.server" and "Http" in type(record.exc_info[1]).__name__:
            record.msg = "a request to the HTTP port was not HTTP/1; does its sender use gRPC or TLS?"
        return True


def configure(log_format: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    as_json = log_format == "json" or (log_format == "auto" and not sys.stderr.isatty())
    handler.setFormatter(_Formatter(as_json=as_json))
    handler.addFilter(_LibraryNoise())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    _logger.setLevel(logging.INFO)
