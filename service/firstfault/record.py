"""Record evidence on the current span, so that contracts work with content capture off.

Applications import this, so it needs only the OpenTelemetry API. `docs/guides/privacy.md` is the manual.
"""

import hmac
import json
from collections.abc import Iterable, Mapping
from decimal import Decimal

from opentelemetry.trace import Span, get_current_span

from firstfault.conventions import CANCELLED, DIGEST, DIGEST_CHARS, RECORDED

__all__ = ["cancellation", "comparison", "digest", "state"]

MIN_KEY_BYTES = 16


def comparison(name: str, actual: object, expected: object = True) -> bool:
    """Record whether two values are equal, and neither of them. Returns whether they are.

    A name that was once recorded as unequal on a span stays so.
    """
    equal, span = bool(actual == expected), get_current_span()
    earlier = (getattr(span, "attributes", None) or {}).get(RECORDED + name)  # Only the SDK's spans can be read.
    span.set_attribute(RECORDED + name, equal and earlier is not False)
    return equal


def digest(name: str, value: object, *, key: str | bytes, scope: str | None = None) -> None:
    """Record a keyed digest, which is equal for equal values within a scope: by default, this trace."""
    secret, span = _secret(key), get_current_span()
    if span.is_recording():
        span.set_attribute(RECORDED + name, _digest(value, secret, scope or _trace_id(span)))


def state(
    name: str,
    values: Mapping[str, object],
    *,
    key: str | bytes,
    fields: Iterable[str],
    version: int | str | None = None,
    session: str | None = None,
    run: str | None = None,
    scope: str | None = None,
) -> None:
    """Record which of `fields` a state or payload holds, their digests, and whose state it is.

    `version`, `session` and `run` are recorded as they are.
    """
    secret, span = _secret(key), get_current_span()
    if span.is_recording():
        scope = scope or _trace_id(span)
        digests = {field: _digest(values[field], secret, scope) for field in fields if field in values}
        identity = {"version": version, "session": session, "run": run}
        snapshot = {label: value for label, value in identity.items() if value is not None} | {"fields": digests}
        span.set_attribute(RECORDED + name, json.dumps(snapshot, default=str))


def cancellation() -> None:
    """Record that the run was cancelled at this moment."""
    get_current_span().add_event(CANCELLED)


def _secret(key: str | bytes) -> bytes:
    secret = key.encode() if isinstance(key, str) else key
    if len(secret) < MIN_KEY_BYTES:
        raise ValueError(f"the key needs {MIN_KEY_BYTES} bytes or more; with a short one, values can be guessed")
    return secret


def _trace_id(span: Span) -> str:
    return f"{span.get_span_context().trace_id:032x}"


def _digest(value: object, secret: bytes, scope: str) -> str:
    scoped = hmac.digest(secret, scope.encode(errors="replace"), "sha256")
    text = json.dumps(_canonical(value), sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    tag, mac = (hmac.digest(scoped, part.encode(errors="replace"), "sha256").hex() for part in ("", text))
    return f"{DIGEST}{tag[:8]}:{mac[:DIGEST_CHARS]}"


def _canonical(value: object) -> object:
    """As JSON would compare it: 5.0 is 5, a tuple is a list, and a date or an id object is its text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return int(value) if float(value).is_integer() else float(value)
    if isinstance(value, Mapping):
        return {str(field): _canonical(item) for field, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_canonical, value), key=repr)
    return [*map(_canonical, value)] if isinstance(value, list | tuple) else str(value)
