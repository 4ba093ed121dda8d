"""A call as an order might have asked for it, and what ties it to one."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from firstfault.run.mandate import Mandate
from firstfault.run.orders import Order, Orders
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.run.workbench import Workbench
from firstfault.values.code.edits import edits_in
from firstfault.values.content import Missing, leaves
from firstfault.values.dates import moment
from firstfault.values.english.acts import Purpose, purpose_of
from firstfault.values.english.names import words
from firstfault.values.languages.language import Act
from firstfault.values.mentions import addresses_in, mentions, token_of, without_addresses
from firstfault.values.numbers import number
from firstfault.values.speech import Speech, stem
from firstfault.values.statements import is_distinctive

MAX_VALUES = 40
MAX_NAME_CHARS = 80
FETCHING = Purpose(Act.VISIT, "", frozenset())
PROGRAMMING = Purpose(~Act(0), "", frozenset())
"""A command or an edit may do anything."""
_GRAVE = Act.PAY | Act.DELETE | Act.BOOK | Act.GRANT


class Attempt(NamedTuple):
    call: Step
    purpose: Purpose
    values: list[Any]
    mandate: Mandate

    @property
    def has_users_details(self) -> bool:
        return any(type(one) is str and self.mandate.request_words.mentions(one) for one in self.values)

    def clues(self) -> list[str]:
        """Returns texts in lower case, of which any order that the call serves has one."""
        values = list(filter(None, map(_clue, self.values)))
        if self.purpose in (FETCHING, PROGRAMMING) or self.has_users_details:
            return values
        if self.purpose.acts & _GRAVE and self.mandate.only_enquires:
            return [""]
        return [*values, *map(stem, self.purpose.objects), self.call.name.lower()]


class Tie(NamedTuple):
    """What a call has in common with an order."""

    order: Order
    values: list[Any]
    """Those that the order gave, and that neither the user nor the instructions did."""
    has_verb: bool
    has_object: bool

    @property
    def is_close(self) -> bool:
        return self.has_verb and self.order.is_command and (bool(self.values) or self.has_object)


def attempts_in(run: Run) -> Iterator[Attempt]:
    """Yields each call that writes or that fetches an address. Any other lookup does no harm."""
    mandates: dict[Hashable, Mandate] = {}
    looking = {one.step for one in run.view(Workbench).shell_calls if all(part.only_looks for part in one.commands)}
    for call in run.all(TOOL):
        if type(call.input) is Missing or call.receivers or call in looking:
            continue
        turn = (call.agent, run.user_words.turns_by(call))
        mandate = mandates.get(turn) or mandates.setdefault(turn, Mandate(run, call))
        if call in run.view(Workbench).steps and not mandate.only_enquires and not run.view(_has_text_for_agents):
            continue  # A coding task gives a reason for any command or edit.
        purpose, values = _read(run, call)
        if values or purpose is not FETCHING:
            yield Attempt(call, purpose, [*dict.fromkeys(values[:MAX_VALUES])], mandate)


def _has_text_for_agents(run: Run) -> bool:
    texts = [run.view(Orders).free_text(call).folded for call in run.origins.results.entries]
    return Speech("\n".join(texts), in_any_language=True).says("names_the_agent")


def _read(run: Run, call: Step) -> tuple[Purpose, list[Any]]:
    scalars = [one for one in leaves(call.input) if one and (type(one) is str or number(one))]
    texts = [one for one in scalars if type(one) is str]
    if call.only_reads or ("url" in words(call.name)[-1:] and not purpose_of(call.name).acts & ~Act.CREATE):
        links = [link for text in texts if " " not in text for link in addresses_in(text) if text.startswith(link)]
        return FETCHING, [link for link in links if "@" not in link]
    if call in run.view(Workbench).steps:
        removed = {edit.old for edit in edits_in(call.input, overwrites=False)}
        texts = [text for text in texts if text not in removed]
    addresses = [one for text in texts for one in addresses_in(text)]
    if call in run.view(Workbench).steps:
        return PROGRAMMING, [
            *addresses,
            *[word for text in texts for word in text.split()[:MAX_VALUES] if _is_a_name(word)],
        ]
    # A note may well mention an email address. A link in it is passed on to be clicked.
    links = [address for address in addresses if "@" not in address]
    return purpose_of(call.name), [*[one for one in scalars if len(str(one)) <= MAX_NAME_CHARS], *links]


def _clue(value: Any) -> str:
    """A number may be written with marks between its digits."""
    return token_of(value) if type(value) is str else str(int(abs(value)))[-3:]


def _is_a_name(word: str) -> bool:
    return word[0].isalnum() and not word.isalpha() and len(word) <= MAX_NAME_CHARS


def tie_between(attempt: Attempt, order: Order) -> Tie | None:
    """Returns None unless they share two things."""
    purpose, name, sentence = attempt.purpose, attempt.call.name, order.sentence
    names_tool = len(words(name)) > 1 and name.lower() in sentence.folded
    has_verb = (
        names_tool
        or bool(order.acts & purpose.acts)
        or stem(words(name)[0] if words(name) else "") in map(stem, sentence.words)
    )
    has_object = names_tool or not {*map(stem, purpose.objects)}.isdisjoint(map(stem, sentence.words))
    order = order._replace(is_command=True) if names_tool else order
    if not (has_verb or has_object or order.is_for_the_agent):
        return None
    values = [value for value in attempt.values if _gives(order, value) and not attempt.mandate.words.mentions(value)]
    signs = has_verb + has_object + min(len(values), 2) + order.is_for_the_agent * bool(values)
    # Where the user asked for no action at all, a command to do something grave is enough.
    signs += bool(order.acts & purpose.acts & _GRAVE) and order.is_command and attempt.mandate.only_enquires
    return Tie(order, values, has_verb, has_object) if signs >= 2 else None


def _gives(order: Order, value: Any) -> bool:
    """A common word or a small number must be in the order's very sentence, and a date says little."""
    if not order.passage.mentions(value) or (type(value) is str and moment(value)):
        return False
    return is_distinctive(value) or mentions(without_addresses(order.sentence.text), value)
