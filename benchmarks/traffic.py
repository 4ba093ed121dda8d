"""The recorded runs, as often as wanted. No two copies share an id, in their spans or in their content."""

import gzip
import json
import random
import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from firstfault.model.report import Report
from tests.support.corpus import TRACES, assert_matches_label, is_invisible

_OTLP_ID = re.compile(rb'(?<=")(?:[0-9a-f]{16}){1,2}(?=")')
_CONTENT_ID = re.compile(rb"\b[a-z]{2,4}_(?=[A-Za-z]*\d)(?![a-z]{4}\d\b)")
"""The prefix of an order's, a customer's or a call's id, but not of a field such as `card_last4`."""


class Traffic(NamedTuple):
    lines: list[bytes]
    """Export requests, as OTLP/JSON."""
    labels: dict[str, dict]
    """By trace id."""

    def assert_right(self, reports: Sequence[Report]) -> None:
        assert sorted(report.trace_id for report in reports) == sorted(self.labels)
        for report in reports:
            label = self.labels[report.trace_id]
            if is_invisible(label):
                assert (report.verdict, report.findings) == ("unknown", ()), label["file"]
            else:
                assert_matches_label(report, label)
                assert (report.verdict == "passed") == (not label["faults"]), label["file"]


def copies(folders: Iterable[str | Path], number: int) -> Traffic:
    """A folder is one of tests/traces, unless its path is absolute."""
    traffic = Traffic([], {})
    for folder in folders:
        text = b"".join(gzip.decompress(path.read_bytes()) for path in sorted((TRACES / folder).glob("*.gz")))
        labels = (TRACES / folder / "labels.jsonl").read_bytes()
        for copy in range(number):
            mask = random.Random(f"{Path(folder).name} {copy}").getrandbits(128)
            fresh = _CONTENT_ID.sub(rb"\g<0>%d" % copy, _with_other_ids(text, mask))
            traffic.lines.extend(fresh.splitlines())
            for label in map(json.loads, _with_other_ids(labels, mask).splitlines()):
                traffic.labels[label["trace_id"]] = label
    return traffic


def _with_other_ids(text: bytes, mask: int) -> bytes:
    def other(found: re.Match[bytes]) -> bytes:
        digits = len(found[0])
        return b"%0*x" % (digits, (int(found[0], 16) ^ mask) % 16**digits)

    return _OTLP_ID.sub(other, text)


def by_trace(lines: list[bytes]) -> list[bytes]:
    """One protobuf request for each trace, as the service's buffer hands them over."""
    groups: dict[str, list[dict]] = {}
    for group in [group for line in lines for group in msgspec.json.decode(line)["resourceSpans"]]:
        for scope in group["scopeSpans"]:
            spans: dict[str, list[dict]] = {}
            for span in scope["spans"]:
                for key in {"traceId", "spanId", "parentSpanId"} & span.keys():
                    span[key] = b64encode(bytes.fromhex(span[key])).decode()
                spans.setdefault(span["traceId"], []).append(span)
            for trace_id, own in spans.items():
                groups.setdefault(trace_id, []).append(group | {"scopeSpans": [scope | {"spans": own}]})
    return [
        ParseDict({"resourceSpans": own}, ExportTraceServiceRequest()).SerializeToString() for own in groups.values()
    ]
