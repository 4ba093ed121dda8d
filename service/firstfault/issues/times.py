"""Times in the store are whole milliseconds since 1970. People read and type them in UTC."""

import re
import time
from datetime import UTC, datetime, timedelta

from firstfault.errors import InputError

MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR
_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)
_UNITS = {"m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}


def current() -> int:
    return time.time_ns() // 1_000_000


def as_datetime(moment: int) -> datetime:
    return _EPOCH + moment * _MILLISECOND


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def written(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def ago(moment: datetime, now: int) -> str:
    age = now - from_datetime(moment)
    if age < -MINUTE or age >= 60 * DAY:
        return f"{moment:%Y-%m-%d}"
    for unit, name, below in ((MINUTE, "min", HOUR), (HOUR, "h", 2 * DAY), (DAY, "days", 60 * DAY)):
        if MINUTE <= age < below:
            return f"{age // unit} {name} ago"
    return "just now"


def parse_since(text: str, now: int) -> int:
    """Returns the moment that an age such as `24h`, or an ISO date or time, stands for. Raises InputError."""
    if age := re.fullmatch(r"(\d{1,6})([mhdw])", text.strip().lower()):
        return now - int(age[1]) * _UNITS[age[2]]
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError("since: give an age such as 90m, 24h, 7d or 2w, or a date such as 2027-01-31") from None
    return from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
