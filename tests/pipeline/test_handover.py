"""Whenever a partition changes hands, nothing is lost and no trace is judged in part."""

import asyncio
import itertools
import random
from functools import cache, partial

import msgspec
import pytest

from firstfault import ConfigError
from firstfault.otlp.transcode import to_json
from firstfault.pipeline.kafka import progress, reader
from firstfault.pipeline.kafka.checkpoint import Checkpoint
from tests.pipeline.harness.load import Ledger, agent_templates, ordinary_templates
from tests.pipeline.harness.shards import Replica, Topics
from tests.pipeline.harness.traffic import facts, logs_request, one_run, request, span, tool_span

TRACE, OTHER = b"\x07" * 16, b"\x08" * 16
SPANS = ("traces", 0)


@pytest.fixture
def topics():
    return Topics()


@pytest.fixture
def replica(topics, tmp_path):
    """Starts one that owns partition 0, with a new disk unless it is given one."""
    folders = (tmp_path / str(number) for number in itertools.count())
    with asyncio.Runner() as runner:

        def start(folder=None, partitions=(0,), **settings):
            started = Replica(topics, folder or next(folders), runner.run, **settings)
            started.assign(*partitions)
            return started

        yield start


@cache
def templates():
    mixed = [*agent_templates()[::4], *agent_templates("maf-v136")[::4], *ordinary_templates()[:8]]
    return random.Random(0).sample(mixed, len(mixed))


def verdicts(topics):
    return [(each.name, facts(each)["firstfault.revision"]) for each in topics.spans("verdict")]


def rebalance(group, dice, start):
    """Some die, most with their disks. The others hand over, and some of their last commits fail."""
    for number, member in enumerate(group):
        if dice.random() < 0.4:
            member.die()
            group[number] = start(dice.choice([None, None, member.folder]))
        else:
            member.revoke(commit=dice.random() < 0.8)
    owners = [dice.choice(group) for _ in range(2)]
    for member in group:
        member.assign(*[number for number, owner in enumerate(owners) if owner is member])


@pytest.mark.parametrize("mode", ["stream", "hold"])
@pytest.mark.parametrize("seed", range(4))
def test_through_deaths_and_rebalances_every_trace_gets_checks_verdict_and_no_other(
    topics, replica, monkeypatch, mode, seed
):
    dice, ledger = random.Random(seed), Ledger(templates(), seed)
    monkeypatch.setattr(progress, "MAX_STRAGGLERS", (0, 2, 256)[seed % 3])
    monkeypatch.setattr(reader, "MAX_QUEUED_MESSAGES", 30)
    settings = {"mode": mode, "settle": 2, "idle": 40, "kafka_history": (0, 5)[seed % 2]}
    group = [replica(partitions=[number], **settings) for number in range(2)]
    traffic = ledger.interleaved(range(70), at_once=8)
    while parts := list(itertools.islice(traffic, dice.randrange(1, 12))):
        topics.now += dice.random()
        for signal, trace_id, item in parts:
            topics.write(item, signal, trace_id[0] % 2)
        for member in group:
            if dice.random() < 0.8:
                member.read(lambda _: dice.choice([0, 3, 200, 200]))
            for chore in (member.judge, member.export):
                if dice.random() < 0.6:
                    chore()
        if dice.random() < 0.06:
            rebalance(group, dice, partial(replica, partitions=(), **settings))
    for member in group:
        member.work(50)

    for body in topics.exported["traces"]:
        ledger.keep("traces", body)
    balance = ledger.balance()
    assert (balance["lost_spans"], balance["wrong_traces"], ledger.misjudged()) == (0, 0, [])
    assert balance["findings"] > 5
    assert {place: offset for place, (offset, _) in topics.committed.items()} == {
        place: len(messages) for place, messages in topics.messages.items()
    }
    assert [member.metric("held_spans") for member in group] == [0, 0]


def test_nothing_is_committed_before_it_is_judged_and_exported(topics, replica):
    owner, (_, requests) = replica(), one_run()
    for body in requests:
        topics.write(body)
    owner.work(3)
    assert (topics.committed[SPANS][0], verdicts(topics)) == (0, [])
    assert owner.metric("kafka_uncommitted_messages", topic="traces", partition="0") == len(requests)
    for _ in range(20):
        topics.now += 1
        owner.read()
        owner.judge()
    assert (topics.committed[SPANS][0], owner.buffer.open.by_id) == (0, {})
    owner.work(2)
    assert (topics.committed[SPANS][0], verdicts(topics)) == (len(requests), [("verdict: failed", 1)])


