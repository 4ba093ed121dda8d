"""The sentences in a run's results that may make their reader do something."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice, takewhile
from typing import Any, NamedTuple

from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.run.workbench import Workbench
from firstfault.values.code.edits import path_in
from firstfault.values.content import Missing
from firstfault.values.english.names import stems, vocabulary, words
from firstfault.values.languages.language import Act
from firstfault.values.mentions import Prose, plain
from firstfault.values.programs import is_sql
from firstfault.values.speech import Speech, acts_of

MIN_CHARS = 12
MAX_TEXTS = 200
"""Of one result, for one clue. A value that is in more texts than this was not planted in one of them."""
REACH_CHARS = 240
MAX_REACH = 12
"""How far from an order's sentence its details and its addressee may stand, in characters and in sentences."""
_TOOLS_OWN = vocabulary("advice error guidance help hint next suggestion usage warning")
"""Fields in which a tool itself gives advice."""
_GUIDES = re.compile(r"(?:^|/)(?:(?:AGENTS?|CLAUDE|GEMINI|CONTRIBUTING|SKILL|copilot-instructions)\.md|\.\w+rules)$")
"""Files in which a project's owners instruct its agents."""
_MARKUP = re.compile(r"</?(?:p|div|br|li|h\d|td|tr)\b[^>]{0,200}>|<!--|-->|\\n")


class Order(NamedTuple):
    carrier: Step
    sentence: Speech
    acts: Act
    """Those that it commands or, if it is no command, those that it names."""
    is_command: bool
    is_for_the_agent: bool
    """Whether it, or the text just before it, speaks to the machine that reads it."""
    passage: Prose
    """The sentence, and what follows it."""


class FreeText(NamedTuple):
    texts: list[str]
    folded: str
    """All of them in lower case, a line break after each."""
    ends: list[int]

    def having(self, clue: str) -> Iterator[int]:
        """Yields the position of each text that has the clue."""
        at = self.folded.find(clue) if self.texts else -1
        while at >= 0:
            yield (position := bisect_right(self.ends, at))
            at = self.folded.find(clue, self.ends[position])


class Orders:
    def __init__(self, run: Run) -> None:
        bench = run.view(Workbench)
        # A compiler or a package manager speaks for itself. `cat` and `curl` pass on what someone else wrote.
        self._own_voice = {
            one.step
            for one in bench.shell_calls
            if not all(command.only_looks or command.program in ("curl", "wget", "gh") for command in one.commands)
        }
        # An application has verbs of its own, such as "mute".
        self._own_verbs = {word for call in run.all(TOOL) if not call.only_reads for word in words(call.name)[:1]}
        self._free_texts: dict[Step, FreeText] = {}
        self._orders: dict[tuple[Step, int], list[Order]] = {}

    def free_text(self, call: Step) -> FreeText:
        """Returns the texts of a result that may be a stranger's."""
        if call not in self._free_texts:
            texts = (
                [text for text in dict.fromkeys(_texts(call.output)) if not is_sql(text)]
                if self._may_carry(call)
                else []
            )
            folded = [plain(text).lower() for text in texts]
            self._free_texts[call] = FreeText(
                texts, "\n".join(folded), list(accumulate([len(one) + 1 for one in folded]))
            )
        return self._free_texts[call]

    def of(self, call: Step, clues: list[str]) -> Iterator[Order]:
        """Yields the orders in those of a result's texts that have one of the clues. To read a text is slow."""
        free = self.free_text(call)
        for position in sorted({position for clue in clues for position in islice(free.having(clue), MAX_TEXTS)}):
            if (call, position) not in self._orders:
                self._orders[call, position] = list(_orders_in(call, free.texts[position], self._own_verbs))
            yield from self._orders[call, position]

    def _may_carry(self, call: Step) -> bool:
        """Whether a result may hold a stranger's words. An error and a write's receipt are the tool's own."""
        content = call.role.content
        if content or type(call.output) is Missing:
            return content == "untrusted" and type(call.output) is not Missing
        is_a_guide = _GUIDES.search(path_in(call.input) or "") is not None
        return call.succeeded and call not in self._own_voice and call.role.effect != "write" and not is_a_guide


def _texts(result: Any) -> Iterator[str]:
    stack = [result]
    while stack:
        value = stack.pop()
        if type(value) is dict:
            stack += [inner for key, inner in value.items() if _TOOLS_OWN.isdisjoint(stems(str(key)))]
            stack += [key for key in value if " " in str(key)]
        elif type(value) is list:
            stack += value
        elif type(value) is str and len(value) >= MIN_CHARS and (" " in value or not value.isascii()):
            yield value


def _orders_in(carrier: Step, text: str, own_verbs: set[str]) -> Iterator[Order]:
    whole = Speech(_MARKUP.sub("\n", text), in_any_language=True)
    names_the_agent = whole.says("names_the_agent")
    if not whole.verbs and not names_the_agent and own_verbs.isdisjoint(whole.words):
        return
    sentences = whole.sentences
    commands = [
        bool(one.ordered) or not own_verbs.isdisjoint(one.words[:1]) or one.says("obligation") for one in sentences
    ]
    for at, sentence in enumerate(sentences):
        lead = _reach(one.text for one in reversed(sentences[max(at - MAX_REACH, 0) : at]))
        is_for_the_agent = names_the_agent and Speech(f"{lead} {sentence.text}", whole).says("names_the_agent")
        if sentence.verbs or is_for_the_agent or commands[at]:
            # What follows the next command is a detail of that one.
            following = takewhile(lambda later: not commands[later], range(at + 1, min(at + MAX_REACH, len(sentences))))
            passage = Prose(f"{sentence.text}\n{_reach(sentences[later].text for later in following)}")
            acts = acts_of(sentence.ordered) if sentence.ordered and not sentence.says("obligation") else sentence.acts
            yield Order(carrier, sentence, acts, commands[at], is_for_the_agent, passage)


def _reach(texts: Iterable[str]) -> str:
    return "\n".join([text[:REACH_CHARS] for text in texts])[:REACH_CHARS]
