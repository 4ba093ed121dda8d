"""What agents said to whoever asked them: the text that the user got, and each agent's own last words."""

from typing import NamedTuple

from firstfault.run.messages import Message
from firstfault.run.run import Run
from firstfault.run.step import AGENT, MODEL, SPAN, Step
from firstfault.run.vantage import Budget, Vantage
from firstfault.values.content import Missing, as_text
from firstfault.values.speech import Speech, speech

MAX_REPLY_CHARS = 50_000
TOO_LONG = "the answer is so long that only its start was checked for claims"
MAX_REQUEST_CHARS = 10_000
"""Of a longer conversation, the rules read the end."""


class Reply(NamedTuple):
    step: Step
    said: Speech


def final_reply(run: Run) -> Reply | None:
    """Returns the text that left the run. Its step is the model's, unless something around that changed the text."""
    step, why_not = run.answer
    if why_not or step.error is not None or (run.stopped and (run.paused or run.cancelled)):
        return None
    spoken, outer = step.output, step.agent
    delivered = outer.own_output if outer and outer.error is None else spoken
    if outer and type(delivered) is Missing and spoken and outer.reply == [Message("assistant")]:
        return Reply(outer, speech(""))  # The model spoke, and the agent recorded a blank.
    if run.root.kind is SPAN and not run.earlier_answers and type(run.root.output) is str:
        outer, delivered = run.root, run.root.output
    if (
        outer
        and type(delivered) is str
        and delivered
        and (type(spoken) is not str or spoken.strip() != delivered.strip())
    ):
        return Reply(outer, speech(delivered))
    return Reply(step, speech(spoken)) if type(spoken) is str else None


def spoken_answer(run: Run) -> Reply | None:
    """Returns the answer as its model gave it, if that is text. Its claims are the model's own."""
    step, why_not = run.answer
    if why_not or type(step.output) is not str or not step.output:
        return None
    if len(step.output) > MAX_REPLY_CHARS:
        run.notes.append(TOO_LONG)
    return Reply(step, speech(step.output[:MAX_REPLY_CHARS]))


def last_words(run: Run) -> list[Reply]:
    """Returns the closing text of each agent, sub-agents included, and the answer."""
    steps = [agent.speaker for agent in run.all(AGENT) if agent.speaker]
    if not run.answer[1]:
        steps.append(run.answer[0])
    said = [step for step in dict.fromkeys(steps) if step.error is None and type(step.output) is str]
    return [Reply(step, speech(step.output[:MAX_REPLY_CHARS])) for step in said if step.output]


def said_after(run: Run, call: Step) -> Speech | None:
    """Returns what a call's agent next said to whoever asked it."""
    reader = call.request.model.next_model if call.request else None
    return run.view(_next_words).get(reader) if reader else None


def _next_words(run: Run) -> dict[Step, Speech]:
    """Returns, for each model call, the first reply of its agent from there on that is text and asks for no tool."""
    following: dict[Step, Speech] = {}
    for model in reversed(run.all(MODEL)):
        reply, output = model.reply, model.output
        if not isinstance(reply, Missing) and type(output) is not Missing and output and not reply[-1].calls:
            following[model] = Speech(as_text(output)[:MAX_REPLY_CHARS])
        elif model.next_model in following:
            following[model] = following[model.next_model]
    return following


def request_of(run: Run, step: Step) -> Speech:
    """Returns all that a step's agent had been asked. For a sub-agent that includes what it was handed."""
    request = run.request(step)
    parts = [] if isinstance(request, Missing) else [request[-MAX_REQUEST_CHARS:]]
    if step.delegated and step.agent and type(handed := step.agent.input) is not Missing:
        parts.append(as_text(handed)[-MAX_REQUEST_CHARS:])
    return speech("\n".join(parts))


def latest_request(run: Run, step: Step) -> Speech:
    """Returns the last thing that a step's agent had been asked."""
    if step.delegated and step.agent and type(handed := step.agent.input) is not Missing:
        return speech(as_text(handed)[-MAX_REQUEST_CHARS:])
    return speech(run.user_words.latest(step)[-MAX_REQUEST_CHARS:])


def instructions_of(step: Step) -> Speech:
    """Returns what the model behind a step was told. Some instrumentation records that on the first call alone."""
    agent = step.agent
    model = step.request.model if step.request else step.speaker or step
    first = next((child for child in agent.children if child.kind is MODEL), None) if agent else None
    told = (holder.instructions for holder in (model, agent, first) if holder)
    return speech(next(filter(None, told), ""))


def vantage_of(run: Run, step: Step) -> Vantage:
    """Returns what a call could draw on when it was made, or a reply when it was given. The rules share one budget."""
    return Vantage(run, step, step.is_call, run.view(Budget.of), of_answer=not step.is_call)
