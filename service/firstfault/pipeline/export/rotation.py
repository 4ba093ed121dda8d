"""Keep a file of OTLP/JSON lines and its predecessors within a size. `name.1.jsonl` is the newest of those."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from firstfault.pipeline.disk import private, sync

_SHARE_OF_ONE_FILE = 0.25
_GZIP_LEVEL = 3
"""Higher levels can shrink repetitive text so far that our own readers would take it for a bomb."""
_TRACE_ID = re.compile(rb'"traceId":"([0-9a-f]{32})"')
_NESTING = (("resourceSpans", "scopeSpans", "spans"), ("resourceLogs", "scopeLogs", "logRecords"))
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error)


class Rotation:
    def __init__(self, path: Path, cap: float, on_delete: Callable[[Path], None], *, archive: bool) -> None:
        """In an `archive`, older files are compressed, and a trace is deleted whole."""
        self._path, self._cap, self._on_delete, self._archive = path, cap, on_delete, archive
        self._name = re.compile(rf"{re.escape(path.stem)}\.(\d+)({re.escape(path.suffix)}(?:\.gz)?)")
        self._tidy = False

    def make_room(self, size: int) -> None:
        """Call this before appending `size` bytes. It also finishes what a crash or a full disk cut short."""
        used = self._path.stat().st_size if self._path.exists() else 0
        if used and used + size > self._cap * _SHARE_OF_ONE_FILE:
            self._tidy = False
            for number, suffix, path in reversed(self._older()):
                path.replace(self._numbered(number + 1, suffix))
            self._path.replace(self._numbered(1, self._path.suffix))
        if not self._tidy:
            if self._archive:
                self._compress()
            self._delete_oldest()
            self._tidy = True

    def _numbered(self, number: int, suffix: str) -> Path:
        return self._path.with_name(f"{self._path.stem}.{number}{suffix}")

    def _older(self) -> list[tuple[int, str, Path]]:
        """The number, suffix and path of each, newest first."""
        matches = [(self._name.fullmatch(path.name), path) for path in self._path.parent.iterdir()]
        return sorted((int(match[1]), match[2], path) for match, path in matches if match)

    def _compress(self) -> None:
        for _, _, path in self._older():
            if path.suffix != ".gz":
                with path.open("rb") as lines:
                    self._write(path.with_name(f"{path.name}.gz"), lines)
                path.unlink()

    def _write(self, path: Path, lines: Iterable[bytes]) -> None:
        draft = self._path.with_name(f".{self._path.name}.part")  # Readers of a folder pass over hidden files.
        try:
            with open(draft, "wb", opener=private) as file:
                with gzip.GzipFile("", "wb", _GZIP_LEVEL, file) as packed:
                    packed.writelines(lines)
                file.flush()
                sync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def _delete_oldest(self) -> None:
        paths = [path for _, _, path in self._older()]
        while len(paths) > 1 and sum(path.stat().st_size for path in paths) > self._cap * (1 - _SHARE_OF_ONE_FILE):
            oldest = paths.pop()
            if self._archive:
                self._remove_traces(_trace_ids(oldest), reversed(paths))
            oldest.unlink()
            self._on_delete(oldest)

    def _remove_traces(self, trace_ids: set[bytes], paths: Iterable[Path]) -> None:
        """The end of a run looks like a whole run that skipped its first steps, so it goes with its beginning."""
        for path in paths:
            if not (trace_ids := trace_ids & _trace_ids(path)):
                return
            self._write(path, (_without(trace_ids, line) for line in _lines(path)))


def _lines(path: Path) -> Iterator[bytes]:
    with suppress(*_DAMAGE), gzip.open(path) as lines:
        yield from lines


def _trace_ids(path: Path) -> set[bytes]:
    return {trace_id for line in _lines(path) for trace_id in _TRACE_ID.findall(line)}


def _without(trace_ids: set[bytes], line: bytes) -> bytes:
    if not (unwanted := {trace_id.decode() for trace_id in trace_ids.intersection(_TRACE_ID.findall(line))}):
        return line
    try:
        request = msgspec.json.decode(line)
    except msgspec.DecodeError:
        return line
    left = 0
    for resources, scopes, items in _NESTING:
        for scope in [scope for resource in request.get(resources, ()) for scope in resource.get(scopes, ())]:
            scope[items] = [item for item in scope.get(items, ()) if item.get("traceId") not in unwanted]
            left += len(scope[items])
    return msgspec.json.encode(request) + b"\n" if left else b""
