"""A model call lacks the instructions that its agent has.

They were in the call before it, whose conversation this one carries on, or they are on its agent's span and other
model calls of the trace record theirs. Changed instructions, and those of an agent that was handed the work, are
healthy. So is a prompt that records only its new messages. Needs recorded prompts.
"""

import re
from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import INPUT, Check, Result
from firstfault.run.exchanges import holds_last_reply, is_users, messages_of
from firstfault.run.run import Run
from firstfault.run.step import MODEL, Step
from firstfault.values.content import Missing

CHECK = Check(id="lost_instructions", category="broken_prompt", recoverable=False)
_DEFAULT = re.compile(r"You are a helpful (?:AI )?assistant\.?\s*")
"""What frameworks and chat templates put in when they are given none."""


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    models = run.all(MODEL)
    if len(models) < 2:
        return
    instructed = {model for model in models if model.instructions and not _DEFAULT.fullmatch(model.instructions)}
    for model in models if instructed else ():
        if model in instructed or isinstance(model.prompt, Missing) or not _should_have_them(model, instructed):
            continue
        evidence = f"the prompt of {model.label} lacks its agent's instructions"
        if model.span.dropped_attributes or model.span.dropped_events:
            yield Result(CHECK, model, INPUT, "unknown", f"{evidence}, but the SDK dropped some of its content")
        elif not model.reader.continues_stored_conversation(model):
            yield Result(CHECK, model, INPUT, "fail", evidence)


def _should_have_them(model: Step, instructed: set[Step]) -> bool:
    if not model.instructions and any(message.role == "system" for message in model.news):
        return False
    before = model.previous_model
    if before is None:
        return bool(model.agent and model.agent.causes and model.agent.instructions)
    # A call for a title or a summary has a prompt of its own, and a record of new messages lacks the user's.
    return before in instructed and holds_last_reply(model) and any(map(is_users, messages_of(model)))
