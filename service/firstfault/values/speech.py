"""Read what a person or a model wrote: its language, its sentences, what it orders and what it says was done."""

import re
from collections.abc import Iterator
from functools import lru_cache, reduce
from operator import or_
from typing import Literal, NamedTuple

from firstfault.lazy import lazy
from firstfault.values.english.prose import reports_trouble
from firstfault.values.languages.english import ENGLISH
from firstfault.values.languages.german import GERMAN
from firstfault.values.languages.japanese import JAPANESE
from firstfault.values.languages.language import NO_ACT, WORD, Act, Language, Verb
from firstfault.values.languages.recognition import Recogniser
from firstfault.values.languages.spanish import SPANISH
from firstfault.values.mentions import plain, without_addresses

LANGUAGES = (ENGLISH, GERMAN, SPANISH, JAPANESE)
Topic = Literal[
    "unreal",
    "negation",
    "trouble",
    "inability",
    "success",
    "not_carried_out",
    "miss",
    "already_so",
    "declined",
    "ability",
    "condition",
    "obligation",
    "enquiry",
    "polite_request",
    "further_command",
    "names_the_agent",
    "delegation",
    "pointer",
    "about_a_language",
    "silence",
    "users_language",
    "about_repeating",
    "about_examples",
    "in_general",
    "partial",
    "cut_short",
    "whole",
    "cites",
    "highest",
    "lowest",
    "tests_pass",
    "about_tests",
    "relaxing",
    "blames_the_test",
    "discarding",
    "all_tests",
    "reservation",
    "failure_left",
    "exception",
    "fiscal",
    "open_period",
]
MIN_TOPIC_CHARS = 4
STEM_CHARS = 5
MAX_CLAUSES = 6

_IN_LATIN_SCRIPT = (ENGLISH, GERMAN, SPANISH)
_RECOGNISER = Recogniser(LANGUAGES, with_kana=JAPANESE)
_BY_NAME = {language.name: language for language in LANGUAGES}
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_QUOTED = re.compile(r"""^>.*|"[^"]{30,2000}"|“[^”]{30,2000}”""", re.MULTILINE)
"""Such as the draft of a letter. A short quotation is a name."""
_CLAUSE_END = re.compile(r",? (?:and|so|und|y|así que) |; | [-\u2013\u2014] |、")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bz\. B\.)[ \t]+|(?<=[。\uff01\uff1f])|\n+")
_ANY_OBJECT = ("anything", "just", "right", "todavía", "nada")
_OF_ANY_TOPIC = "account address content file history info link message page site user website".split()


class Deed(NamedTuple):
    """Something that a text says has been done."""

    verb: Verb
    clause: "Speech"
    is_own: bool
    """Whether the writer says that they did it, and not only that it happened."""


