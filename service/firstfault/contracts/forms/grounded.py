"""`grounded`: the ids, amounts or dates that a text states must be ones that the run saw."""

from collections.abc import Mapping, Sequence
from typing import Any

from firstfault.contracts.forms.form import Judgement, SourceForm
from firstfault.contracts.index import Index
from firstfault.contracts.scope import OVER_BUDGET, Scope
from firstfault.contracts.seen import SEEN
from firstfault.contracts.source_text import Parse
from firstfault.contracts.sums import Sums
from firstfault.model.redaction import Redactor
from firstfault.run.step import Step
from firstfault.values.content import Missing, leaves
from firstfault.values.equality import Pool
from firstfault.values.statements import Statement, statements

MINOR_UNITS = 100
PIECE_CHARS = 5


class Grounded(SourceForm):
    def __init__(self, texts: Mapping[str, Sequence[str]], parse: Parse) -> None:
        self._texts = [(parse(text), frozenset(sorts)) for text, sorts in texts.items()]
        super().__init__([source for source, _ in self._texts])

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        sums = Sums(scope, self)
        for source, sorts in self._texts:
            values = source.values(scope)
            if isinstance(values, Missing):
                return values
            for stated in [one for text in leaves(values) if type(text) is str for one in statements(text)]:
                if stated.sort in sorts and (found := _is_grounded(stated, scope, sums)) is not True:
                    value = redactor.show(stated.text, revealed=redactor.reveals([source.name]))
                    noun = stated.sort.removesuffix("s")
                    evidence = f"{source.text} states the {noun} {value}, which the run never saw"
                    return SEEN.doubt(scope) or found or evidence
        return None


def _is_grounded(stated: Statement, scope: Scope, sums: Sums) -> bool | Missing:
    readings: list[Any] = list(stated.readings)
    if stated.sort == "amounts":
        readings += [round(amount * MINOR_UNITS) for amount in readings]
    gave_up: bool | Missing = False
    for reading in readings:
        if (found := SEEN.find(scope, reading)) is True:
            return True
        gave_up = gave_up or found
    if stated.sort == "amounts":
        return not any(readings) or sums.give(readings) or gave_up
    return (stated.sort == "ids" and _is_shortened(stated.text.casefold().lstrip("0"), scope)) or gave_up


def _is_shortened(part: str, scope: Scope) -> bool | Missing:
    """People shorten hashes and card numbers."""
    size = min(len(part), PIECE_CHARS)

    def with_rarest_piece(index: Index[Step]) -> list[Step]:
        table = index.table((_pieces, size), lambda pool: _pieces(_spelled(pool), size))
        return min([table.get(piece, []) for piece in sorted(_pieces(part, size))], key=len)

    gave_up: bool | Missing = False
    for pool in SEEN.pools(scope, with_rarest_piece):
        if isinstance(pool, Missing):
            gave_up = pool if pool is OVER_BUDGET else gave_up
        elif pool.scalars and part in _spelled(pool):
            return True
    return gave_up


def _spelled(pool: Pool) -> str:
    return "\n".join(map(str, pool.scalars)).casefold()


def _pieces(text: str, size: int) -> set[str]:
    return {text[start : start + size] for start in range(len(text) - size + 1)}
