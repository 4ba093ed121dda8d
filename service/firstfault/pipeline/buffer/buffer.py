"""Keep each trace's spans from their arrival to its verdict. Each method is one transaction.

Memory changes only after a commit, so a failed write leaves memory and disk in agreement.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from copy import copy
from functools import partial
from typing import NamedTuple

from firstfault.config.service import MIB, Config
from firstfault.issues.pseudonyms import Pseudonyms
from firstfault.otlp.envelope import Origin, Signal
from firstfault.pipeline.buffer.bystanders import Bystanders
from firstfault.pipeline.buffer.closing import SENDERS, OpenTrace, OpenTraces
from firstfault.pipeline.buffer.database import Database, StorageError
from firstfault.pipeline.buffer.fragments import Fragment
from firstfault.pipeline.buffer.outbox import Outbox
from firstfault.pipeline.buffer.store_queue import StoreQueue
from firstfault.pipeline.buffer.traces import State, TraceTables
from firstfault.pipeline.export.stripping import Stripper
from firstfault.pipeline.judge.history import INHERITED
from firstfault.pipeline.judge.job import Job, Ruling
from firstfault.pipeline.receive.batch import Batch, Item, read_batch, repack
from firstfault.pipeline.receive.evaluations import feedback_entries
from firstfault.pipeline.receive.refusals import TooLargeError, UnavailableError
from firstfault.pipeline.telemetry.metrics import Clock, Metrics
from firstfault.pipeline.telemetry.rulings import RulingCounter

JOB_TRACES = 64
JOB_BYTES = MIB
_MAX_GROWTH = 8


class Arrival(NamedTuple):
    source: int
    time: float
    """By that source's clock."""
    forwarded: bool = False
    """Another replica has sent on all that does not wait for a verdict."""


