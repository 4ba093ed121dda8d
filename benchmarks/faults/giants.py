"""A very wide trace, a very deep one and a very large span, among ordinary agent traces."""

import threading
import time
from pathlib import Path

from firstfault.otlp.envelope import pack_items
from tests.pipeline.harness.backend import Backend
from tests.pipeline.harness.load import Ledger, agent_templates
from tests.pipeline.harness.services import Process
from tests.pipeline.harness.traffic import facts, request, span, spans_in, tool_span
from tests.support.corpus import SUPPORT_CONTRACT

WIDE, DEEP, LARGE = (bytes([number]) * 16 for number in (1, 2, 3))
SETTLE = 1


def run(folder: Path, wide: int = 100_000, deep: int = 10_000, large_mib: int = 10) -> dict:
    giants = {
        WIDE: [*(tool_span(WIDE, number, 1) for number in range(2, wide + 1)), span(WIDE, 1)],
        DEEP: [tool_span(DEEP, number, number - 1) for number in range(deep, 0, -1)],
        LARGE: [tool_span(LARGE, 1, result="x" * (large_mib << 20))],
    }
    ledger = Ledger(agent_templates())
    arrived, verdicts, sent_at, delays, peak = {key: set() for key in giants}, {}, {}, [], 0.0

    def keep(signal: str, body: bytes) -> None:
        ledger.keep(signal, body)
        for each in spans_in(body):
            if each.trace_id not in giants:
                delays.extend([time.monotonic() - sent_at[each.trace_id]] * each.name.startswith("verdict: "))
            elif each.name.startswith("verdict: "):
                verdicts[each.trace_id] = facts(each)
            elif "firstfault.revision" not in facts(each):
                arrived[each.trace_id].add(each.span_id)

    with Backend(keep=keep) as backend:
        options = ("--export", backend.http_url, "--settle", SETTLE, "--max-trace-spans", wide // 2)
        service = Process(folder, "--contracts", SUPPORT_CONTRACT, *options).ready()
        try:
            sender = threading.Thread(target=_send, args=(service, giants), daemon=True)
            sender.start()
            deadline = time.monotonic() + 240
            while sender.is_alive() or len(verdicts) < len(giants):
                assert time.monotonic() < deadline, "a giant got no verdict"
                items = ledger.trace()
                sent_at[next(reversed(ledger.sent))] = time.monotonic()
                service.send(pack_items(items))
                peak = max(peak, service.resident_mib())
                time.sleep(0.05)
            service.emptied()
            assert service.metric("judge_failures") == 0
        finally:
            service.stop()
    balance = ledger.balance()
    assert (balance["lost_spans"], balance["wrong_traces"]) == (0, 0), balance
    assert [len(ids) for ids in arrived.values()] == [wide, deep, 1]
    results = [(verdicts[key]["firstfault.verdict"], verdicts[key]["firstfault.close_reason"]) for key in giants]
    assert results == [("unknown", "span_limit"), ("passed", "settled"), ("passed", "settled")], results
    worst = round(max(delays) - SETTLE, 2)
    return {"other traces": len(delays), "their longest wait after closing, s": worst, "peak MiB": round(peak)}


def _send(service: Process, giants: dict) -> None:
    for spans in giants.values():
        for start in range(0, len(spans), 512):
            service.send(request(*spans[start : start + 512]))
