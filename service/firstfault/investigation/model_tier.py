"""A large model doing a small job: a lone call that turns a short prompt into a label, as a router does."""

import re
from collections.abc import Iterator

from firstfault.investigation.case import COST_DIGITS, Case, cited
from firstfault.model.investigation import Inefficiency
from firstfault.model.phrases import count
from firstfault.run.step import MODEL, Step
from firstfault.run.usage import price
from firstfault.values.content import Missing

MAX_INPUT_TOKENS = 2000
MAX_OUTPUT_TOKENS = 16
MAX_PRICE_RATIO = 0.5

# The smaller model of the same family. One that the price list lacks is never proposed.
_SMALLER = (
    (re.compile(r"(gpt-\d[\d.]*o?|o\d)(?:-\d{4}-\d\d-\d\d)?"), r"\1-mini"),
    (re.compile(r"claude-(?:[\d-]+-)?(?:opus|sonnet).*"), "claude-haiku-4-5"),
    (re.compile(r"(gemini-[\d.]+)-pro(.*)"), r"\1-flash\2"),
)


def model_tier(case: Case) -> Iterator[Inefficiency]:
    run = case.run
    by_model: dict[str, list[Step]] = {}
    with_tools = {model.agent for model in run.all(MODEL) if model.agent and _may_use_tools(model)}
    for model in run.all(MODEL):
        if model.agent not in with_tools and _is_small_job(case, model) and model is not run.answer[0]:
            by_model.setdefault(model.name, []).append(model)
    for name, calls in by_model.items():
        smaller = next((match.expand(to) for pattern, to in _SMALLER if (match := pattern.fullmatch(name))), None)
        if smaller is None:
            continue
        now, then = _list_price(case, name, calls), _list_price(case, smaller, calls)
        if now and then is not None and then <= MAX_PRICE_RATIO * now:
            yield Inefficiency(
                kind="model_tier",
                span_ids=cited(calls),
                measured=f"{name} made {count(len(calls), 'call')} with a short prompt, no tools, "
                f"and a reply of at most {MAX_OUTPUT_TOKENS} tokens.",
                remedy=f"Try {smaller}, which lists at {then / now:.0%} of the price.",
                saved_usd=round(now - then, COST_DIGITS),
                risk="high",
                risk_reason="A short reply can still be a hard judgement. Compare both models on your own cases.",
            )


def _may_use_tools(model: Step) -> bool:
    reply = model.reply
    return isinstance(reply, Missing) or any(m.calls for m in reply) or bool(model.reader.offered_tools(model))


def _is_small_job(case: Case, model: Step) -> bool:
    used = case.usage.get(model)
    if not used or used.input_tokens > MAX_INPUT_TOKENS or not 0 < used.output_tokens <= MAX_OUTPUT_TOKENS:
        return False
    if not model.succeeded or isinstance(model.prompt, Missing) or _may_use_tools(model):
        return False
    return not any(message.role == "assistant" or message.responses for message in model.prompt)


def _list_price(case: Case, name: str, calls: list[Step]) -> float | None:
    prices = [price(name, case.usage[call], call.span.start) for call in calls]
    return None if None in prices else sum(filter(None, prices))
