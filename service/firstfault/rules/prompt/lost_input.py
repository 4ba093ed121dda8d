"""What the user said or attached is gone from a later prompt.

A prompt that carries the conversation on lacks the user's last message, or has their words without the picture or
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
    """A record of only the new messages repeats nothing. Changed instructions may hold a summary."""
    if model.instructions != before.instructions:
        return False
    earlier = {message.text for message in messages_of(before) if is_users(message)}
    return bool(model.instructions) or any(is_users(one) and one.text in earlier for one in messages_of(model))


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
    latest = had[-1]
    copies = [message for message in prompt if is_users(message) and message.text == latest.text]
    if not copies and latest.text not in model.instructions:
        what = "the user's last message"
    elif copies and (copies[-1].has_attachment, len(copies[-1].given)) < (latest.has_attachment, len(latest.given)):
        what = "an attachment of the user's"
    else:
        return
    outcome: Outcome = "unknown" if model.span.dropped_attributes or model.span.dropped_events else "fail"
    evidence = f"the prompt of {model.label} lacks {what}, which {source} had"
    yield Result(CHECK, model, INPUT, outcome, evidence, mismatch=f"lacks {what}")


def _reply_of(model: Step) -> list[Message]:
    return [] if isinstance(model.reply, Missing) else model.reply