@pytest.mark.parametrize("mode", ["stream", "hold"])
def test_one_long_run_holds_the_offset_back_but_has_nothing_sent_twice(topics, replica, mode):
    first, (_, requests) = replica(mode=mode), one_run()
    topics.write(requests[0])
    for _ in range(5):
        topics.write(b"".join(one_run()[1]))
        first.work(8)
    assert topics.committed[SPANS][0] == 0
    first.die()
    for body in requests[1:]:
        topics.write(body)
    replica(mode=mode).work(12)
    ids = [(each.trace_id, each.span_id) for each in topics.spans()]
    assert (verdicts(topics), len(ids), len(set(ids))) == ([("verdict: failed", 1)] * 6, *[6 * (len(requests) + 2)] * 2)


def test_spans_that_the_last_owner_held_are_sent_by_a_next_one_that_streams(topics, replica):
    first = replica(mode="hold")
    topics.write(request(tool_span(TRACE, 2, 1)))
    first.work(3)
    first.die()
    replica().work(1)
    assert [each.name for each in topics.spans()] == ["execute_tool lookup"]


def test_a_trace_that_the_last_owner_cut_short_is_not_judged_on_its_tail(topics, replica):
    first = replica(max_trace_mib=0.01)
    for number in range(2, 12):
        topics.write(request(tool_span(TRACE, number, 1, result="x" * 3000)))
    first.work(10)
    first.die()
    topics.write(request(tool_span(TRACE, 12, 1), span(TRACE, 1)))
    replica(max_trace_mib=0.01).work(10)
    assert (verdicts(topics), len(topics.spans("execute_tool"))) == ([("verdict: unknown", 1)], 11)


def test_a_late_span_at_the_next_owner_revises_the_verdict_on_the_whole_trace(topics, replica):
    first = replica()
    topics.write(request(tool_span(TRACE, 2, 1), span(TRACE, 1)))
    first.work(100)
    first.die()
    topics.write(request(tool_span(TRACE, 3, 1, status={"code": 2})))
    replica().work(12)
    assert verdicts(topics) == [("verdict: passed", 1), ("verdict: failed", 2)]
    assert facts(topics.spans("verdict")[1])["firstfault.span_count"] == 3


def test_a_run_that_waits_holds_no_offset_back_and_is_judged_whole_by_a_replica_that_keeps_its_disk(topics, replica):
    settings = {"idle": 10, "kafka_history": 20}
    first = replica(**settings)
    topics.write(request(tool_span(TRACE, 2, 1)))
    first.work(60)
    assert Checkpoint.of([topics.committed[SPANS]]).start == (1,)
    first.die()
    topics.write(request(span(TRACE, 1)))
    replica(first.folder, **settings).work(12)
    assert set(verdicts(topics)) == {("verdict: unknown", 1), ("verdict: passed", 2)}
    assert facts(topics.spans("verdict")[-1])["firstfault.span_count"] == 2


def test_ordinary_spans_that_the_last_owner_read_still_count_when_an_agent_joins_their_trace(topics, replica):
    first = replica()
    topics.write(request(span(TRACE, 1)))
    first.work(100)
    assert topics.committed[SPANS][0] == 1
    first.die()
    topics.write(request(tool_span(TRACE, 2, 1)))
    replica().work(12)
    assert (verdicts(topics), len(topics.spans("work"))) == ([("verdict: passed", 1)], 1)


def test_a_replica_says_nothing_more_of_a_partition_that_it_has_lost(topics, replica):
    owner = replica(idle=10)
    topics.write(request(tool_span(TRACE, 2, 1), tool_span(OTHER, 1)))
    for _ in range(8):
        topics.now += 1
        owner.read()
    (job,) = owner.buffer.take_closed()
    owner.assign(1)
    owner.finish([job])
    owner.work(30)
    assert (verdicts(topics), owner.buffer.open.by_id, owner.buffer.open.backlog) == ([], {}, 0)


