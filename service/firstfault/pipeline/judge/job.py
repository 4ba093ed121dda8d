"""From a closed trace's fragments to what must be exported for it. No I/O, and no state between traces."""

from collections.abc import Sequence
from functools import lru_cache

import msgspec
from google.protobuf.message import DecodeError

from firstfault.config.service import Config
from firstfault.engine.analysis import Analyser, Analysis
from firstfault.engine.undecided import decided_in, undecided_in
from firstfault.issues.entries import encode
from firstfault.issues.pseudonyms import Pseudonyms
from firstfault.issues.recorder import Recorder
from firstfault.model.report import Report
from firstfault.otlp.envelope import Origin, Signal, items_of, pack_items, resource_and_scope, unpack
from firstfault.otlp.protobuf import decode_log, decode_source, decode_span
from firstfault.otlp.span import Emitter, Log, Span, Trace
from firstfault.otlp.transcode import to_json, to_protobuf
from firstfault.pipeline.buffer.closing import CloseReason
from firstfault.pipeline.buffer.fragments import Stored
from firstfault.pipeline.export.stripping import Stripper
from firstfault.pipeline.judge.history import History, News, advance, as_sequel, history_of
from firstfault.pipeline.telemetry import logs
from firstfault.render import text
from firstfault.render.spans import OWN_SCOPE_GROUP, WireSpan, marked, marks, revise

_CUT_SHORT = {
    "max_age": "only partly checked: the trace was still growing at max_age",
    "span_limit": "only partly checked: the trace has more spans than max_trace_spans",
    "byte_limit": "only partly checked: the trace is larger than max_trace_mib",
}
_SEQUEL = "only partly checked: the trace's earlier spans were deleted before these came"
_Spans = dict[str, tuple[Origin, bytes]]
"""Original spans by id."""


class Job(msgspec.Struct):
    trace_id: bytes
    reason: CloseReason
    of_concern: bool
    stored: Stored


class Ruling(msgspec.Struct, kw_only=True):
    request: bytes
    """The spans to export: any that were held, then ours."""
    released: int
    added: int = 0
    exported: bytes | None
    """To be stored, and compared with if the trace reopens."""
    news: News = msgspec.field(default_factory=News)
    outcomes: Sequence[tuple[str, str, str, str, int]] = ()
    """Those of the news: check, contract, check version, outcome and how often."""
    decided: Sequence[str] = ()
    undecided: dict[str, str] = {}
    """The checks whose steps ran and which were not decided, with the reasons."""
    entry: bytes = b""
    """For the issue store."""
    text: str = ""
    failure: str = ""


