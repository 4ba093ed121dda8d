"""Our own metrics. Labels come from the config and the contract files, but for the release: see rulings.py.

For each destination and signal, at every moment:

    accepted + added + resumed = exported + dropped + queued + withheld + held
"""

from collections.abc import Callable
from itertools import permutations
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, disable_created_metrics

from firstfault.model.report import Verdict
from firstfault.otlp.envelope import SIGNALS

_LANE = ("destination", "signal")
_CHECK = ("check", "contract", "check_version")
_FINDING = ("check", "contract", "severity", "owner", "check_version", "release")


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        counter, gauge = self.counter, self.gauge

        self.accepted = counter("accepted_items", "Spans, log records and metrics that were acknowledged.", "signal")
        self.accepted_bytes = counter("accepted_bytes", "Their size as protobuf.", "signal")
        self.rejected = counter("rejected_items", "Invalid items in requests that were otherwise accepted.", "signal")
        self.refused = counter("refused_requests", "Requests that were refused whole.", "transport", "reason")
        self.added = counter("added_items", "Finding and verdict spans, and our own metrics.", "signal")
        self.withheld = counter("withheld_items", "Originals that are not ours to send, and duplicates.", "signal")
        self.held = gauge("held_spans", "Spans that wait for their trace to close.")

        self.resumed = gauge("resumed_items", "What was queued or held when this process started.", *_LANE)
        self.exported = counter("exported_items", "Items that a destination took.", *_LANE)
        self.dropped = counter("dropped_items", "Items that a destination will never get.", *_LANE, "reason")
        self.queued = gauge("queued_items", "Items that a destination has yet to take.", *_LANE)
        self.queue_age = gauge("queue_age_seconds", "How long the oldest of those has waited.", *_LANE)
        self.retries = counter("export_retries", "Export attempts that failed, and will be repeated.", *_LANE)

        self.open_traces = gauge("open_traces", "Traces that await a verdict.")
        self.oldest_open = gauge("oldest_open_trace_age_seconds", "The age of the oldest of those.")
        self.backlog = gauge("judge_backlog_traces", "Those that have closed, and wait for a worker.")
        self.closed = counter("closed_traces", "Closings of traces.", "reason")
        self.reopened = counter("reopened_traces", "Closed traces that got a late span or log record.")
        self.unchecked = counter("unchecked_items", "Late items that came to a trace which takes no more.")
        self.awaiting = gauge("awaiting_traces", "Closed agent traces that are kept because they lack their end.")
        self.awaiting_bytes = gauge("awaiting_bytes", "The space that those take.")
        self.verdicts = counter("verdicts", "Runs, each by its first verdict.", "verdict")
        self.verdict_changes = counter("verdict_changes", "Verdicts that took the place of another.", "from", "to")
        self.findings = counter("findings", "Findings, each when it is first made.", *_FINDING)
        self.withdrawn = counter("withdrawn_findings", "Findings that a late span disproved.", *_FINDING)
        self.outcomes = counter("check_outcomes", "Results of contract checks.", *_CHECK, "outcome")
        self.judge_failures = counter("judge_failures", "Traces that the analysis could not finish.", "reason")
        self.reloads = counter("contract_reloads", "Changes to the contract files.", "result")

        self.buffer_bytes = gauge("buffer_bytes", "The space in use in the buffer.")
        self.budget_bytes = gauge("buffer_budget_bytes", "The space at which senders are refused.")
        self.evicted = counter("evicted_traces", "Closed traces that were deleted early, to make room.", "state")
        self.deleted_files = counter("deleted_files", "Rotated files that were deleted, to make room.", "folder")

        self.store_queued = gauge("store_queued_entries", "Runs and feedback that the issue store has yet to take.")
        self.store_queue_age = gauge("store_queue_age_seconds", "How long the oldest of those has waited.")
        self.store_written = counter("store_written_entries", "Entries that the issue store took.")
        self.store_dropped = counter("store_dropped_entries", "Entries that it will never get.", "reason")
        self.store_failures = counter("store_failures", "Attempts to write to it that failed, and will be repeated.")
        self.alerts = counter("alerts", "Attempts to send an alert.", "route", "result")
        # These start at zero, as Prometheus cannot see the increase with which a series first appears.
        for state in ("kept", "awaiting"):
            self.evicted.labels(state)
        for reason in ("shed", "too_old", "error"):
            self.store_dropped.labels(reason)
        for verdict in get_args(Verdict):
            self.verdicts.labels(verdict)
        for earlier, later in permutations(get_args(Verdict), 2):
            self.verdict_changes.labels(earlier, later)
        for signal in SIGNALS:
            for metric in (self.accepted, self.added, self.withheld):
                metric.labels(signal)

    def counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(f"firstfault_{name}", description, labels, registry=self.registry)

    def gauge(self, name: str, description: str, *labels: str) -> Gauge:
        return Gauge(f"firstfault_{name}", description, labels, registry=self.registry)


Clock = Callable[[], float]
"""Seconds since 1970."""
