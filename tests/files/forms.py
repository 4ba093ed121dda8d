"""The same OTLP/JSON requests, written again in each form that users have."""

import base64
import gzip
import json

import zstandard
from google.protobuf.json_format import MessageToDict, ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.corpus import TRACES

ID_KEYS = {"traceId", "spanId", "parentSpanId"}


def requests_in(*names):
    return [json.loads(line) for name in names for line in gzip.decompress((TRACES / name).read_bytes()).splitlines()]


def message(request):
    def with_base64_ids(fields):
        return fields | {key: base64.b64encode(bytes.fromhex(fields[key])).decode() for key in ID_KEYS & fields.keys()}

    kind = ExportLogsServiceRequest if "resourceLogs" in request else ExportTraceServiceRequest
    return ParseDict(json.loads(json.dumps(request), object_hook=with_base64_ids), kind())


def lines(requests):
    return "".join(json.dumps(request) + "\n" for request in requests).encode()


def protobufs(requests):
    return [message(request).SerializeToString() for request in requests]


def framed(records):
    return b"".join(len(record).to_bytes(4) + record for record in records)


def tempo(request):
    text = json.dumps(MessageToDict(message(request))).replace("resourceSpans", "batches")
    text = text.replace("scopeSpans", "instrumentationLibrarySpans")
    return json.loads(text.replace('"scope"', '"instrumentationLibrary"') if "batches" in text else text)


def upper_case_ids(fields):
    return fields | {key: fields[key].upper() for key in ID_KEYS & fields.keys()}


FORMS = {
    "lines": lines,
    "lines without a final newline": lambda r: lines(r).rstrip(),
    "CRLF and blank lines": lambda r: b"\r\n\r\n" + lines(r).replace(b"\n", b"\r\n \r\n\r\n"),
    "byte-order mark": lambda r: b"\xef\xbb\xbf" + lines(r),
    "joined files with byte-order marks": lambda r: b"".join(b"\xef\xbb\xbf" + lines([one]) for one in r),
    "joined files without newlines": lambda r: lines(r).replace(b"\n", b""),
    "pretty": lambda r: "\n".join(json.dumps(one, indent=2) for one in r).encode(),
    "pretty with CRLF and no indent": lambda r: (
        "".join(json.dumps(o, indent=0) for o in r).replace("\n", "\r\n").encode()
    ),
    "array": lambda r: json.dumps(r).encode(),
    "pretty array": lambda r: json.dumps(r, indent="\t", ensure_ascii=False).encode(),
    "upper-case ids": lambda r: lines(json.loads(json.dumps(r), object_hook=upper_case_ids)),
    "base64 ids and named enums": lambda r: lines([MessageToDict(message(one)) for one in r]),
    "Tempo": lambda r: lines(map(tempo, r)),
    "Tempo API v2": lambda r: lines({"trace": one, "metrics": {}} for one in r),
    "Jaeger API v3": lambda r: lines({"result": one} for one in r),
    "among metrics": lambda r: lines([{"resourceMetrics": [{"scopeMetrics": []}]}, *r, {}]),
    "protobuf": lambda r: b"".join(protobufs(r)),
    "protobuf in gzip": lambda r: gzip.compress(b"".join(protobufs(r))),
    "Collector proto": lambda r: framed(protobufs(r)),
    "Collector proto with zstd": lambda r: framed(map(zstandard.compress, protobufs(r))),
    "Collector JSON with zstd": lambda r: framed(zstandard.compress(lines([one])) for one in r),
    "gzip": lambda r: gzip.compress(lines(r)),
    "gzip in several members": lambda r: b"".join(gzip.compress(lines([one])) for one in r) + bytes(100),
    "zstd in several frames": lambda r: b"".join(zstandard.compress(lines([one])) for one in r),
}


def span(number=1, **fields):
    return {"traceId": f"{number:032x}", "spanId": f"{number:016x}", "name": "step", **fields}


def request(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}
