"""An agent's model gave the same reply again and again.

It takes `stagnation_threshold` (3) equal replies in a row, in one agent invocation. Replies that call tools are left
to `tool_loop`. Equal answers to unrelated prompts, as a classifier gives, and parallel samples are healthy. The
finding is the first of the replies. Needs recorded model output.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import CONDUCT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import MODEL, Step
from firstfault.values.content import Missing, holds_redaction

CHECK = Check(id="stagnation", category="stagnation", certainty=0.8, recoverable=False)


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    if len(run.all(MODEL)) < settings.stagnation_threshold:
        return
    for model in run.first_models:
        streak = [model]
        while streak:
            last = streak[-1]
            if last.next_model and _repeats(run, last, last.next_model):
                streak.append(last.next_model)
                continue
            if len(streak) >= settings.stagnation_threshold and not holds_redaction(last.output):
                evidence = f"{last.label} gave the same reply {len(streak)} times in a row"
                yield Result(CHECK, streak[0], CONDUCT, "fail", evidence)
            streak = [last.next_model] if last.next_model else []


def _repeats(run: Run, first: Step, second: Step) -> bool:
    reply = first.reply
    if isinstance(reply, Missing) or not reply or reply[-1].calls or not reply[-1].text or reply != second.reply:
        return False
    if type(first.output) is Missing or not run.order.precedes(first, second):
        return False
    if isinstance(first.prompt, Missing) or isinstance(second.prompt, Missing) or first.prompt == second.prompt:
        return True
    return any(message.role == "assistant" and message.text == reply[-1].text for message in second.prompt)
