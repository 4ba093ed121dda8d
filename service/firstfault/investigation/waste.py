"""Work that achieved nothing: failed attempts, repeats, and runs lost to a fault."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from firstfault.investigation.case import Case, began, cited, ended
from firstfault.investigation.outline import label
from firstfault.model.investigation import Inefficiency, Spend
from firstfault.model.phrases import count
from firstfault.run.step import MODEL, RETRIEVAL, TOOL, Step
from firstfault.values.content import Missing, fingerprint, holds_redaction

_CALLS = (MODEL, TOOL, RETRIEVAL)
_ABSORBABLE = ("injected_fault", "timeout", "tool_error", "model_error", "retrieval_error", "retry_exhausted")


def wasted(case: Case) -> Spend:
    run = case.run
    failed = [step for step in run.steps if not step.succeeded and not step.stop and _is_attempt(step)]
    repeats = [step for calls in case.duplicates for step in calls[1:]]
    return case.spend(_with_their_work(case, [*failed, *repeats]))


def after_fault(case: Case) -> Spend | None:
    first = next(iter(case.findings), None)
    if first is None or case.report.attribution.status != "attributed":
        return None
    return case.spend(
        step
        for step in case.run.steps
        if step.kind in _CALLS and began(step) >= ended(first.step) and step is not first.step
    )


def _is_attempt(step: Step) -> bool:
    """A span that only passes on an inner error would count the whole run as waste."""
    return step.kind in _CALLS or step.is_retry or not step.children


def _with_their_work(case: Case, steps: Sequence[Step]) -> list[Step]:
    """The steps, the model calls inside them, and the model calls that asked for nothing else."""
    found = dict.fromkeys(steps)
    reached = -1
    for step in sorted(steps, key=lambda step: step.enter):
        inside = case.run.tree.top_down[max(step.enter, reached) + 1 : step.leave + 1]
        found.update(dict.fromkeys(inner for inner in inside if inner.kind is MODEL))
        reached = max(reached, step.leave)
    for model, calls in Counter(step.request.model for step in dict.fromkeys(steps) if step.request).items():
        if not isinstance(model.reply, Missing) and calls == sum(len(message.calls) for message in model.reply):
            found[model] = None
    return list(found)


def duplicate_calls(case: Case) -> Iterator[Inefficiency]:
    for calls in case.duplicates:
        saved = case.spend(_with_their_work(case, calls[1:]))
        yield Inefficiency(
            kind="duplicate_calls",
            span_ids=cited(calls),
            measured=f"{label(calls[0])} ran {len(calls)} times with the same arguments and the same result.",
            remedy="Keep the first result for the rest of the run, and tell the model that it is final.",
            saved_tokens=saved.tokens or None,
            saved_ms=saved.duration_ms,
            saved_usd=saved.cost_usd or None,
            risk="low",
            risk_reason="A kept result goes stale if something else writes to its source.",
        )


def repeated_prompt(case: Case) -> Iterator[Inefficiency]:
    same: dict[Hashable, list[Step]] = {}
    for model in case.run.all(MODEL):
        if model.succeeded and (prompt := _whole_prompt(case, model)):
            calls = same.setdefault((model.agent, model.executor, model.name, prompt), [])
            if not calls or began(model) >= ended(calls[-1]):  # Calls side by side are samples, taken on purpose.
                calls.append(model)
    for calls in same.values():
        if len(calls) > 1:
            saved = case.spend(calls[1:])
            yield Inefficiency(
                kind="repeated_prompt",
                span_ids=cited(calls),
                measured=f"{label(calls[0])} was sent the same prompt {len(calls)} times, and answered each time.",
                remedy="Reuse the first reply, or tell the model what was wrong with it.",
                saved_tokens=saved.tokens,
                saved_ms=saved.duration_ms,
                saved_usd=saved.cost_usd,
                risk="medium",
                risk_reason="If the repeats are meant to draw different replies, those are lost.",
            )


def _whole_prompt(case: Case, model: Step) -> Hashable | None:
    """None unless the trace shows enough to call two prompts equal. Token counts vouch for what it leaves out."""
    prompt, used = model.prompt, case.usage.get(model)
    if isinstance(prompt, Missing) or not used or model.reader.continues_stored_conversation(model):
        return None
    content = [[m.role, m.text, [[c.id, c.name, c.content] for c in (*m.calls, *m.responses)]] for m in prompt]
    if not any(message.text for message in prompt) or holds_redaction([message.text for message in prompt]):
        return None
    return used.input_tokens, fingerprint(content)


def unabsorbed_fault(case: Case) -> Iterator[Inefficiency]:
    run = case.run
    if not run.task_failed and run.root.error is None:
        return  # The run coped, after a fashion, and there may be nothing to run again.
    for failure, finding in case.findings.items():
        if finding.stands and finding.category in _ABSORBABLE:
            earlier = [step for step in run.steps if step.kind in _CALLS and ended(step) <= began(failure.step)]
            saved = case.spend(step for step in earlier if step.succeeded and step is not failure.step)
            yield Inefficiency(
                kind="unabsorbed_fault",
                span_ids=(finding.span_id,),
                measured=f"Nothing made up for the {finding.category} at {label(failure.step)}, and the run failed. "
                f"Running it again repeats {count(saved.steps, 'successful call')}.",
                remedy="Give the step a fallback, or let the run resume from it.",
                saved_tokens=saved.tokens or None,
                saved_ms=saved.duration_ms or None,
                saved_usd=saved.cost_usd or None,
                risk="medium",
                risk_reason="A fallback may answer worse, and a resumed step may repeat a side effect.",
            )
            return
