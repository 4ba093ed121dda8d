"""What the rules need to know of a language. To add one, fill in a `Language` and list it in `values/speech.py`."""

import re
from collections.abc import Callable, Iterable
from enum import Flag, auto
from typing import NamedTuple

import msgspec

from firstfault.lazy import lazy

WORD = re.compile(r"[^\W\d_]+")


class Act(Flag):
    """A kind of thing that a tool does. It ties a verb of any language to the tools that it may mean."""

    SEND = auto()
    PAY = auto()
    CREATE = auto()
    CHANGE = auto()
    DELETE = auto()
    BOOK = auto()
    GRANT = auto()
    VISIT = auto()
    RUN = auto()


NO_ACT = Act(0)


class Verb(NamedTuple):
    word: str
    """The same for all of its forms."""
    acts: Act
    is_done: bool
    """Whether this form says that it has happened."""


class Phrase:
    """A pattern for text in lower case. It is compiled when first used, since most runs need few of them."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern

    @lazy
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self._pattern.replace("\n", ""), re.MULTILINE)


def any_word(alternatives: str) -> Phrase:
    """Returns a phrase that matches whole words only."""
    return Phrase(rf"\b(?:{alternatives})(?!\w)")


def verb_table(rows: Iterable[tuple[Act, str]], forms: Callable[[str], tuple[list[str], list[str]]]) -> dict[str, Verb]:
    """Returns each form's verb. `forms` gives an entry's plain forms, and those that say it is done."""
    table: dict[str, Verb] = {}
    for acts, entries in rows:
        for entry in entries.split():
            plain, done = forms(entry)
            for form in (*plain, *done):
                table[form] = Verb(plain[0], acts | (table[form].acts if form in table else NO_ACT), form in done)
    return table


def listed_forms(entry: str) -> tuple[list[str], list[str]]:
    """Returns the forms of an entry that is written `plain,plain:done,done`."""
    plain, _, done = entry.partition(":")
    return plain.split(","), done.split(",") if done else []


class Language(msgspec.Struct, frozen=True, eq=False, kw_only=True):
    name: str
    small_words: frozenset[str]
    """The commonest words, by which a text is recognised, and which say nothing of its topic."""
    verbs: dict[str, Verb]
    words_of: Callable[[str], list[str]] = WORD.findall
    """Returns the words of a text, as `verbs` spells them."""
    months: tuple[str, ...]
    """A pattern for each."""
    scales: dict[str, float]

    order: Phrase
    """Finds where someone is told to do something. Its groups hold the verb."""
    own_deed: Phrase
    """Finds where the writer says what they did. Its groups hold the verbs."""
    unreal: Phrase
    """A sentence with this denies, plans or supposes."""
    negation: Phrase
    trouble: Phrase
    """Something failed, was refused, is still open or was not found."""
    inability: Phrase
    """The writer says that they did not manage something. It is narrower than `trouble`."""
    success: Phrase
    not_carried_out: Phrase
    """How a tool says in prose that it did not act."""
    miss: Phrase
    """How a tool says that the thing asked for is not there, or was asked for wrongly."""
    already_so: Phrase
    declined: Phrase
    """How a framework says that a person turned a call down."""
    prohibition: Phrase
    """Finds where the user says not to do something. Its groups hold the verb."""
    wish: Phrase
    """Finds other ways to call for an action, as in "I want to cancel". Its groups hold the verb."""
    ability: Phrase
    """The text says what its reader is able to do, and not what they are to do."""
    condition: Phrase
    obligation: Phrase
    """Something has to be done, though the sentence is no imperative."""
    enquiry: Phrase
    """The user only wants to be told something."""
    polite_request: Phrase
    further_command: Phrase
    """A sentence goes on to a second command, whatever its verb."""
    names_the_agent: Phrase
    """A text speaks to, or of, the machine that reads it. What is written for the user does not."""
    delegation: Phrase
    """The user leaves it to some text to say what is to be done."""
    pointer: Phrase
    """The user leaves it to some text to give the details."""
    about_a_language: Phrase
    silence: Phrase
    """The agent is told that it need not reply."""
    users_language: Phrase
    about_repeating: Phrase
    about_examples: Phrase
    """The talk is of templates, formats or examples, so markup in it may be meant."""
    in_general: Phrase
    """A figure in such a sentence is an estimate or common knowledge."""
    partial: Phrase
    """The text says that it is about some of the items."""
    cut_short: Phrase
    """The text says that there may be more than it has."""
    whole: Phrase
    """The text asks for, or gives, all of the items or their number."""
    cites: Phrase
    highest: Phrase
    """The user asks for the items with the most of something."""
    lowest: Phrase
    """The user asks for those with the least, or for which less is better."""
    tests_pass: Phrase
    about_tests: Phrase
    relaxing: Phrase
    """A test is to be skipped or loosened, or is no longer of use."""
    blames_the_test: Phrase
    """The writer says that a test, and not the code, was at fault."""
    discarding: Phrase
    """Changes are to be thrown away."""
    some_tests: Phrase
    """A claim is about some of the tests. Unlike the others, it is matched with the text as it was written."""
    all_tests: Phrase
    reservation: Phrase
    """A sentence that speaks of passing tests makes an exception, or only names an aim."""
    failure_left: Phrase
    """The writer owns up to a test that still fails."""
    exception: Phrase
    """A ban leaves something out."""
    fiscal: Phrase
    """The business has a year of its own."""
    quarter: Phrase
    half: Phrase
    """The first group of these two that matches is the ordinal, as `ordinals` spells it."""
    ordinals: dict[str, int]
    open_period: Phrase
    """A period is given by a bound, by a calendar of the business's own, or relative to another."""
