"""Endless traffic with fresh trace ids, and a ledger of whether all of it came out right."""

import itertools
import random
import threading
from collections import Counter, defaultdict

from firstfault.otlp.envelope import items_of
from firstfault.otlp.transcode import to_protobuf
from tests.pipeline.harness.traffic import facts, lines, recorded, renamed, request, span, spans_in
from tests.support.corpus import labelled, support_analyser


class Template:
    def __init__(self, trace_id, items, report=None, logs=()):
        self.trace_id, self.items, self.logs = trace_id, items, logs
        self.verdict = report and f"verdict: {report.verdict}"
        self.findings = sorted((f.check, f.span_id) for f in report.findings) if report else []


def agent_templates(folder="maf-latest"):
    """Each recorded run that has all its spans, with what `check` says of it."""
    runs = recorded(folder)
    records = [item for line in lines(folder, signal="logs") for item in items_of(to_protobuf("logs", line))]
    return [
        Template(key, runs[key], support_analyser().check(trace), [item for item in records if key in item[1]])
        for label, trace in labelled(folder)
        if not label.get("incomplete") and (key := bytes.fromhex(trace.trace_id))
    ]


def ordinary_templates(spans_each=8):
    """A web request and its database calls."""
    dice, templates = random.Random(1), []
    for _ in range(50):
        trace_id = dice.randbytes(16)
        spans = []
        for number in range(spans_each, 0, -1):
            values = {
                "http.request.method": "GET",
                "http.route": "/api/orders/{id}",
                "url.full": f"https://shop.example.com/api/orders/{dice.randrange(10**9)}",
                "http.response.status_code": 200,
                "server.address": "orders.internal",
                "db.system.name": "postgresql",
                "db.query.text": "SELECT id, total, status FROM orders WHERE customer_id = $1 LIMIT 20",
                "thread.id": dice.randrange(100),
            }
            spans.append(span(trace_id, number, int(number > 1), "GET /api/orders/{id}", values, flags=0x101))
        templates.append(Template(trace_id, items_of(request(*spans))))
    return templates


class Ledger:
    """Hands out traces, and compares what a backend got with what they should have given."""

    def __init__(self, templates, seed=0):
        self._templates, self._dice = itertools.cycle(templates), random.Random(seed)
        self._lock = threading.Lock()
        self.sent = {}
        self._originals = defaultdict(set)
        self._ours = defaultdict(dict)
        self.received = 0

    def trace(self):
        """The items of one more trace."""
        template, trace_id = next(self._templates), self._dice.randbytes(16)
        self.sent[trace_id] = template
        return renamed(template.items, template.trace_id, trace_id)

    def interleaved(self, traces, at_once):
        """(signal, trace id, item), with `at_once` traces in flight, so that no moment falls between two traces."""
        coming = (self._with_logs(self.trace()) for _ in traces)
        flying = list(itertools.islice(coming, at_once))
        while flying:
            parts = flying[number := self._dice.randrange(len(flying))]
            yield parts.pop(0)
            if not parts:
                flying[number : number + 1] = itertools.islice(coming, 1)

    def _with_logs(self, spans):
        trace_id, template = next(reversed(self.sent.items()))
        parts = [("traces", trace_id, item) for item in spans]
        for item in renamed(template.logs, template.trace_id, trace_id):
            parts.insert(self._dice.randrange(len(parts)), ("logs", trace_id, item))
        return parts

    def batches(self, size, traces):
        """Lists of `size` items, so that traces straddle requests. `traces` is iterated once for each trace."""
        items = (item for _ in traces for item in self.trace())
        while batch := list(itertools.islice(items, size)):
            yield batch

    def keep(self, signal, body):
        with self._lock:
            for each in spans_in(body) if signal == "traces" else ():
                self.received += 1
                if each.name.startswith(("verdict: ", "fault: ", "recovered: ")):
                    self._note_ours(each)
                else:
                    self._originals[each.trace_id].add(each.span_id)

    def _note_ours(self, each):
        values = facts(each)
        if each.name.startswith("verdict: "):
            said = values["firstfault.revision"], each.name, values.get("firstfault.findings", [])
        else:
            said = values["firstfault.check"], each.parent_span_id.hex()
        if self._ours[each.trace_id].setdefault(each.span_id.hex(), said) != said:  # One id, two meanings.
            self._ours[each.trace_id][f"{each.span_id.hex()} again"] = said

    def misjudged(self):
        """The traces that were ever told anything but what `check` says, even if it was put right later."""
        with self._lock:
            return [
                trace_id
                for trace_id, template in self.sent.items()
                for said in self._ours[trace_id].values()
                if (said[1] != template.verdict if len(said) == 3 else said not in template.findings)
            ]

    def balance(self):
        tally = Counter(traces=len(self.sent), spans=0, findings=0, lost_spans=0, wrong_traces=0)
        with self._lock:
            for trace_id, template in self.sent.items():
                ours = self._ours[trace_id]
                _, verdict, standing = max([said for said in ours.values() if len(said) == 3], default=(0, None, []))
                findings = sorted(ours.get(span_id, ("lost", "")) for span_id in standing)
                tally["spans"] += len(template.items)
                tally["findings"] += len(template.findings)
                tally["lost_spans"] += len(template.items) - len(self._originals[trace_id])
                tally["wrong_traces"] += (verdict, findings) != (template.verdict, template.findings)
            distinct = sum(map(len, [*self._originals.values(), *self._ours.values()]))
            return {**tally, "sent_twice": self.received - distinct}