def test_a_partition_that_comes_straight_back_is_not_read_again(topics, replica):
    owner = replica()
    topics.write(request(tool_span(TRACE, 2, 1)))
    owner.work(3)
    owner.revoke()
    owner.assign(0, 1)
    topics.write(request(span(TRACE, 1)))
    owner.work(10)
    assert verdicts(topics) == [("verdict: passed", 1)]
    assert owner.metric("accepted_items_total", signal="traces") == 2


def test_a_partition_that_had_another_owner_meanwhile_is_read_from_that_ones_commit(topics, replica):
    first = replica()
    topics.write(request(tool_span(TRACE, 2, 1)))
    first.work(3)
    first.revoke()
    topics.write(request(span(TRACE, 1)))
    replica().work(10)
    first.assign(0)
    first.work(10)
    assert [each.name for each in topics.spans()] == ["execute_tool lookup", "work", "verdict: passed"]


@pytest.mark.parametrize("slow", ["traces", "logs"])
def test_no_trace_goes_quiet_while_either_of_its_topics_lags(topics, replica, slow):
    owner = replica(idle=10)
    topics.write(request(tool_span(TRACE, 1)))
    owner.work(1)
    for _ in range(60):
        topics.now += 1
        for _ in range(30):
            topics.write(logs_request({}), "logs")
            topics.write(request(span(OTHER, 1)))
        owner.read(lambda place: 1 if place[0] == slow else 1000)
        owner.judge()
    assert list(owner.buffer.open.by_id) == [TRACE]
    owner.work(1)
    assert verdicts(topics) == [("verdict: passed", 1)]


def test_in_a_backlog_traces_close_by_the_timestamps_but_not_across_an_outage(topics, replica):
    _, requests = one_run()
    topics.write(request(tool_span(TRACE, 1)))
    for body in requests:
        topics.now += 3600 * (body is requests[-1]) + 1
        topics.write(body)
    owner = replica()
    for _ in range(len(requests) + 1):
        owner.read(lambda _: 1)
        owner.judge()
        owner.export()
    assert verdicts(topics) == [("verdict: passed", 1)]
    owner.work(8)
    assert verdicts(topics)[1:] == [("verdict: failed", 1)]


def test_when_open_traces_fill_the_buffer_they_close_and_reading_goes_on(topics, replica):
    owner = replica(max_open_traces=1)
    for number in range(1, 4):
        topics.write(request(tool_span(bytes([number]) * 16, 1)))
        owner.work(1)
    assert owner.metric("kafka_lag_messages", topic="traces", partition="0") == 2
    owner.work(30)
    assert verdicts(topics) == [("verdict: passed", 1)] * 3


def test_a_bad_message_costs_only_itself(topics, replica, caplog):
    good = [request(tool_span(bytes([number]) * 16, 1)) for number in range(1, 5)]
    as_json = msgspec.json.encode(to_json("traces", good[3]))
    too_large = request(tool_span(TRACE, 1, result="x" * 2**20))
    bad = [good[0][: -len(good[1]) // 2], b"secret words", b'{"secret": ', b"\x0a\x02\xff\xff", too_large]
    for value in (good[0], bad[0], good[1], *bad[1:], b"", good[2], as_json):
        topics.write(value)
    owner = replica(max_request_mib=1)
    owner.work(10)
    assert (verdicts(topics), topics.committed[SPANS][0]) == ([("verdict: passed", 1)] * 4, 10)
    refused = [owner.metric("refused_requests_total", transport="kafka", reason=r) for r in ("malformed", "too_large")]
    assert refused == [4, 1]
    (record,) = [record for record in caplog.records if record.levelname == "WARNING"]
    assert (record.facts["offset"], "secret" in str(record.facts)) == (1, False)


def test_open_traces_that_senders_gave_are_not_discarded_for_kafka(serve, replica, tmp_path):
    service = serve()
    service.send(request(tool_span(TRACE, 2, 1)))
    service.stop()
    with pytest.raises(ConfigError, match="open traces that did not come from Kafka"):
        replica(tmp_path / "data")


def test_without_kafka_the_traces_that_were_read_from_it_are_left_to_the_group(topics, serve, backend, replica):
    owner = replica()
    topics.write(request(tool_span(TRACE, 2, 1)))
    owner.read()
    owner.die()
    service = serve(data_dir=owner.folder)
    service.wait(400)
    assert [each.name for each in backend.spans()] == ["execute_tool lookup"]
