"""Read feedback: a person's or a grader's verdict on a trace or a session. A comment is content, and is never read."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping
from math import isfinite
from typing import Any

import msgspec

from firstfault.dialects.evaluations import is_result
from firstfault.errors import InputError
from firstfault.issues.entries import Feedback
from firstfault.issues.pseudonyms import Pseudonyms
from firstfault.issues.traits import SESSION_KEYS
from firstfault.otlp.span import Log, valid_id

_GOOD = "up thumbsup like liked good positive pass passed correct helpful yes true 👍".split()
_BAD = "down thumbsdown dislike disliked bad negative fail failed incorrect unhelpful no false 👎".split()
_WORDS = dict.fromkeys(_GOOD, True) | dict.fromkeys(_BAD, False)
_VERDICT_FIELDS = ("label", "verdict", "score", "value", "rating")
_TARGET_FIELDS = ("traceid", "sessionid")
_SEPARATORS = re.compile(r"[\s_.-]+")
_MAX_TITLE_LINES = 10

Record = tuple[int, Any]
"""A line's number, and its fields."""


class UnknownScaleError(InputError):
    """A score shows that the scale is not the usual one. Then the others may be misread too: 1 of 5 is no praise."""


def read_feedback(
    data: bytes, pseudonyms: Pseudonyms, on_error: Callable[[int, str], None], liked_from: float | None = None
) -> list[Feedback]:
    """Returns the feedback in CSV, JSON or JSON lines. A bad line goes to `on_error`. Raises InputError."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; in a spreadsheet, save it as 'CSV UTF-8'") from None
    if "\0" in text:
        raise InputError("it is not UTF-8 text, since it has NUL bytes; save it as UTF-8")
    found = []
    for line, fields in _json_records(text) if text.lstrip()[:1] in ("{", "[") else _csv_records(text):
        try:
            found.append(_feedback(fields, pseudonyms, liked_from))
        except UnknownScaleError as error:
            raise InputError(f"line {line}: {error}") from None
        except InputError as error:
            on_error(line, str(error))
    return found


def feedback_in(log: Log, pseudonyms: Pseudonyms) -> Feedback | None:
    """Returns the verdict of an evaluation record, if it has one.

    A score counts only under a name with "feedback" in it, since a low score of toxicity is good news.
    """
    if not is_result(log.event):
        return None
    attributes = log.event.attributes
    name = attributes.text("gen_ai.evaluation.name")
    fields = {
        "name": name,
        "trace_id": log.trace_id if valid_id(log.trace_id, 16) else "",
        "session_id": next(filter(None, map(attributes.text, SESSION_KEYS)), ""),
        "label": attributes.text("gen_ai.evaluation.score.label"),
        "score": attributes.get("gen_ai.evaluation.score.value") if "feedback" in name.lower() else None,
    }
    try:
        return _feedback(fields, pseudonyms, None)
    except InputError:
        return None


def _plain(name: object) -> str:
    """Returns a field's name or a label, the same for `trace_id`, `traceId` and `Trace ID`."""
    return _SEPARATORS.sub("", str(name)).lower()


def _json_records(text: str) -> Iterator[Record]:
    whole = _decoded(text)
    if whole is not None:
        yield from enumerate(whole if type(whole) is list else [whole], 1)
        return
    lines = io.StringIO(text, newline=None)
    yield from ((number, _decoded(line)) for number, line in enumerate(lines, 1) if line.strip())


def _decoded(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None


def _csv_records(text: str) -> Iterator[Record]:
    """The header is the first line that names a target, and its delimiter is the one with which it does."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            starts = (list(map(_plain, row)) for _, row in zip(range(_MAX_TITLE_LINES), reader, strict=False))
            if header := next((names for names in starts if set(names) & set(_TARGET_FIELDS)), None):
                if not set(header) & set(_VERDICT_FIELDS):
                    raise InputError(f"the header names no verdict; call its column {' or '.join(_VERDICT_FIELDS)}")
                for row in reader:
                    if any(map(str.strip, row)):
                        yield reader.line_num, None if any(row[len(header) :]) else dict(zip(header, row, strict=False))
                return
        except csv.Error as error:
            raise InputError(f"line {reader.line_num}: not CSV: {error}") from None
    if text.strip():
        raise InputError("it is neither JSON nor a table whose header has trace_id or session_id")


def _feedback(record: Any, pseudonyms: Pseudonyms, liked_from: float | None) -> Feedback:
    if type(record) is not dict:
        raise InputError("it is not a JSON object, or a row with as many cells as the header")
    fields = {_plain(name): str(value).strip() for name, value in record.items() if value is not None}
    liked = _verdict(fields, liked_from)
    if trace_id := fields.get("traceid", "").lower():
        digits = trace_id.removeprefix("0x").replace("-", "")
        if not re.fullmatch(r"[0-9a-f]{32}", digits) or not valid_id(digits, 16):
            raise InputError("trace_id must be 32 hex digits, and not all zeros")
        target = bytes.fromhex(digits)
    elif session_id := fields.get("sessionid"):
        target = pseudonyms.session(session_id)
    else:
        raise InputError("it has neither a trace_id nor a session_id")
    return Feedback(target, pseudonyms.source(fields.get("name", "")), liked)


def _verdict(fields: Mapping[str, str], liked_from: float | None) -> bool:
    for text in filter(None, map(fields.get, _VERDICT_FIELDS)):
        if (liked := _WORDS.get(_plain(text))) is not None:
            return liked
        try:
            score = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            continue
        if isfinite(score):
            if liked_from is None and not -1 <= score <= 1:
                raise UnknownScaleError("the score is not between -1 and 1; give the lowest good one as liked-from")
            return score >= (0.5 if liked_from is None else liked_from)
    raise InputError("it has no verdict; give a label such as up or down, or a score from 0 to 1")
