"""The user was given a blank reply.

An agent may end in silence if it is told to, if it sent its reply through a tool, or if it acted and was asked no
question. A model call that counted output tokens but recorded no text is `unknown`. Needs the recorded reply.
"""

import re
from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.rules.incomplete_output import what_happened
from firstfault.run.replies import final_reply, instructions_of
from firstfault.run.run import Run
from firstfault.run.step import MODEL, TOOL, Step
from firstfault.values.content import Missing
from firstfault.values.english.acts import purpose_of
from firstfault.values.languages.language import Act
from firstfault.values.speech import Speech

CHECK = Check(id="empty_reply", category="malformed_reply", judges_answer=True, recoverable=False)
MAX_TOKENS_OF_NOTHING = 8
MIN_REPLY_CHARS = 80
"""A model may give its answer beside its last call, and then have nothing to add."""
_BLANK = re.compile(r"[\s\u200b.…]*|\s*(?:\((?:no content|empty)\)|null|undefined|\[object Object\])\s*")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    reply = run.view(final_reply)
    if not reply or not _BLANK.fullmatch(reply.said.text) or _needs_no_words(run, reply.step):
        return
    step = reply.step
    usage = step.reader.usage(step) if step.kind is MODEL else None
    reasoned = not isinstance(step.reply, Missing) and any(message.reasoned for message in step.reply)
    if not reply.said.text and usage and usage.output_tokens > MAX_TOKENS_OF_NOTHING and not reasoned:
        yield Result(CHECK, step, OUTPUT, "unknown", "the reply has output tokens, but no recorded text")
    elif what_happened(step.reader.finish_reason(step)) is None:
        yield Result(CHECK, step, OUTPUT, "fail", f"the reply of {step.label} is empty")


def _needs_no_words(run: Run, step: Step) -> bool:
    before = step.previous_model
    if before and type(before.output) is str and len(before.output) >= MIN_REPLY_CHARS:
        return True
    if instructions_of(step).may_say("silence"):
        return True
    actions = [call for call in run.all(TOOL) if call.succeeded and not call.only_reads]
    if any(purpose_of(call.name).acts & Act.SEND for call in actions):
        return True
    return bool(actions) and not Speech(run.user_words.latest(step)).asks
