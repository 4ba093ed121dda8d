"""A replica's real reader, buffer and judge, turned by hand on topics that are lists. No broker and no real time."""

import asyncio
from collections import defaultdict
from types import SimpleNamespace

import msgspec

from firstfault.config.service import Config
from firstfault.otlp.envelope import SIGNALS, pack_items
from firstfault.pipeline.buffer.borrowed import return_borrowed
from firstfault.pipeline.buffer.buffer import Buffer
from firstfault.pipeline.buffer.database import Database
from firstfault.pipeline.buffer.upkeep import Upkeep
from firstfault.pipeline.judge.job import Judge
from firstfault.pipeline.kafka.feeder import Feeder
from firstfault.pipeline.kafka.metrics import KafkaMetrics
from firstfault.pipeline.kafka.reader import Fetched, Reader
from firstfault.pipeline.telemetry.metrics import Metrics
from tests.pipeline.harness.traffic import spans_in
from tests.support.corpus import support_analyser

TOPICS = {"kafka_brokers": "127.0.0.1:1", "kafka_traces_topic": "traces", "kafka_logs_topic": "logs"}


class Topics:
    """One for each signal, the group's offsets, the time, and all that any replica has exported."""

    def __init__(self):
        self.now = 2e9
        self.messages = defaultdict(list)
        self.committed = defaultdict(lambda: (-1001, ""))
        self.exported = {signal: [] for signal in SIGNALS}

    def write(self, value, signal="traces", partition=0):
        messages = self.messages[signal, partition]
        messages.append((len(messages), self.now, value if isinstance(value, bytes) else pack_items([value])))

    def spans(self, prefix=""):
        return [span for span in spans_in(*self.exported["traces"]) if span.name.startswith(prefix)]


class Replica:
    def __init__(self, topics, folder, run, **settings):
        """`run` runs a coroutine."""
        self._topics, self._run, self.folder = topics, run, folder
        config, clock = msgspec.convert(TOPICS | settings, Config), lambda: topics.now
        self._database, self._metrics = Database(folder, fsync=False), Metrics()
        return_borrowed(self._database, from_kafka=True)
        self.buffer = Buffer(self._database, config, self._metrics, clock, support_analyser().may_concern)
        self._judge = Judge(support_analyser(), config)
        outbox, own = self.buffer.outbox, KafkaMetrics(self._metrics)
        self._lanes = [_lane(outbox, signal) for signal in SIGNALS]
        self._upkeep = Upkeep(self._database, self.buffer, self._lanes, config, self._metrics, clock)
        feeder = Feeder(config, self.buffer, self._upkeep, self._metrics, own)
        self._reader = Reader(config, self.buffer, feeder, self._lanes, own, clock)
        self._next, self.paused = {}, set()

    def assign(self, *numbers):
        places = [(signal, number) for number in numbers for signal in ("traces", "logs")]
        self._next = self._run(self._reader.assign({place: self._topics.committed[place] for place in places}))
        self.paused = set()

    def revoke(self, *, commit=True):
        async def hand_over():
            waiting = asyncio.ensure_future(self._reader.hand_over())
            while not waiting.done():
                self.judge()
                self.export()
                await asyncio.sleep(0)
            return waiting.result()

        self._next, commits = {}, self._run(hand_over())
        if commit:
            self._commit(commits)

    def read(self, most=lambda place: 1000):
        messages, at_end, ends = {}, set(), {}
        for place in sorted(self._next.keys() - self.paused):
            start, log = self._next[place], self._topics.messages[place]
            messages[place] = log[start : start + (limit := most(place))]
            self._next[place], ends[place] = start + len(messages[place]), len(log)
            if limit and self._next[place] == len(log):
                at_end.add(place)
        quiet = len(at_end) == len(messages)
        orders = self._run(self._reader.step(Fetched(messages, at_end, ends, quiet)))
        self.paused = orders.paused
        self._commit(orders.commits)

    def _commit(self, commits):
        self._topics.committed.update(commits)
        self._run(self._reader.confirm(commits))

    def judge(self):
        while jobs := self.buffer.take_closed():
            self.finish(jobs)

    def finish(self, jobs):
        self.buffer.record(
            jobs, [self._judge.judge(job) if job.of_concern else self._judge.release(job) for job in jobs]
        )

    def export(self):
        for lane in self._lanes:
            if (end := self.buffer.outbox.end(lane.signal)) > lane.position:
                self._topics.exported[lane.signal].append(self.buffer.outbox.read(lane.signal, lane.position, end))
                lane.position = end

    def work(self, seconds):
        for _ in range(seconds):
            self._topics.now += 1
            self.read()
            self.judge()
            self.export()

    def metric(self, name, **labels):
        return self._metrics.registry.get_sample_value(f"firstfault_{name}", labels)

    def die(self):
        self._database.close()


def _lane(outbox, signal):
    lane = SimpleNamespace(label="backend", name=signal, signal=signal, optional=False, failing=False)
    lane.position = outbox.saved_position(lane.label, signal, signal)
    lane.backlog = lambda: outbox.end(signal) - lane.position
    return lane
