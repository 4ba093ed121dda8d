"""Prompts that carry more than they need. Each finding needs token counts that show that a model paid for it."""

from collections.abc import Iterable, Iterator
from typing import Any

from firstfault.investigation.case import COST_DIGITS, Case, cited
from firstfault.investigation.outline import label
from firstfault.model.investigation import Inefficiency
from firstfault.rules.empty_retrieval import documents_in
from firstfault.run.step import MODEL, RETRIEVAL, TOOL, Step, Usage
from firstfault.run.usage import price
from firstfault.values.content import Missing, leaves

CHARS_PER_TOKEN = 4
MIN_SURPLUS_TOKENS = 2000
"""Less than this in a prompt is not worth a risk to quality."""
DOCUMENTS_KEPT = 10
HISTORY_KEPT_TOKENS = 8000
MIN_HISTORY_CALLS = 5
MIN_HISTORY_SHARE = 0.2
BRIEF_TOKENS = 500


def oversized_retrieval(case: Case) -> Iterator[Inefficiency]:
    readers: dict[Step | None, Step] = {}
    for step in reversed(case.run.steps):
        if step.kind is MODEL and step.error is None:
            readers[step.agent] = step
        elif (reader := readers.get(step.agent)) and len(documents := _documents(step)) > DOCUMENTS_KEPT:
            size, surplus = _estimate(documents), _estimate(documents[DOCUMENTS_KEPT:])
            used = case.usage.get(reader)
            # A smaller prompt means that something, such as a reranker, has already cut the list.
            if surplus >= MIN_SURPLUS_TOKENS and used and used.input_tokens >= size:
                tokens, usd = _trimmed(case, [(reader, surplus)])
                yield Inefficiency(
                    kind="oversized_retrieval",
                    span_ids=cited([step, reader]),
                    measured=f"{label(step)} returned {len(documents)} documents, about {size:,} tokens, "
                    f"and the next model call read {used.input_tokens:,} tokens.",
                    remedy=f"Rerank, and pass on the best {DOCUMENTS_KEPT}.",
                    saved_tokens=tokens,
                    saved_usd=usd,
                    risk="medium",
                    risk_reason="The answer may be in a document that ranks lower.",
                )


def history_growth(case: Case) -> Iterator[Inefficiency]:
    for first in case.run.first_models:
        calls = [model for model in _conversation(first) if model in case.usage]
        sizes = [case.usage[model].input_tokens for model in calls]
        # Unrelated calls of various sizes are no history, and nor is one that the application already trims.
        if len(calls) < MIN_HISTORY_CALLS or sizes != sorted(sizes):
            continue
        cuts = [(model, size - sizes[0] - HISTORY_KEPT_TOKENS) for model, size in zip(calls, sizes, strict=True)]
        cuts = [(model, cut) for model, cut in cuts if cut > 0]
        tokens, usd = _trimmed(case, cuts)
        if len(cuts) > 1 and tokens >= MIN_HISTORY_SHARE * sum(sizes):
            yield Inefficiency(
                kind="history_growth",
                span_ids=cited([calls[0], calls[-1]]),
                measured=f"The prompt grew from {sizes[0]:,} to {sizes[-1]:,} tokens over {len(calls)} model calls.",
                remedy=f"Summarise or drop old results once the history passes {HISTORY_KEPT_TOKENS:,} tokens.",
                saved_tokens=tokens,
                saved_usd=usd,
                risk="medium",
                risk_reason="A summary can lose an id or a constraint that a later step needs.",
            )


def handoff_bloat(case: Case) -> Iterator[Inefficiency]:
    firsts = {model.agent: model for model in case.run.first_models}
    for transfer in (step for steps in case.run.of_kind.values() for step in steps if step.receivers):
        for receiver in transfer.receivers:
            first = firsts.pop(receiver, None)
            if first is None or isinstance(first.prompt, Missing) or first not in case.usage:
                continue
            carried = _estimate([call.content for m in first.prompt for call in (*m.calls, *m.responses)])
            surplus = min(carried, case.usage[first].input_tokens) - BRIEF_TOKENS
            tokens, usd = _trimmed(case, [(model, surplus) for model in _conversation(first)])
            if surplus >= MIN_SURPLUS_TOKENS and tokens >= MIN_SURPLUS_TOKENS:
                yield Inefficiency(
                    kind="handoff_bloat",
                    span_ids=cited([transfer, first]),
                    measured=f"{label(receiver)} began with about {carried:,} tokens of earlier calls and results.",
                    remedy=f"Hand over a brief of about {BRIEF_TOKENS} tokens in place of the transcript.",
                    saved_tokens=tokens,
                    saved_usd=usd,
                    risk="medium",
                    risk_reason="The receiver may need a field that the brief omits. Put a contract on the handoff.",
                )


def _documents(step: Step) -> list[Any]:
    """What a retrieval found. A tool's list counts only if the tool calls it documents."""
    if step.kind is not RETRIEVAL and step.kind is not TOOL:
        return []
    found = step.output
    if step.kind is TOOL and not (type(found) is dict and ("documents" in found or "chunks" in found)):
        return []
    return documents_in(found) or []


def _conversation(model: Step | None) -> Iterator[Step]:
    while model:
        yield model
        model = model.next_model


def _estimate(value: Any) -> int:
    return sum(len(leaf) for leaf in leaves(value) if type(leaf) is str) // CHARS_PER_TOKEN


def _trimmed(case: Case, cuts: Iterable[tuple[Step, int]]) -> tuple[int, float | None]:
    """The tokens and dollars saved by shortening these prompts. Cached tokens are cheap already, and do not count."""
    tokens, prices = 0, []
    for model, cut in cuts:
        if (used := case.usage.get(model)) and (cut := min(cut, used.input_tokens - used.cached_tokens)) > 0:
            tokens += cut
            prices.append(price(model.name, Usage(cut, 0, 0, None), model.span.start))
    return tokens, None if None in prices else round(sum(filter(None, prices)), COST_DIGITS)
