"""However a healthy run's telemetry is damaged, the result is never a confirmed finding or a crash."""

import random
from functools import cache

import pytest
from msgspec.structs import replace

from firstfault import Trace, read_traces
from firstfault.otlp.span import Attributes, Emitter
from tests.support.corpus import CLAIMS_FOLDERS, SHARED, SUPPORT_FOLDERS, TRACES, labelled, support_analyser

OUTSIDE = [SHARED / "traces" / name for name in ("travel-pydantic-ai", "travel-openai-agents-otel")]
HEALTHY = [*(TRACES / name for name in SUPPORT_FOLDERS + CLAIMS_FOLDERS), *OUTSIDE, SHARED / "public" / "tau-airline"]
every_folder = pytest.mark.parametrize("folder", HEALTHY, ids=lambda path: path.name)


@cache
def healthy(folder):
    if not folder.exists():
        pytest.skip("this data is not part of the repository")
    return list(read_traces(sorted(folder.glob("healthy-test*"))))


def assert_no_alarm(trace, spans, damage, logs=None):
    report = support_analyser().check(Trace(trace.trace_id, spans, trace.logs if logs is None else logs))
    alarms = [f for f in report.findings if f.confidence == "confirmed" and not f.recovered]
    assert not alarms, f"{damage} in {trace.trace_id}"


def with_span(trace, position, span):
    return [*trace.spans[:position], *([span] if span else []), *trace.spans[position + 1 :]]


@every_folder
def test_removing_any_one_span_confirms_nothing(folder):
    for trace in healthy(folder):
        for position, span in enumerate(trace.spans):
            assert_no_alarm(trace, with_span(trace, position, None), f"without {span.name} {span.span_id}")


@pytest.mark.parametrize("folder", CLAIMS_FOLDERS)
def test_removing_any_one_link_confirms_nothing(folder):
    for trace in healthy(TRACES / folder):
        for position, span in enumerate(trace.spans):
            for link in span.links:
                unlinked = replace(span, links=[other for other in span.links if other != link])
                assert_no_alarm(trace, with_span(trace, position, unlinked), f"without a link of {span.name}")


@pytest.mark.parametrize("folder", SUPPORT_FOLDERS + CLAIMS_FOLDERS)
def test_shuffling_and_duplicating_spans_and_logs_leaves_every_report_unchanged(folder):
    rng = random.Random(1)
    for _, trace in labelled(folder):
        spans, logs = (items + rng.choices(items, k=len(items)) for items in (trace.spans, trace.logs))
        rng.shuffle(spans)
        rng.shuffle(logs)
        assert support_analyser().check(Trace(trace.trace_id, spans, logs)) == support_analyser().check(trace)


@every_folder
@pytest.mark.parametrize("seconds", [-3600, -0.05, 0.05, 3600])
def test_skewing_the_clock_of_any_one_kind_of_span_confirms_nothing(folder, seconds):
    skew = int(seconds * 1e9)
    for trace in healthy(folder)[:20]:
        groups = [{span.name} for span in trace.spans] + [
            {s.name for s in trace.spans if s.name.startswith("execute_tool")}
        ]
        for names in {frozenset(group) for group in groups}:
            spans = [
                replace(s, start=s.start + skew, end=s.end + skew, source=Emitter.of({"host": "b"}, s.source.scope))
                if s.name in names
                else s
                for s in trace.spans
            ]
            assert_no_alarm(trace, spans, f"skewing {sorted(names)}")


def cuts(attributes, rng):
    for key, value in attributes.items():
        if isinstance(value, str) and value[:1] in ("{", "[") and len(value) > 1:
            yield key, Attributes({**attributes, key: value[: rng.randrange(1, len(value))]})


@every_folder
def test_cutting_any_json_content_short_confirms_nothing(folder):
    rng = random.Random(2)
    for trace in healthy(folder)[:12]:
        for position, span in enumerate(trace.spans):
            for key, cut in cuts(span.attributes, rng):
                assert_no_alarm(trace, with_span(trace, position, replace(span, attributes=cut)), f"cutting {key}")
            for number, event in enumerate(span.events):
                for key, cut in cuts(event.attributes, rng):
                    events = [*span.events[:number], replace(event, attributes=cut), *span.events[number + 1 :]]
                    assert_no_alarm(trace, with_span(trace, position, replace(span, events=events)), f"cutting {key}")


@every_folder
@pytest.mark.parametrize("limit", [64, 128, 1024])
def test_one_length_limit_on_every_value_confirms_nothing(folder, limit):
    def limited(holder):
        cut = {key: value[:limit] if isinstance(value, str) else value for key, value in holder.attributes.items()}
        return replace(holder, attributes=Attributes(cut))

    for trace in healthy(folder):
        spans = [replace(limited(span), events=[limited(event) for event in span.events]) for span in trace.spans]
        assert_no_alarm(trace, spans, f"a limit of {limit}")


ODD_VALUES = [
    None,
    "",
    0,
    1.5,
    True,
    b"\xff",
    [],
    [None],
    {},
    {"role": 1},
    "[1]",
    "[{}]",
    '[{"parts": 1}]',
    '[{"parts": [{"type": []}]}]',
]


@pytest.mark.parametrize("folder", SUPPORT_FOLDERS + CLAIMS_FOLDERS)
def test_attributes_of_the_wrong_type_still_give_a_report(folder):
    rng = random.Random(3)
    for _, trace in labelled(folder):
        for _ in range(5):
            spans = [
                replace(
                    s,
                    attributes=Attributes(
                        {k: rng.choice(ODD_VALUES) if rng.random() < 0.15 else v for k, v in s.attributes.items()}
                    ),
                )
                for s in trace.spans
            ]
            assert support_analyser().check(Trace(trace.trace_id, spans, trace.logs)).span_count == len(spans)
