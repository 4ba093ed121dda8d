"""What an agent has been told to do by those who may tell it: its user, and its instructions."""

from firstfault.lazy import lazy
from firstfault.run.call_texts import printed
from firstfault.run.exchanges import is_users, messages_of
from firstfault.run.replies import MAX_REQUEST_CHARS, instructions_of, latest_request, request_of
from firstfault.run.run import Run
from firstfault.run.step import Step
from firstfault.values.content import Missing, leaves
from firstfault.values.english.acts import Purpose
from firstfault.values.english.requests import asks_to_be_told, is_vague
from firstfault.values.languages.language import Act
from firstfault.values.mentions import Prose, mentions
from firstfault.values.speech import Speech, acts_of, stem
from firstfault.values.statements import is_distinctive

MAX_STEPS_BACK = 50
MIN_NUMBER_DIGITS = 3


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
        return acts_of([verb for one in self.agreed.sentences for verb in one.wanted if not is_vague(verb.word)])

    @lazy
    def only_enquires(self) -> bool:
        """Whether the user wants to be told something, and calls for no action."""
        latest = latest_request(self._run, self._call)
        if self.delegates or not any(one.says("enquiry") for one in latest.sentences):
            return False
        sentences = self.agreed.sentences
        commands = acts_of([verb for one in sentences for verb in one.ordered if not asks_to_be_told(verb.word)])
        # "Can you see to it?" has the form of a question, but is none.
        others = [one for one in self.request.sentences if not one.says("enquiry")]
        if commands & ~Act.VISIT or any(one.says("polite_request") for one in others):
            return False
        return not any(one.says("further_command") and not one.asks for one in self.request.sentences)

    def is_standing_order(self, purpose: Purpose) -> bool:
        """Whether the instructions call for such an action. That the agent is able to take it is no reason to."""
        objects = set(map(stem, purpose.objects))
        for sentence in instructions_of(self._call).sentences:
            if sentence.says("condition") and not objects.isdisjoint(sentence.topic) and not sentence.forbidden:
                return True
            is_an_order = not sentence.says("negation") and not sentence.says("ability")
            if is_an_order and any(verb.acts & purpose.acts for verb in sentence.ordered if not is_vague(verb.word)):
                return True
        return False

    @lazy
    def request_words(self) -> Prose:
        return Prose(self.request.text)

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
    return any(
        mentions(text, one)
        for one in given
        if is_distinctive(one) or (type(one) is str and "." in one) or _is_a_number(one)
    )


def _is_a_number(value: object) -> bool:
    """Such as that of a ticket. A smaller one may be a count."""
    return str(value).isdecimal() and len(str(value)) >= MIN_NUMBER_DIGITS
