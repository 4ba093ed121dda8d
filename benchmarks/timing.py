"""What is measured by the clock, not in CPU time: the delay that `stream` mode adds, and what a second worker gains."""

import os
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from benchmarks.load import AGENT, Load, Request, connection, send, templates
from benchmarks.serve import WARM_UP_SPANS
from benchmarks.stages import SETTLE, TIMES, finished, serving
from benchmarks.table import Row
from tests.pipeline.harness.backend import Backend
from tests.pipeline.harness.traffic import spans_in

BATCH = 128
SPANS = 50_000
SPAN_MS, FINDINGS_MS = 50, 250
GAIN = 1.6


class TimedBackend(Backend):
    def __init__(self) -> None:
        self.times: list[float] = []
        super().__init__(keep=self._note)

    def _note(self, signal: str, body: bytes) -> None:
        self.times.append(time.perf_counter())  # The service sends one request at a time, so the lists stay in step.
        self.taken[signal].append(body)


def _full_load() -> float:
    """Spans a second with one worker: sent as fast as they are taken, and timed to the last verdict."""
    load = Load(templates(AGENT))
    warm_up, earlier, requests = load.requests(WARM_UP_SPANS), load.spans, load.requests(SPANS, BATCH)
    with TimedBackend() as backend, serving(backend.grpc_url, *TIMES) as service:
        send(service, warm_up)
        finished(service)
        started = time.perf_counter()
        send(service, requests)
        finished(service)
    load.assert_arrived(backend)
    return (load.spans - earlier) / (backend.times[-1] - started - SETTLE)


def delay() -> Iterator[Row]:
    rate, load = _full_load() / 2, Load(templates(AGENT))
    warm_up, requests = load.requests(WARM_UP_SPANS), load.requests(SPANS, BATCH)
    with TimedBackend() as backend, serving(backend.grpc_url, *TIMES) as service:
        send(service, warm_up)
        finished(service)
        skipped, start = len(backend.times), time.perf_counter() + 0.1
        # Delay counts from when a request was due, so a stall cannot hide by holding up the sender.
        due = [start + number * BATCH / rate for number in range(len(requests))]
        with connection(service) as export, ThreadPoolExecutor(32) as senders:
            answers = []
            for moment, request in zip(due, requests, strict=True):
                time.sleep(max(0, moment - time.perf_counter()))
                answers.append(senders.submit(export, *request))
            for answer in answers:
                answer.result()
        finished(service)
    spans, verdicts = _delays(zip(due, requests, strict=True), backend, skipped)
    load.assert_arrived(backend)
    yield _delay_row(f"Delay of a span at half of full load, {rate:,.0f} a second", spans, SPAN_MS)
    yield _delay_row("  From a trace's closing to its findings", verdicts, FINDINGS_MS)


def _delays(
    sent: Iterator[tuple[float, Request]], backend: TimedBackend, skipped: int
) -> tuple[list[float], list[float]]:
    """Of each span, and of each verdict from the moment when its trace had been quiet for `settle`."""
    due = {(span.trace_id, span.span_id): moment for moment, (_, body) in sent for span in spans_in(body)}
    last = {trace_id: moment for (trace_id, _), moment in due.items()}
    spans, verdicts = [], []
    for arrived, body in list(zip(backend.times, backend.taken["traces"], strict=True))[skipped:]:
        for span in spans_in(body):
            if moment := due.get((span.trace_id, span.span_id)):
                spans.append(arrived - moment)
            elif span.name.startswith("verdict: "):
                verdicts.append(arrived - last[span.trace_id] - SETTLE)
    return spans, verdicts


def _delay_row(work: str, seconds: list[float], limit_ms: int) -> Row:
    p99 = 1000 * quantiles(seconds, n=100)[-1]
    figure = f"median {1000 * median(seconds):.0f} ms, p99 {p99:.0f} ms, most {1000 * max(seconds):.0f} ms"
    return Row(work, figure, f"p99 under {limit_ms} ms", p99 < limit_ms)


def workers() -> Iterator[Row]:
    """Each starts on a copy of one buffer that is full of whole traces, so that there is only judging to do."""
    load, rates = Load(templates(AGENT)), {1: 0.0, 2: 0.0}
    with TemporaryDirectory() as scratch, TimedBackend() as backend:
        full = Path(scratch, "full")
        with serving(backend.grpc_url, "--settle", 3600, "--idle", 3600, folder=full) as service:
            send(service, load.requests(SPANS))
            service.drained()
        for run, number in enumerate([*rates] * 2):
            copy, first = shutil.copytree(full, Path(scratch, str(run))), len(backend.times)
            with serving(backend.grpc_url, "--settle", 0, "--workers", number, folder=copy) as service:
                finished(service)
                assert service.metric("verdicts") == len(load.ledger.sent)
            rates[number] = max(rates[number], load.spans / (backend.times[-1] - backend.times[first]))
    load.assert_arrived(backend)
    gain = rates[2] / rates[1]
    figure = f"{rates[2]:,.0f} spans a second against {rates[1]:,.0f}: {gain:.2f}x"
    yield Row(f"Two workers against one, on {os.cpu_count()} cores", figure, f"at least {GAIN}x", gain >= GAIN)
