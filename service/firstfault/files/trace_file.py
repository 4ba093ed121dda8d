"""Read one file to its end, and say what in it could not be read."""

import re
from collections.abc import Callable, Iterator

from firstfault.errors import InputError
from firstfault.files import foreign, limits
from firstfault.files.compression import Expander
from firstfault.files.decoding import decode
from firstfault.files.records import Record, split
from firstfault.files.stream import open_content
from firstfault.model.phrases import count
from firstfault.otlp.span import Log, Span, valid_id

_OPENS_AS_TRACES = re.compile(rb'\A[\s\[]*\{\s*"(?:resourceSpans|resourceLogs|batches)"|"spanID"|\A\n.{1,4}\n', re.S)
_SMALLEST_METRICS_BYTES = 64
"""Metrics are passed over however many there are. A smaller record that gives nothing holds nothing."""


class NoTracesError(InputError):
    """The file is of some other kind. In a folder, that is no fault."""


class TraceFile:
    def __init__(self, name: str, on_error: Callable[[InputError], None]) -> None:
        self._name = name
        self._on_error = on_error
        self._head = b""
        self._has_telemetry = False
        self._damaged = False
        self._problems = 0
        self._unsaid: list[str] = []
        """Problems wait until the file proves to hold telemetry, so that a foreign file gets just one message."""

    def read(self, chunks: Iterator[bytes]) -> Iterator[tuple[list[Span], list[Log], int]]:
        """The valid spans and the log records of each record, and its size."""
        useless_in_a_row = 0
        for record in self._records(chunks):
            try:
                spans, logs = decode(record)
            except InputError as error:
                self._note(f"{self._place(record)}: {error}")
                useless_in_a_row += 1
            else:
                is_empty = not spans and not logs and len(record.data) < _SMALLEST_METRICS_BYTES
                useless_in_a_row = useless_in_a_row + 1 if is_empty else 0
                if spans or logs:
                    self._has_telemetry = True
                    spans = self._with_valid_ids(spans, record)
                    self._say()
                    yield spans, logs, len(record.data)
            if useless_in_a_row == limits.MAX_BAD_RECORDS_IN_A_ROW:
                self._unsaid.append(f"{self._place(record)}: gave up after {useless_in_a_row} bad or empty records")
                break
        self._finish()

    def _records(self, chunks: Iterator[bytes]) -> Iterator[Record]:
        expander = Expander(self._note_damage)
        try:
            self._head, stream = open_content(chunks, expander)
            yield from split(self._head, stream, expander)
        except OSError as error:
            self._note_damage(f"cannot be read: {error.strerror or error}")
        except InputError as error:
            self._note_damage(str(error))

    def _place(self, record: Record) -> str:
        return f"{self._name}: record {record.number}" if record.protobuf else f"{self._name}:{record.number}"

    def _with_valid_ids(self, spans: list[Span], record: Record) -> list[Span]:
        traces = {trace_id for trace_id in {span.trace_id for span in spans} if valid_id(trace_id, 16)}
        valid = [span for span in spans if span.trace_id in traces and valid_id(span.span_id, 8)]
        if refused := len(spans) - len(valid):
            kind, size = ("span", 8) if all(span.trace_id in traces for span in spans) else ("trace", 16)
            self._note(
                f"{self._place(record)}: refused {count(refused, 'span')} with an invalid {kind} id; "
                f"OTLP requires {size} bytes ({2 * size} hex digits) that are not all zero"
            )
        return valid

    def _note(self, problem: str) -> None:
        self._problems += 1
        if self._problems <= limits.MAX_LISTED_PROBLEMS:
            self._unsaid.append(problem)

    def _note_damage(self, problem: str) -> None:
        self._damaged = True
        self._unsaid.append(f"{self._name}: {problem}")

    def _say(self) -> None:
        while self._unsaid:
            self._on_error(InputError(self._unsaid.pop(0)))

    def _finish(self) -> None:
        if not self._has_telemetry and (refusal := self._refusal()):
            self._on_error(refusal)
            return
        self._say()
        if (unlisted := self._problems - limits.MAX_LISTED_PROBLEMS) > 0:
            self._on_error(InputError(f"{self._name}: and {count(unlisted, 'more bad record')}"))

    def _refusal(self) -> InputError | None:
        """One message for a file that gave nothing, unless it is a broken trace file and its problems say more."""
        if self._damaged or (self._unsaid and _OPENS_AS_TRACES.search(self._head)):
            return None
        if not self._unsaid and self._head.strip():
            return NoTracesError(f"{self._name}: found no spans, only metrics or empty requests; {foreign.ACCEPTED}")
        if found := foreign.other_traces(self._head):
            return InputError(f"{self._name}: found {found}; {foreign.ACCEPTED}")
        return NoTracesError(f"{self._name}: found {foreign.other_file(self._head)}; {foreign.ACCEPTED}")
