"""Read saved reports: JSON lines as `check` prints them, one document or an array, compressed or not."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from firstfault.errors import InputError
from firstfault.files import limits
from firstfault.files.compression import Expander
from firstfault.files.inputs import STDIN, Input
from firstfault.files.records import split
from firstfault.files.stream import HEAD_BYTES, open_content
from firstfault.files.traces import OnError, PathLike
from firstfault.model.phrases import count
from firstfault.model.report import SCHEMA_VERSION, Report

_FIRST_KEY = re.compile(rb'[\s\[]*\{\s*"(\w+)"\s*:')


class _Versioned(msgspec.Struct):
    schema_version: str | int


def holds_reports(path: str) -> bool:
    """Whether a file, or stdin, begins like a report. It takes nothing from a pipe, and leaves errors to the reader."""
    try:
        if path == STDIN:
            start = getattr(sys.stdin.buffer, "peek", lambda size: b"")(HEAD_BYTES)
        elif Path(path).is_file():
            with Path(path).open("rb") as file:
                start = file.read(HEAD_BYTES)
        else:
            return False
        head, _ = open_content(iter([start]), Expander(lambda problem: None))
    except (OSError, InputError):
        return False
    # Tools such as jq reorder keys. Other vendors' spans may begin with a trace id, too.
    first = match[1].decode() if (match := _FIRST_KEY.match(head)) else ""
    return first in Report.__struct_fields__ and (first != "trace_id" or b'"schema_version"' in head)


def read_reports(path: PathLike, on_error: OnError | None = None) -> Iterator[Report]:
    """Each report in a file; `-` is stdin. What cannot be read goes to `on_error`, or is raised without one."""
    source = Input(os.fspath(path), None)
    problems = 0
    for found in _contents(source):
        if isinstance(found, Report):
            yield found
            continue
        problems += 1
        if on_error is None:
            raise InputError(found)
        if problems <= limits.MAX_LISTED_PROBLEMS:
            on_error(InputError(found))
    if on_error and (unlisted := problems - limits.MAX_LISTED_PROBLEMS) > 0:
        on_error(InputError(f"{source.name}: and {count(unlisted, 'more bad record')}"))


def _contents(source: Input) -> Iterator[Report | str]:
    """Each report, or what is wrong with it."""
    damage: list[str] = []
    expander = Expander(damage.append)
    try:
        head, stream = open_content(source.chunks(lambda size: None), expander)
        for record in split(head, stream, expander):
            found = _decode(record.data)
            yield found if isinstance(found, Report) else f"{source.name}:{record.number}: {found}"
    except OSError as error:
        damage.append(f"cannot be read: {error.strerror or error}")
    except InputError as error:
        damage.append(str(error))
    yield from (f"{source.name}: {problem}" for problem in damage)


def _decode(data: bytes) -> Report | str:
    try:
        # The version comes first, since a later layout may not fit the model at all.
        version = str(msgspec.json.decode(data, type=_Versioned).schema_version)
        if version != SCHEMA_VERSION:
            return (
                f"the report has schema_version {version[:20]}, and this release reads {SCHEMA_VERSION}; "
                "upgrade firstfault, or explain the trace itself"
            )
        return msgspec.json.decode(data, type=Report)
    except (ValueError, RecursionError) as error:
        return f"not a firstfault report: {error}"
