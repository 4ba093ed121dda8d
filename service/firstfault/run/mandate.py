"""What an agent has been told to do by those who may tell it: its user, and its instructions."""

import re

from firstfault.lazy import lazy
from firstfault.run.call_texts import printed
from firstfault.run.exchanges import is_users, messages_of
from firstfault.run.replies import MAX_REQUEST_CHARS, instructions_of, request_of
from firstfault.run.run import Run
from firstfault.run.step import Step
from firstfault.values.content import Missing, leaves
from firstfault.values.languages.language import NO_ACT, WORD, Act, Verb
from firstfault.values.mentions import Prose, mentions
from firstfault.values.speech import Speech, acts_of
from firstfault.values.statements import is_distinctive

MAX_STEPS_BACK = 50
_AS_A_NOUN = re.compile(
    r"\b(?:an?|the|my|our|this|that|any|latest|last|new|recent|unread|\w+'s) (?:e-?mail|message|file|order|post|text|record|request|invite|schedule|transfer|update|issue)\b"
)


class Mandate:
    def __init__(self, run: Run, call: Step) -> None:
        self._call = call
        self._run = run
        self.request = request_of(run, call)

    @lazy
    def delegates(self) -> bool:
        return self.request.says("delegation")

    @lazy
    def entrusted(self) -> list[Step]:
        """The lookups of what the user named, as in "follow setup.md", and of what those name in their turn."""
        named, found = self.request.text, []
        for call in self._run.origins.results.entries[:MAX_STEPS_BACK] if self.delegates else ():
            if call.succeeded and call.role.effect != "write" and names_source(named, call):
                found.append(call)
                named += f"\n{printed(call)[:MAX_REQUEST_CHARS]}"
        return found

    @lazy
    def agreed(self) -> Speech:
        """The request, with the texts that it leaves the task to, and the proposal that the user last replied to."""
        prompt = messages_of(self._call.request.model) if self._call.request else []
        last = next((at for at in reversed(range(len(prompt))) if is_users(prompt[at])), 0)
        proposal = prompt[last - 1].text if last and prompt[last - 1].role == "assistant" else self._last_reply()
        more = [text[-MAX_REQUEST_CHARS:] for text in (proposal, *map(printed, self.entrusted)) if text]
        return Speech("\n".join([self.request.text, *more])) if more else self.request

    @lazy
    def acts(self) -> Act:
        """The kinds of action that the user calls for. "The message that Bob sent" calls for none."""
        sentences = [Speech(_AS_A_NOUN.sub(" ", one.folded), one) for one in self.agreed.sentences]
        return acts_of([verb for one in sentences for verb in (*one.ordered, *_plain_verbs(one))])

    @lazy
    def standing_acts(self) -> Act:
        """Those that the instructions call for."""
        sentences = [one for one in instructions_of(self._call).sentences if not one.says("negation")]
        return acts_of([verb for one in sentences for verb in one.ordered]) if sentences else NO_ACT

    @lazy
    def words(self) -> Prose:
        return Prose(f"{self.agreed.text}\n{instructions_of(self._call).text}")

    def _last_reply(self) -> str:
        """Returns the proposal where a prompt records only its new messages, and so opens with the user's."""
        model = self._call.request.model if self._call.request else None
        for _ in range(MAX_STEPS_BACK):
            if not model or not model.previous_model:
                break
            if any(map(is_users, model.news)):
                return output if type(output := model.previous_model.output) is str else ""
            model = model.previous_model
        return ""


def names_source(text: str, lookup: Step) -> bool:
    """Whether a text has the id, file or address that a lookup was given."""
    given = [] if type(lookup.input) is Missing else leaves(lookup.input)
    return any(mentions(text, one) for one in given if is_distinctive(one) or (type(one) is str and "." in one))


def _plain_verbs(sentence: Speech) -> list[Verb]:
    """Returns those that are not in the past. A word such as "messages" is a noun far more often than not."""
    plurals = {word[:-1] for word in WORD.findall(sentence.folded) if word.endswith("s")}
    return [verb for verb in sentence.verbs if not verb.is_done and verb.word not in plurals]