class Buffer:
    def __init__(
        self,
        database: Database,
        config: Config,
        metrics: Metrics,
        clock: Clock,
        may_concern: Callable[[bytes], bool],
        pseudonyms: Pseudonyms | None = None,
    ) -> None:
        """Without `pseudonyms` there is no issue store."""
        self._database, self._config, self._metrics, self._clock = database, config, metrics, clock
        self._may_concern, self._pseudonyms = may_concern, pseudonyms
        self._stripper = Stripper(config.keep_attributes) if config.strip_content else None
        self._counter = RulingCounter(metrics, clock)
        self.outbox = Outbox(database)
        self.store_queue = StoreQueue(database, config.disk_budget_mib * MIB, metrics)
        self.tables = TraceTables(database)
        self.bystanders = Bystanders(database)
        self.open = OpenTraces(config)
        self.resumed_held = 0
        resumed = {trace_id: self._restore(trace_id, resuming=True) for trace_id in self.tables.open_ids()}
        now = clock()  # We heard nothing while we were down, so every quiet time starts again.
        for trace_id, trace in resumed.items():
            trace.opened = now
            self.open.heard(trace_id, trace, now)
        metrics.held.set(self.resumed_held)

    def _restore(self, trace_id: bytes, *, resuming: bool = False) -> OpenTrace:
        stored = self.tables.load(trace_id)
        trace = OpenTrace(self._clock(), of_concern=stored.exported is not None)
        for signal, held, data in stored.fragments:
            trace.absorb(read_batch(signal, data).traces.get(trace_id, []), self._config)
            trace.of_concern = trace.of_concern or not held or self._is_of_concern(signal, data)
            self.resumed_held += held * resuming
        trace.cut = trace.cut or stored.cut
        return trace

    def _is_of_concern(self, signal: Signal, data: bytes) -> bool:
        return self._may_concern(data) if signal == "traces" else b"gen_ai." in data

    def lacks_end(self, trace_id: bytes) -> bool:
        return not self._restore(trace_id).is_whole()

    def is_recent(self, trace_id: bytes) -> bool:
        """Whether it is open or within `retention`. One that awaits its end is too old for Kafka's history."""
        return trace_id in self.open.by_id or (trace_id in self.tables.kept and trace_id not in self.tables.awaiting)

    def was_judged(self, trace_id: bytes) -> bool:
        """For a trace that is not recent."""
        return trace_id in self.tables.awaiting or self.tables.is_expired(trace_id)

    def accept(self, batch: Batch, arrival: Arrival | None = None) -> Collection[bytes]:
        """Returns the traces that are followed. Raises a RefusalError or a StorageError, having stored nothing."""
        now, signal, by_id, kept = self._clock(), batch.signal, self.open.by_id, self.tables.kept
        arrival = arrival or Arrival(SENDERS, now)
        hold = self._config.mode == "hold" and signal == "traces"
        withhold = not hold and (self._config.mode == "findings" or arrival.forwarded)
        concerning = self._newly_of_concern(batch)
        tracked = batch.traces
        if not hold:
            tracked = {key: items for key, items in tracked.items() if key in concerning or key in by_id or key in kept}
        self._check_limits(batch, tracked)
        with self._database.transaction():
            traces = self._open(tracked, concerning, arrival)
            passing = list(batch.untraced) if hold else []
            for trace_id, items in tracked.items():
                passing += self._store(trace_id, traces.get(trace_id), signal, items, held=hold)
            self._set_aside(batch, tracked, now)
            if self._pseudonyms:
                self.store_queue.append(feedback_entries(batch, self._pseudonyms), now)
            if hold:
                self._forward(signal, repack(passing), len(passing), now)
            elif not withhold:
                self._forward(signal, batch.data, batch.count, now)
        for trace_id, trace in traces.items():
            time = arrival.time if trace.source == arrival.source else self.open.time(trace.source)
            self.open.heard(trace_id, trace, time)
        self._metrics.accepted.labels(signal).inc(batch.count)
        if hold:
            self._metrics.held.inc(batch.count - len(passing))
        elif withhold:
            self._metrics.withheld.labels(signal).inc(batch.count)
        return tracked

    def _set_aside(self, batch: Batch, tracked: Collection[bytes], now: float) -> None:
        if others := [key for key in batch.traces if key not in tracked]:
            data = repack([item for key in others for item in batch.traces[key]]) if tracked else batch.data
            self.bystanders.add(batch.signal, data, others, now)

    def recall(self, batch: Batch) -> Collection[bytes]:
        """Like `accept`, for traces that another replica has judged and exported: they are kept as closed."""
        now, tables, limit = self._clock(), self.tables, self._config.max_trace_mib * MIB
        known = tables.kept.intersection(batch.traces)
        tracked = self._newly_of_concern(batch) | known
        self._check_limits(batch, tracked, opening=False)
        with self._database.transaction():
            fresh = {key for key in tracked - known if not tables.is_expired(key)}
            parts = [(key, batch.signal, batch.traces[key]) for key in fresh | known]
            for trace_id, signal, items in [*self.bystanders.find(fresh), *parts]:
                tables.add(trace_id, Fragment(signal, 0, repack(items)), None)
            for trace_id in fresh:
                tables.close(trace_id, "kept", now, 0, INHERITED)
            for trace_id in fresh | known if len(batch.data) > limit else known:
                if tables.size(trace_id) > limit:
                    tables.expire(trace_id, now, cut=True)
                elif trace_id in tables.awaiting:
                    tables.await_end(trace_id)
            self._set_aside(batch, tracked, now)
        return tracked

    def disown(self, sources: Collection[int], trace_ids: Collection[bytes]) -> None:
        """Drop traces that another replica will judge. Raises a StorageError, having dropped none."""
        holding = self.open.by_id.keys() & trace_ids if self._config.mode == "hold" else ()
        held = sum([fragment.held for trace_id in holding for fragment in self.tables.load(trace_id).fragments])
        with self._database.transaction():
            for trace_id in trace_ids:
                self.tables.erase(trace_id)
        self.open.disown(sources, trace_ids)
        self._metrics.held.dec(held)
        self._metrics.withheld.labels("traces").inc(held)

    def _newly_of_concern(self, batch: Batch) -> set[bytes]:
        """Searches that find nothing cost most, so rule out the whole request, then whole origins, then traces."""
        signal, by_id, is_of_concern = batch.signal, self.open.by_id, self._is_of_concern

        def any_of_concern(items: list[Item]) -> bool:
            return is_of_concern(signal, items[0][1]) or is_of_concern(signal, b"".join([i[1] for i in items[1:]]))

        first = next(iter(batch.traces.values()), None)
        if not first or not (is_of_concern(signal, first[0][1]) or is_of_concern(signal, batch.data)):
            return set()
        unsure = {key: items for key, items in batch.traces.items() if not (key in by_id and by_id[key].of_concern)}
        by_origin: dict[Origin, list[Item]] = defaultdict(list)
        for items in unsure.values():
            for item in items:
                by_origin[item[0]].append(item)
        origins = {origin for origin, items in by_origin.items() if any_of_concern(items)}
        return {
            trace_id
            for trace_id, items in unsure.items()
            if (suspects := [item for item in items if item[0] in origins]) and any_of_concern(suspects)
        }

    def _check_limits(self, batch: Batch, tracked: Collection[bytes], *, opening: bool = True) -> None:
        if len(tracked) * batch.widest_origin > _MAX_GROWTH * self._config.max_request_mib * MIB:
            raise TooLargeError("too many traces share one very large resource; send smaller batches")
        by_id = self.open.by_id
        if opening and len(by_id) >= self._config.max_open_traces and any(key not in by_id for key in tracked):
            raise UnavailableError("too many traces are open (max_open_traces); try again")

    def _open(self, trace_ids: Collection[bytes], concerning: set[bytes], arrival: Arrival) -> dict[bytes, OpenTrace]:
        """A working copy of each trace's state, with all that came earlier. None for one that will not be judged."""
        traces = {}
        newcomers = set()
        for trace_id in trace_ids:
            if known := self.open.by_id.get(trace_id):
                if known.cut:
                    continue
                trace = copy(known)
            elif trace_id in self.tables.kept:
                trace = self._reopen(trace_id, arrival)
            elif self.tables.is_expired(trace_id):
                if trace_id not in concerning or not self.tables.resume(trace_id):
                    continue
                self._database.on_commit(self._metrics.reopened.inc)
                trace = OpenTrace(arrival.time, source=arrival.source)
            else:
                trace = OpenTrace(arrival.time, source=arrival.source)
            if trace_id in concerning and not trace.of_concern:
                trace.of_concern = True
                newcomers.add(trace_id)
            traces[trace_id] = trace
        for trace_id, signal, items in self.bystanders.find(newcomers):
            self._store(trace_id, traces[trace_id], signal, items, held=False)
        return traces

    def _reopen(self, trace_id: bytes, arrival: Arrival) -> OpenTrace:
        trace = self._restore(trace_id)
        trace.opened, trace.source = arrival.time, arrival.source
        self.tables.reopen(trace_id)
        # Otherwise a commit fell within the trace, and judging it again must give the very same spans.
        if not arrival.forwarded or trace.is_whole():
            self.tables.outrank(trace_id)
            self._database.on_commit(self._metrics.reopened.inc)
        return trace

    def _store(
        self, trace_id: bytes, trace: OpenTrace | None, signal: Signal, items: list[Item], *, held: bool
    ) -> list[Item]:
        """Returns the items that will not be checked."""
        taken = 0
        if trace and not trace.cut:
            taken = trace.absorb(items, self._config)
            fragment = Fragment(signal, taken if held else 0, repack(items[:taken]))
            self.tables.add(trace_id, fragment, trace.cut)
        if left := items[taken:]:
            self._database.on_commit(partial(self._metrics.unchecked.inc, len(left)))
        return left

    def _forward(self, signal: Signal, data: bytes, items: int, now: float) -> None:
        self.outbox.append(signal, self._stripper.request(signal, data) if self._stripper else data, items, now)

    def take_closed(self) -> list[Job]:
        self.open.advance(self._clock())
        taken = self.open.take(JOB_TRACES, JOB_BYTES)
        try:
            return [Job(key, reason, self.open.by_id[key].of_concern, self.tables.load(key)) for key, reason in taken]
        except StorageError:
            self.open.put_back(taken)
            return []

    def record(self, jobs: list[Job], outcomes: list[Ruling]) -> None:
        """Queue what the judging gave, and close the traces. Raises a StorageError, having done neither."""
        now, taken = self._clock(), jobs
        if disowned := self.open.disowned:
            outcomes = [outcome for job, outcome in zip(jobs, outcomes, strict=True) if job.trace_id not in disowned]
            jobs = [job for job in jobs if job.trace_id not in disowned]
        request = b"".join([outcome.request for outcome in outcomes])
        with self._database.transaction():
            self.outbox.append("traces", request, sum([o.released + o.added for o in outcomes]), now)
            self.store_queue.append([outcome.entry for outcome in outcomes if outcome.entry], now)
            ordinary = [job for job, outcome in zip(jobs, outcomes, strict=True) if not self._close(job, outcome, now)]
            if ordinary:
                data = b"".join([part.data for job in ordinary for part in job.stored.fragments if part.held])
                self.bystanders.add("traces", data, [job.trace_id for job in ordinary], now)
        for job in taken:
            self.open.finish(job.trace_id)
        self._counter.count(jobs, outcomes)

    def _close(self, job: Job, outcome: Ruling, now: float) -> bool:
        """False for an ordinary trace, of which no record is kept."""
        reopened = self.open.is_reopened(job.trace_id)
        if not reopened and not job.of_concern and all(part.held for part in job.stored.fragments):
            self.tables.delete(job.trace_id)
            return False
        # A trace goes idle only if it is not whole.
        awaits = job.reason == "idle" and outcome.exported and not job.stored.cut
        state: State = "reopened" if reopened else "awaiting" if awaits else "kept"
        self.tables.close(job.trace_id, state, now, job.stored.last_fragment, outcome.exported)
        if job.stored.cut and not reopened:
            self.tables.expire(job.trace_id, now, cut=True)  # Nothing could be added to it.
        return True
