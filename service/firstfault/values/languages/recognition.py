"""Tell which language a text is in, by its script and its commonest words. In doubt it gives no answer."""

import re
from collections import Counter
from collections.abc import Sequence

from firstfault.values.english.names import vocabulary
from firstfault.values.languages.language import WORD, Language

MAX_CHARS = 1500
MIN_WORDS = 2
MIN_LETTERS = 4
LEAD = 3
"""How many times more of its own words a language needs than any other."""
LETTERS_IN_A_WORD = 2
"""Of an unspaced script. It weighs them against words in Latin letters, such as the names of products."""
ANOTHER_SCRIPT = "a language in another script"

# These are known only so that they are not taken for one of ours.
_NEIGHBOURS = {
    "French": "à au aux avec bonjour ce cette dans de des du elle en est et été il je la le les ma merci mes mon ne "
    "nous pas pour quel quelle que qui sont sur un une vos votre vous",
    "Italian": "al alla che ciao come con del della di e è gli grazie ha ho il in la le mia mio nel non per più qual "
    "sono stata stato sua suo tuo un una",
    "Portuguese": "a ao as com como da das de do dos e em está eu foi mais meu minha na não no o obrigado olá os para "
    "por qual que são se seu sua um uma você é",
    "Dutch": "aan bij dat de die een en graag heb heeft het hoe ik in is je kan met mijn naar niet op te uw van voor "
    "wat wordt zijn",
}
_FAMILIES = (("Spanish", "Portuguese", "Italian", "French"), ("German", "Dutch"))
_NO_PROSE = re.compile(r"""\S+[@/_\\]\S+|"[^"\n]{0,300}"|[“„«「][^\n]{0,300}?[”“»」]|^\s*[>|].*""", re.MULTILINE)
_KANA = re.compile("[\u3040-\u30ff]")
_HAN = re.compile("[\u4e00-\u9fff]")
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\uac00-\ud7af]")
_LATIN_WORD = re.compile(r"[A-Za-z]{2,}")


class Recogniser:
    def __init__(self, languages: Sequence[Language], *, with_kana: Language) -> None:
        self._with_kana = with_kana.name
        tables = {one.name: one.small_words for one in languages} | {n: vocabulary(w) for n, w in _NEIGHBOURS.items()}
        self._names: dict[str, list[str]] = {}
        for name, words in tables.items():
            for word in words:
                self._names.setdefault(word, []).append(name)

    def language_of(self, text: str) -> str | None:
        """Quotations, tables and addresses do not count, since a reply keeps those as they were."""
        text = _NO_PROSE.sub(" ", text[:MAX_CHARS])
        if not text.isascii():
            kana, han, other = (len(script.findall(text)) for script in (_KANA, _HAN, _OTHER_SCRIPT))
            if (letters := kana + han + other) >= max(MIN_LETTERS, LETTERS_IN_A_WORD * len(_LATIN_WORD.findall(text))):
                # A short Japanese text may have no kana.
                return self._with_kana if kana else ANOTHER_SCRIPT if other or letters > 5 * MIN_LETTERS else None
        found = list(filter(None, map(self._names.get, WORD.findall(text.lower()))))
        if not found:
            return None
        best = Counter([name for names in found for name in names]).most_common(1)[0][0]
        own = sum([best in names for names in found])
        # Words that it shares with a rival count for neither.
        rivals = Counter([name for names in found if best not in names for name in names])
        is_distinct = any(names == [best] for names in found)
        return best if own >= MIN_WORDS and is_distinct and own >= LEAD * max(rivals.values(), default=0) else None


def are_alike(one: str | None, other: str | None) -> bool:
    """Whether a short text in one of two languages may be taken for the other."""
    return any(one in family and other in family for family in _FAMILIES)
