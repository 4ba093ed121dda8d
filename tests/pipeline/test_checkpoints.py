"""What a checkpoint promises holds for any interleaving of traces."""

import random
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firstfault.pipeline.kafka import progress
from firstfault.pipeline.kafka.checkpoint import MAX_STRAGGLERS, Checkpoint, tag
from firstfault.pipeline.kafka.progress import Progress

TRACES = st.sampled_from([bytes([number]) for number in range(8)])
EVENTS = st.one_of(
    st.tuples(st.just("read"), st.sets(TRACES, max_size=3), st.integers(0, 1)),
    st.tuples(st.just("read"), st.sets(TRACES, max_size=1), st.integers(0, 1)),
    st.tuples(st.just("close"), TRACES),
    st.tuples(st.just("wait"), st.sampled_from([0.3, 1, 4])),
    st.tuples(st.just("commit")),
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(EVENTS, min_size=20, max_size=80), st.integers(0, 3), st.sampled_from([0, 3]))
def test_the_next_owner_reads_every_trace_that_it_may_judge_from_its_first_message(events, stragglers, history):
    tracker, position, now = Progress(history, lookback=2), [0, 0], 0
    read, unjudged, last_offset = [], {}, (0, 0)
    for kind, *details in [*events, ("commit",)]:
        if kind == "read":
            trace_ids, topic = details
            tracker.note(tuple(position), now, trace_ids, opened=True)
            for trace_id in trace_ids:
                unjudged.setdefault(trace_id, []).append((topic, position[topic]))
            read.append((trace_ids, topic, position[topic], now))
            position[topic] += 1
        elif kind == "close":
            unjudged.pop(details[0], None)
        elif kind == "wait":
            now += details[0]
        else:
            with mock.patch.object(progress, "MAX_STRAGGLERS", stragglers):
                tracker.forget(now, lambda _: True, lambda _: False)
                made = tracker.checkpoint(tuple(position), now, unjudged)
            assert Checkpoint.of(made.commits()) == made
            assert (made.forwarded, len(made.stragglers) <= stragglers) == (tuple(position), True)
            assert last_offset <= (last_offset := made.offset)
            assert unjudged or made.offset == made.forwarded
            for trace_id, messages in unjudged.items():
                bound = made.offset if tag(trace_id) in made.stragglers else made.judged
                assert all(offset >= bound[topic] for topic, offset in messages)
            wanted = set(unjudged).union(
                *[ids for ids, topic, offset, time in read if offset >= made.judged[topic] or time > now - history]
            )
            assert all(offset >= made.start[topic] for ids, topic, offset, _ in read if ids & wanted)


def test_under_steady_traffic_the_history_and_the_memory_stay_bounded():
    tracker = Progress(history=60, lookback=30)
    for second in range(1000):
        flying = {number.to_bytes(16) for number in range(second, second + 10)}
        tracker.note((second,), second, flying, opened=True)
        tracker.forget(second, flying.__contains__, lambda _: True)
        made = tracker.checkpoint((second + 1,), second, flying)
    assert (made.start, made.offset, made.judged, len(tracker.traces)) == ((900,), (990,), (1000,), 70)


def test_the_largest_metadata_fits_a_brokers_default_limit():
    dice, far = random.Random(1), (2**62,)
    full = Checkpoint(far, far, far, far, frozenset(tag(dice.randbytes(16)) for _ in range(MAX_STRAGGLERS)))
    assert len(full.commits()[0][1]) < 4096


@pytest.mark.parametrize(
    "text", ["", "null", "{}", "é", Checkpoint((5,), (1,), (8,), (9,), frozenset()).commits()[0][1]]
)
def test_an_offset_that_someone_else_set_is_taken_at_its_word(text):
    assert Checkpoint.of([(7, text), (-1001, "")]) == ((7, 0), (7, 0), (7, 0), (7, 0), frozenset(), False)
