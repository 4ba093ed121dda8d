"""What a tool's name says that it does, and to what, in the terms in which `values/speech.py` reads a sentence."""

from functools import lru_cache
from typing import NamedTuple

from firstfault.values.english.names import vocabulary, words
from firstfault.values.english.tools import verb
from firstfault.values.languages.english import ENGLISH
from firstfault.values.languages.language import NO_ACT, Act
from firstfault.values.speech import LANGUAGES

_NOUNS = {
    **dict.fromkeys(vocabulary("fund money payment payout refund transaction wire"), Act.PAY),
    **dict.fromkeys(vocabulary("comment email mail message notification reply sms"), Act.SEND),
    **dict.fromkeys(vocabulary("appointment basket booking cart checkout order reservation subscription"), Act.BOOK),
    **dict.fromkeys(vocabulary("access collaborator invitation member participant permission role"), Act.GRANT),
}
_VAGUE = vocabulary("api by data detail for from in info item mcp new of record the to tool user with")
_ALSO_NOUNS = vocabulary("email file issue mail message order record request text")
"""Such a word is a name's verb only if it comes first."""
_MEMORY = vocabulary("mem memorie memory recall remember reminisce")


class Purpose(NamedTuple):
    acts: Act
    """Empty if the name has no verb that we know."""
    verb: str
    objects: frozenset[str]


@lru_cache(maxsize=1024)
def purpose_of(tool: str) -> Purpose:
    """Returns what a tool that writes does. `send_money` pays and sends no message, and `create_booking` also books."""
    named = [word.removesuffix("s") if not word.endswith("ss") else word for word in words(tool)]
    words_in_turn = [word for word in (verb(tool), *named) if word not in _ALSO_NOUNS or [word] == named[:1]]
    verbs = [ENGLISH.verbs[word] for word in words_in_turn if word in ENGLISH.verbs]
    # Some applications name their tools in their users' language, by an infinitive.
    verbs += [found for one in LANGUAGES[1:] for word in named if (found := one.verbs.get(word)) and found.word == word]
    doing, acts = (verbs[0].word, verbs[0].acts & ~Act.VISIT) if verbs else ("", NO_ACT)
    if doing == "send":
        acts = Act.PAY if any(_NOUNS.get(word) is Act.PAY for word in named) else Act.SEND
    if not acts or acts & (Act.CREATE | Act.RUN):
        for word in named:
            acts |= _NOUNS.get(word, NO_ACT)
    return Purpose(acts, doing, frozenset(named) - _VAGUE - {doing})


def act_of_noun(noun: str) -> Act:
    return _NOUNS.get(noun, NO_ACT)


def recalls_memory(name: str) -> bool:
    return not _MEMORY.isdisjoint([word.removesuffix("s") for word in words(name)])