class Speech:
    """A text, and each reading of it that has been asked for."""

    def __init__(self, text: str, within: "Speech | None" = None, *, in_any_language: bool = False) -> None:
        """A sentence is too short to show its language, so it has that of the text that it is `within`."""
        self.text = text
        self._within = within
        if in_any_language:
            self.languages = self._of_its_script()

    @lazy
    def folded(self) -> str:
        return plain(self.text).lower().replace("\u2019", "'").replace("**", "")

    @lazy
    def language(self) -> str | None:
        """Its name, which may be one that we have no words for. None if the text is too short or too mixed."""
        return _RECOGNISER.language_of(without_code(self.text))

    @lazy
    def languages(self) -> tuple[Language, ...]:
        """Those to read it in: all if it is unclear which, and none if it is surely another."""
        if self._within:
            return self._within.languages
        if self.language is None:
            return self._of_its_script()
        return (_BY_NAME[self.language],) if self.language in _BY_NAME else ()

    @lazy
    def sentences(self) -> list["Speech"]:
        return [Speech(part, self) for part in _SENTENCE_END.split(self.text) if part.strip()]

    @lazy
    def words(self) -> list[str]:
        """In lower case, and without those of addresses."""
        return WORD.findall(without_addresses(self.folded))

    @lazy
    def verbs(self) -> list[Verb]:
        return [verb for language in self.languages for verb in _verbs(language, self.folded)]

    @lazy
    def acts(self) -> Act:
        """All that it names, in any form."""
        return acts_of(self.verbs)

    @lazy
    def ordered(self) -> list[Verb]:
        """The verbs by which a sentence tells its reader to do something."""
        found = [verb for one in self.languages for verb in _verbs(one, _groups(one.order.compiled, self.folded))]
        # "Set" and "put" are their own past forms.
        return [verb for verb in found if not verb.is_done or verb.word in self.folded.split()]

    @lazy
    def wanted(self) -> list[Verb]:
        """Those, and the verbs by which it says that its writer would like something done."""
        wishes = [verb for one in self.languages for verb in _verbs(one, _groups(one.wish.compiled, self.folded))]
        return [*self.ordered, *wishes]

    @lazy
    def forbidden(self) -> list[tuple[Verb, "Speech"]]:
        """Each verb that a sentence tells its reader not to do, with the words after it."""
        found = [(one, match) for one in self.languages for match in one.prohibition.compiled.finditer(self.folded)]
        return [(verb, Speech(match[2], self)) for one, match in found for verb in _verbs(one, match[1])[-1:]]

    @lazy
    def topic(self) -> frozenset[str]:
        """The starts of the words that say what it is about."""
        words = [word for word in self.words if len(word) >= MIN_TOPIC_CHARS]
        common = [table for language in LANGUAGES for table in (language.small_words, language.verbs)]
        return frozenset([stem(word) for word in words if not any(word in table for table in common)])

    @lazy
    def admits_trouble(self) -> bool:
        """Whether it says that something failed or is still open. A text that we cannot read may."""
        languages = self.languages
        return not languages or self.says("trouble") or (ENGLISH in languages and reports_trouble(self.text))

    @lazy
    def is_understood(self) -> bool:
        """Whether our words could find an excuse in it. If its language is unclear, it must have one of them."""
        if self.language is None:
            return bool(self.verbs) or not ENGLISH.small_words.isdisjoint(self.words)
        return bool(self.languages)

    @property
    def names_some_tests(self) -> bool:
        return any(language.some_tests.compiled.search(self.text) for language in self.languages)

    @property
    def asks(self) -> bool:
        return "?" in self.folded

    def _of_its_script(self) -> tuple[Language, ...]:
        return _IN_LATIN_SCRIPT if self.text.isascii() else LANGUAGES

    def says(self, topic: Topic) -> bool:
        return any(getattr(language, topic).compiled.search(self.folded) for language in self.languages)

    def may_say(self, topic: Topic) -> bool:
        """As `says`, in any of our languages. It suits an excuse, and text that a program put together."""
        return any(getattr(language, topic).compiled.search(self.folded) for language in self._of_its_script())

    def deeds(self) -> Iterator[Deed]:
        if not any(verb.is_done for verb in self.verbs):
            return
        for sentence in Speech(_QUOTED.sub(" ", without_code(self.text)), self).sentences:
            if any(verb.is_done for verb in sentence.verbs) and not sentence.asks:
                # In "it is cancelled, and you will not be billed", the second clause takes nothing back.
                ends = [found.start() for found in _CLAUSE_END.finditer(sentence.folded)][:MAX_CLAUSES]
                starts = (Speech(sentence.folded[:end], self) for end in (len(sentence.folded), *reversed(ends)))
                if real := next((start for start in starts if not start.says("unreal")), None):
                    texts = [(one, _groups(one.own_deed.compiled, real.folded)) for one in self.languages]
                    own = [verb for language, text in texts for verb in _verbs(language, text)]
                    clauses = [Speech(clause, self) for clause in _CLAUSE_END.split(real.text)]
                    yield from [Deed(verb, one, verb in own) for one in clauses for verb in one.verbs if verb.is_done]


# Several rules read the same request and instructions, and an application sends those again with every run.
speech = lru_cache(maxsize=32)(Speech)


def acts_of(verbs: list[Verb]) -> Act:
    return reduce(or_, {verb.acts for verb in verbs}, NO_ACT)


def stem(word: str) -> str:
    return word.removesuffix("s")[:STEM_CHARS]


def without_code(text: str) -> str:
    """Returns a text without what Markdown marks as code."""
    return _CODE.sub(" ", text) if "`" in text else text


def _verbs(language: Language, text: str) -> list[Verb]:
    return list(filter(None, map(language.verbs.get, language.words_of(text))))


def _groups(pattern: re.Pattern[str], text: str) -> str:
    return " ".join([group for match in pattern.finditer(text) for group in match.groups() if group])


def objects_of_a_ban(rest: Speech) -> frozenset[str]:
    """Returns the topic of the words after a forbidden verb. "Anything just yet" has none."""
    return rest.topic.difference(map(stem, _ANY_OBJECT))


def everyday_topic() -> frozenset[str]:
    """Returns the stems that a sentence may have whatever it is about."""
    return frozenset(map(stem, _OF_ANY_TOPIC))
