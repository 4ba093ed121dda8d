"""Put an investigation together."""

from collections.abc import Sequence

import msgspec

from firstfault.contracts.contract import Contract
from firstfault.investigation import timeline
from firstfault.investigation.case import Case
from firstfault.investigation.context_size import handoff_bloat, history_growth, oversized_retrieval
from firstfault.investigation.model_tier import model_tier
from firstfault.investigation.outline import outline
from firstfault.investigation.waste import after_fault, duplicate_calls, repeated_prompt, unabsorbed_fault, wasted
from firstfault.model.investigation import Edge, Investigation, OutlineStep
from firstfault.model.phrases import count
from firstfault.model.report import Report
from firstfault.model.result import Result
from firstfault.run.run import Run
from firstfault.run.step import MODEL, Step
from firstfault.values.content import Missing

MAX_EDGES = 16
"""Of each kind, into one step."""
MAX_OF_A_KIND = 5

_EFFICIENCY = (
    unabsorbed_fault,
    duplicate_calls,
    repeated_prompt,
    oversized_retrieval,
    history_growth,
    handoff_bloat,
    model_tier,
)


def investigate(run: Run, report: Report, failures: Sequence[Result], contracts: Sequence[Contract]) -> Investigation:
    """`failures` are all the checks that failed, and `contracts` the files that applied."""
    case = Case(run, report, failures, contracts)
    events, omitted = timeline.build(case)
    efficiency, notes = [], _unmeasured(case)
    for look in _EFFICIENCY:
        found = sorted(look(case), key=lambda one: (-(one.saved_usd or 0), -(one.saved_tokens or 0)))
        efficiency += found[:MAX_OF_A_KIND]
        if len(found) > MAX_OF_A_KIND:
            notes.append(f"of {len(found)} {found[0].kind} findings, the {MAX_OF_A_KIND} that save most are listed")
    return Investigation(
        steps=tuple(_detailed(plain, step, case) for plain, step in zip(outline(run), run.tree.top_down, strict=True)),
        timeline=events,
        events_omitted=omitted,
        spent=case.spend(run.steps),
        wasted=wasted(case),
        after_fault=after_fault(case),
        efficiency=tuple(efficiency),
        notes=tuple(notes),
    )


def _detailed(plain: OutlineStep, step: Step, case: Case) -> OutlineStep:
    edges = [Edge(cause.span.span_id, "transfer") for cause in step.causes[:MAX_EDGES]]
    if step.request:
        edges.append(Edge(step.request.model.span.span_id, "request"))
    suppliers = case.run.origins.suppliers(step, step.input) if step.is_call else []
    if step.fed_by and not step.causes:
        suppliers.append(step.fed_by)
    edges += [Edge(supplier.span.span_id, "value") for supplier in sorted(suppliers, key=_order)[:MAX_EDGES]]
    used = case.usage.get(step)
    return msgspec.structs.replace(
        plain,
        input_tokens=used.input_tokens if used else None,
        output_tokens=used.output_tokens if used else None,
        cost_usd=case.cost.get(step),
        causes=tuple(dict.fromkeys(edge for edge in edges if edge.span_id != plain.span_id)),
    )


def _order(step: Step) -> float:
    return step.order


def _unmeasured(case: Case) -> list[str]:
    models = [model for model in case.run.all(MODEL) if model.error is None]
    lacks = {
        "no token count is recorded for {}": sum(model not in case.usage for model in models),
        "no price is known for {}": sum(model in case.usage and model not in case.cost for model in models),
        "no prompt is recorded for {}, so repeats and what a handoff carried are unseen": sum(
            type(model.prompt) is Missing for model in models
        ),
    }
    notes = [note.format(count(number, "model call")) for note, number in lacks.items() if number]
    if case.run.gaps:
        notes.append("the trace has gaps, so the run may have spent more")
    return notes
