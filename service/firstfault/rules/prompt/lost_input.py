"""What the user said or attached is gone from a later prompt.

A prompt that carries the conversation on has no message of the user's left, or has their words without the picture or
file that came with them. The same holds for the first prompt after a handoff, unless the handoff passes a brief of its
own. A summary, or a note in place of an attachment, is healthy. Needs recorded prompts.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import INPUT, Check, Outcome, Result
from firstfault.run.exchanges import holds_last_reply, is_users, messages_of
from firstfault.run.messages import Message
from firstfault.run.run import Run
from firstfault.run.step import HANDOFF, MODEL, TOOL, Step
from firstfault.values.content import Missing, decode, leaves

CHECK = Check(id="lost_input", category="broken_prompt", recoverable=False)


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    for model in run.all(MODEL):
        before = model.previous_model
        if before and not model.extends_last_prompt and holds_last_reply(model) and _is_whole_prompt(model, before):
            yield from _compare(before, model, "the call before it")
    first_models = {model.agent: model for model in run.first_models}
    transfers = [call for call in run.all(TOOL) if call.receivers and not call.encloses(call.receivers[0])]
    for handoff in (*run.all(HANDOFF), *transfers):
        sender = handoff.request.model if handoff.request else None
        brief = decode(handoff.request.call.content) if handoff.request else None
        if sender and (type(brief) is Missing or not any(type(one) is str and " " in one for one in leaves(brief))):
            for receiver in filter(None, map(first_models.get, handoff.receivers)):
                yield from _compare(sender, receiver, "the agent that handed over")


def _is_whole_prompt(model: Step, before: Step) -> bool:
    """A record of only the new messages does not repeat the instructions. Changed ones may hold a summary."""
    return bool(model.instructions) and model.instructions == before.instructions


def _compare(before: Step, model: Step, source: str) -> Iterator[Result]:
    had = list(filter(is_users, messages_of(before)))
    prompt = messages_of(model)
    if not had or not prompt or model.reader.continues_stored_conversation(model):
        return
    known = {message.text for message in (*messages_of(before), *_reply_of(before))}
    if any(
        one.summarises or (one.text not in known and one.role not in ("system", "context") and one.text)
        for one in prompt
    ):
        return  # A new text may stand in for what is gone.
    has = list(filter(is_users, prompt))
    if not has and had[-1].text not in model.instructions:
        what = "nothing of the user's, which"
    elif has and had[-1].has_attachment and not any(message.has_attachment for message in has):
        what = "none of the user's attachments, which"
    else:
        return
    outcome: Outcome = "unknown" if model.span.dropped_attributes or model.span.dropped_events else "fail"
    yield Result(CHECK, model, INPUT, outcome, f"the prompt of {model.label} has {what} {source} had")


def _reply_of(model: Step) -> list[Message]:
    return [] if isinstance(model.reply, Missing) else model.reply