class Judge:
    def __init__(
        self, analyser: Analyser, config: Config, *, with_text: bool = False, pseudonyms: Pseudonyms | None = None
    ) -> None:
        self._analyser = analyser
        self._recorder = pseudonyms and Recorder(config, pseudonyms)
        self._with_text = with_text
        self._stripper = Stripper(config.keep_attributes) if config.strip_content else None
        self._checks = {
            (contract.label, analyser.outcome_names.name(check)): (check.id, contract.label, str(check.version))
            for contract in analyser.contracts
            for check in [clause.check for clause in contract.clauses]
        }

    def judge(self, job: Job) -> Ruling:
        try:
            trace, spans = _decode(job)
            before = history_of(job.stored.exported)
            trace.partial = _CUT_SHORT.get(job.reason) or (_SEQUEL if before.expired_as else None)
            analysis = self._analyser.analyse(trace)
            report = analysis.report
            if not report.judged:
                return self.release(job)
            outcome = self._conclude(job, report, spans, before)
            if self._with_text and outcome.added:
                outcome.text = text.render(report, analysis.run)
        except Exception as error:
            logs.error("the analysis raised an error", trace_id=job.trace_id.hex(), exception=logs.describe(error))
            return self.give_up(job, "error")
        outcome.entry = self._entry(analysis, before)
        return outcome

    def _entry(self, analysis: Analysis, before: History) -> bytes:
        """A fault here must not cost the trace its verdict."""
        if not self._recorder or not analysis.run:
            return b""
        report, is_revision, is_sequel = analysis.report, bool(before.revision), bool(before.expired_as)
        try:
            return encode(self._recorder.entry(report, analysis.run, is_revision=is_revision, is_sequel=is_sequel))
        except Exception as error:
            logs.error("a run is left out of the store", trace_id=report.trace_id, exception=logs.describe(error))
            return b""

    def release(self, job: Job) -> Ruling:
        """For a trace that is not an agent's: only what was held."""
        held = self._held(job, {})
        return Ruling(request=pack_items(held), released=len(held), exported=job.stored.exported)

    def give_up(self, job: Job, failure: str) -> Ruling:
        """The verdict `unknown`, without running the analysis."""
        spans: _Spans = {}
        parents = {}
        for fragment in [one for one in job.stored.fragments if one.signal == "traces"]:
            for origin, data in items_of(fragment.data):
                span = WireSpan.FromString(data)
                spans[span.span_id.hex()] = origin, data
                parents[span.span_id.hex()] = span.parent_span_id.hex()
        if not spans:
            return self.release(job)
        report = Report(
            trace_id=job.trace_id.hex(),
            verdict="unknown",
            complete=False,
            root_span_id=min(spans, key=lambda span_id: (parents[span_id] in spans, parents[span_id], span_id)),
            span_count=len(spans),
            notes=(f"the analysis did not finish ({failure})",),
        )
        outcome = self._conclude(job, report, spans, history_of(job.stored.exported))
        return msgspec.structs.replace(outcome, failure=failure)

    def _conclude(self, job: Job, report: Report, spans: _Spans, before: History) -> Ruling:
        with_verdict = True
        if before.expired_as:
            report, with_verdict = as_sequel(report, before)
        added, said = revise(report, job.reason, before, lambda span_id: spans[span_id][1], with_verdict=with_verdict)
        after, news = advance(before, said, report)
        held = []
        if any(fragment.held for fragment in job.stored.fragments):
            held = self._held(job, {spans[span_id][1]: mark for span_id, mark in marks(report).items()})
        ours = [((spans[parent_id][0][0], OWN_SCOPE_GROUP), span) for parent_id, span in added]
        outcome = Ruling(
            request=pack_items([*held, *ours]),
            released=len(held),
            added=len(ours),
            exported=msgspec.json.encode(after),
            news=news,
            outcomes=[
                (*self._checks[label, name], result, times)
                for name, result, times in news.outcomes
                for label in [label for label in report.contracts if (label, name) in self._checks][:1]
            ],
        )
        if added:
            outcome.decided, outcome.undecided = decided_in(report), undecided_in(report)
        return outcome

    def _held(self, job: Job, suffixes: dict[bytes, bytes]) -> list[tuple[Origin, bytes]]:
        """Each span that has yet to be forwarded, once."""
        fragments = [fragment for fragment in job.stored.fragments if fragment.signal == "traces"]
        if not any(fragment.held for fragment in fragments):
            return []
        sent = {item for fragment in fragments if not fragment.held for item in items_of(fragment.data)}
        waiting = dict.fromkeys([item for fragment in fragments if fragment.held for item in items_of(fragment.data)])
        held = []
        for origin, data in waiting:
            if (origin, data) not in sent:
                span = self._stripper.span(data) if self._stripper else data
                held.append((origin, marked(span, suffixes[data]) if data in suffixes else span))
        return held


def _decode(job: Job) -> tuple[Trace, _Spans]:
    trace = Trace(job.trace_id.hex())
    spans: _Spans = {}
    earlier_logs: set[tuple[Origin, bytes]] = set()
    for signal, _, request in job.stored.fragments:
        try:
            decoded = _decode_request(signal, request)
        except DecodeError:
            # Intake has parsed all of it, so the fault is a key that is not UTF-8. A trip through JSON mends those.
            decoded = [
                (item, _decode_request(signal, to_protobuf(signal, _as_json(signal, item)))[0][1])
                for item in items_of(request)
            ]
        for item, record in decoded:
            if isinstance(record, Log):
                if item not in earlier_logs:
                    earlier_logs.add(item)
                    trace.logs.append(record)
            elif spans.get(record.span_id) != item:  # Else it was sent twice.
                spans.setdefault(record.span_id, item)
                trace.spans.append(record)
    return trace, spans


def _decode_request(signal: Signal, request: bytes) -> list[tuple[tuple[Origin, bytes], Span | Log]]:
    decoded: list[tuple[tuple[Origin, bytes], Span | Log]] = []
    for origin, items in unpack(request):
        source = _source(origin)
        decoded += [
            ((origin, data), decode_log(data) if signal == "logs" else decode_span(data, source)) for data in items
        ]
    return decoded


@lru_cache(maxsize=256)
def _source(origin: Origin) -> Emitter:
    """Cached, so that the origin is not taken apart for each group of spans."""
    return decode_source(*resource_and_scope(origin))


def _as_json(signal: Signal, item: tuple[Origin, bytes]) -> bytes:
    return msgspec.json.encode(to_json(signal, pack_items([item])))
