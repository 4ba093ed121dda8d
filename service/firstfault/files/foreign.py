"""Say what a file is, when it is not one that we read. Nothing of its content is quoted."""

import re

from firstfault.files.compression import is_compressed

ACCEPTED = (
    "accepted: OTLP/JSON (lines, one request or an array), OTLP protobuf, the Collector file exporter's formats, "
    "and Jaeger or Tempo JSON downloads; plain, gzip or zstd"
)

# What the user surely meant as traces: these are errors even inside a folder.
_OTHER_TRACES = (
    (rb'"resource_spans"\s*:', "OTLP/JSON with snake_case keys, where OTLP requires lowerCamelCase"),
    (rb'\\"resourceSpans\\"', "OTLP/JSON quoted inside a JSON string"),
    (rb'(?s)\A\s*[^\s{\[].*"resourceSpans"\s*:', "OTLP/JSON with other text around it, such as a comment or a prefix"),
    (rb'"resource(?:Spans|Logs)"\s*:', "OTLP/JSON inside another tool's wrapper"),
    (rb'"localEndpoint"\s*:', "Zipkin JSON"),
    (rb'"context"\s*:\s*\{\s*"trace_id"', "the output of an SDK's console exporter"),
    (rb'(?s)\A(?=.*"(?:span_id|spanId)"\s*:)(?=.*"attributes"\s*:)', "a flat list of spans, with no OTLP envelope"),
    (rb"ResourceSpans #\d", "the output of the Collector's debug exporter"),
    (rb"\A(?:\xff\xfe|\xfe\xff)", "UTF-16 text, where JSON must be UTF-8"),
)
_OTHER_FILES = (
    (rb"\A\s*\Z", "nothing: it is empty"),
    (rb"\APK\x03\x04", "a zip archive; unpack it first"),
    (rb"(?s)\A.{257}ustar", "a tar archive; unpack it first"),
    (rb"\A(?:BZh|\xfd7zXZ|\x04\x22\x4d\x18)", "bzip2, xz or lz4 data; decompress it first"),
    (rb"\APAR1", "a Parquet file"),
    (rb"\ASQLite format 3", "an SQLite database"),
    (rb"\Aversion https://git-lfs", "a Git LFS pointer; run `git lfs pull`"),
    (rb"[\x00-\x08\x0e-\x1a]", "binary data that is not OTLP"),
    (rb"\A\s*<", "HTML or XML"),
    (rb'"check_id"\s*:', "check records, which `firstfault audit` reads"),
    (rb'\A\s*(?:\{\s*["}]|\[\s*[\[\]{"\d])', "JSON that holds no spans"),
)


def other_traces(head: bytes) -> str | None:
    return next((name for pattern, name in _OTHER_TRACES if re.search(pattern, head)), None)


def other_file(head: bytes) -> str:
    if is_compressed(head):
        return "data that was compressed twice"
    return next((name for pattern, name in _OTHER_FILES if re.search(pattern, head)), "text that is not JSON")
