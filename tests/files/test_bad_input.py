import gzip
import json

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from firstfault import InputError, read_traces
from firstfault.files import limits
from tests.files.forms import FORMS, framed, lines, request, requests_in, span
from tests.support.corpus import support_analyser

GOOD = [request(span(number)) for number in range(1, 4)]
SAMPLES = [write(requests_in("strands/nocontent-tool-error.jsonl.gz")[:1]) for write in FORMS.values()]


@pytest.mark.parametrize("position", range(4))
@pytest.mark.parametrize(
    "bad", [b'{"resourceSpans": [{"scope', b'{"resourceSpans": [', b"secret", b'{"secret": 1}', b"\xff\xfa"]
)
def test_a_bad_line_is_reported_by_number_and_the_rest_is_read(read, bad, position):
    listed = lines(GOOD).splitlines()
    listed.insert(position, bad)
    traces, (problem,) = read(b"\n".join(listed))
    assert len(traces) == 3
    assert problem.startswith(f"FILE:{position + 1}: ")
    assert "secret" not in problem


def test_line_numbers_count_blank_lines(read):
    _, (problem,) = read(lines(GOOD) + b"\n" * 500 + b"oops\n")
    assert problem.startswith("FILE:504: ")


def test_a_bad_element_of_an_array_is_reported_by_its_line(read):
    traces, (problem,) = read(b"[\n" + b",\n".join([*lines(GOOD).splitlines(), b'{"resourceSpans": 5}']) + b"]")
    assert (len(traces), problem[:8]) == (3, "FILE:5: ")


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"spanId": "abc"}, "span"),
        ({"spanId": "0" * 16}, "span"),
        ({"traceId": "not-hex"}, "trace"),
        ({"traceId": ""}, "trace"),
    ],
)
def test_only_the_span_with_an_invalid_id_is_refused(read, fields, kind):
    traces, (problem,) = read(lines([request(span(1), span(2, **fields), span(3))]))
    assert len(traces) == 2
    assert problem.startswith(f"FILE:1: refused 1 span with an invalid {kind} id")


@pytest.mark.parametrize(
    ("data", "found"),
    [
        (b"", "it is empty"),
        (gzip.compress(b"\n\n"), "it is empty"),
        (b"name,age\n" * 5000, "text that is not JSON"),
        (b"<!doctype html>", "HTML"),
        (b"PK\x03\x04rest", "zip archive"),
        (b"\x89PNG\r\n\x1a\n\x00\x00", "binary data"),
        (b'{"name": "package"}', "JSON that holds no spans"),
        (b"[]", "no spans"),
        (b"[1, 2]", "JSON that holds no spans"),
        (b'{"resourceMetrics": []}', "only metrics"),
        (b'[{"traceId": "a", "id": "b", "localEndpoint": {}}]', "Zipkin"),
        (b'{\n "name": "x",\n "context": {\n "trace_id": "0x1"}}', "console exporter"),
        (b'```json\n{\n"resourceSpans": []\n}\n```', "other text around it"),
        (b'{"resource_spans": []}', "snake_case"),
        (lines(GOOD).decode().encode("utf-16"), "UTF-16"),
        (gzip.compress(gzip.compress(lines(GOOD))), "compressed twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file_gets_one_message_with_what_was_found_and_what_is_accepted(read, data, found):
    traces, (problem,) = read(data)
    assert traces == []
    assert found in problem.partition("accepted:")[0]
    assert "accepted: OTLP/JSON" in problem


@pytest.mark.parametrize(
    "form", ["array", "pretty", "protobuf", "Collector proto", "gzip in several members", "zstd in several frames"]
)
def test_a_file_cut_short_says_so_and_gives_what_came_before(read, form):
    traces, problems = read(FORMS[form](GOOD).rstrip(b"\0")[:-20])
    assert len(traces) == 2
    assert "cut short" in problems[0]


def test_many_bad_lines_are_counted_not_listed(read):
    traces, problems = read((b"oops\n" * 100).join(lines(GOOD).splitlines(keepends=True)))
    assert (len(traces), len(problems), problems[-1]) == (3, 21, "FILE: and 180 more bad records")


@pytest.mark.parametrize("line", [b"oops\n", b'{"resourceSpans":[]}\n'])
def test_reading_gives_up_on_an_endless_run_of_useless_lines(read, line):
    traces, problems = read(lines(GOOD) + line * 50_000)
    assert len(traces) == 3
    assert "FILE:1003: gave up after 1000 bad or empty records" in problems


@pytest.mark.parametrize("filler", [b"\0", b"\n", b" ", b"{}\n"])
@pytest.mark.parametrize(
    "compress", [gzip.compress, zstandard.compress, lambda data: framed([zstandard.compress(data)])]
)
def test_a_decompression_bomb_is_refused(read, monkeypatch, compress, filler):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE_BYTES", limits.MIB)
    _, (problem,) = read(compress(filler * (16 * limits.MIB // len(filler))))
    assert "expands more than 500 times" in problem


@pytest.mark.parametrize("form", ["lines", "array", "protobuf", "Collector proto", "Collector JSON with zstd"])
def test_a_record_over_the_limit_is_refused(read, monkeypatch, form):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 1000)
    traces, (problem,) = read(FORMS[form]([*GOOD, request(span(9, name="x" * 600_000))]))
    assert len(traces) == 3
    assert "larger than the limit" in problem


@pytest.mark.parametrize(
    "data", [b"[" * 200_000, b'{"resourceSpans":[{"x":' + b"[" * 200_000, b'{\n"a":' * 200_000], ids=len
)
def test_absurd_nesting_is_refused(read, data):
    _, (problem,) = read(data)
    assert "nested" in problem


def test_an_absurdly_nested_value_counts_as_not_recorded(read):
    value = {"stringValue": "x"}
    for _ in range(80):
        value = {"arrayValue": {"values": [value]}}
    (trace,), problems = read(json.dumps(request(span(attributes=[{"key": "deep", "value": value}]))).encode())
    assert (trace.spans[0].attributes.get("deep"), problems) == (None, [])


def test_problems_raise_by_default(tmp_path):
    with pytest.raises(InputError, match="absent: cannot be read: No such file"):
        list(read_traces(tmp_path / "absent"))


@settings(max_examples=300)
@given(st.integers(0, len(SAMPLES) - 1), st.floats(0, 1), st.integers(0, 30), st.binary(max_size=4))
def test_damage_anywhere_gives_traces_or_a_problem_and_never_a_crash(read, form, where, lost, added):
    data = SAMPLES[form]
    position = int(where * len(data))
    traces, problems = read(data[:position] + added + data[position + lost :])
    assert [support_analyser().check(trace) for trace in traces] or problems
