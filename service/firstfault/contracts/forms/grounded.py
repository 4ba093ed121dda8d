"""`grounded`: the ids, amounts or dates that a text states must be ones that the run saw."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from firstfault.contracts.forms.form import Judgement, NotApplied, SourceForm, combined
from firstfault.contracts.scope import Scope
from firstfault.contracts.source_text import Parse
from firstfault.contracts.sources import Source
from firstfault.model.redaction import Redactor
from firstfault.run.step import Step
from firstfault.run.vantage import OVER_BUDGET
from firstfault.values.content import Missing, leaves
from firstfault.values.index import Index
from firstfault.values.mentions import Prose
from firstfault.values.pool import Pool
from firstfault.values.statements import Statement, statements
from firstfault.values.sums import CENTS, cents

PIECE_CHARS = 5
MAX_SHOWN = 12
"""How many of the amounts just before one count as the text's own working. Others count as any that were seen."""


class Grounded(SourceForm):
    def __init__(self, texts: Mapping[str, Sequence[str]], parse: Parse) -> None:
        self._texts = [(parse(text), frozenset(sorts)) for text, sorts in texts.items()]
        super().__init__([source for source, _ in self._texts])

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        return combined(self._judgements(scope, redactor))

    def _judgements(self, scope: Scope, redactor: Redactor) -> Iterator[Judgement]:
        for source, sorts in self._texts:
            values = source.values(scope)
            if isinstance(values, Missing) or not values:
                yield values if isinstance(values, Missing) else NotApplied(f"{source.text} has no value")
                continue
            yield None
            for text in [text for text in leaves(values) if type(text) is str]:
                yield from _judge_text(text, sorts, source, scope, redactor)


def _judge_text(
    text: str, sorts: frozenset[str], source: Source, scope: Scope, redactor: Redactor
) -> Iterator[Judgement]:
    """What was seen as it is comes first, since a text may give a total before its parts."""
    found = {one: _was_seen(one, scope) for one in statements(text) if one.sort in sorts}
    shown = [cents(one.readings[0]) for one, seen in found.items() if seen is True and _has_amount(one)]  # type: ignore[arg-type]
    counts: set[int] | None = None
    for stated, seen in found.items():
        if seen is not True and stated.sort == "amounts":
            counts = _counts_in(text) if counts is None else counts
            seen = _is_derived(stated, shown, counts, scope) or seen
        if seen is not True:
            value = redactor.show(stated.text, revealed=redactor.reveals([source.name]))
            scope.mismatch = f"{source.text} states {stated.sort} that the run never saw"
            evidence = f"{source.text} states the {stated.sort.removesuffix('s')} {value}, which the run never saw"
            yield scope.run.origins.doubt(scope) or seen or evidence


def _has_amount(stated: Statement) -> bool:
    return stated.sort == "amounts" and any(stated.readings)


def _was_seen(stated: Statement, scope: Scope) -> bool | Missing:
    readings: list[Any] = list(stated.readings)
    if stated.sort == "amounts":
        if not any(readings):
            return True
        readings += [round(amount * CENTS) for amount in readings]
    gave_up: bool | Missing = False
    for reading in readings:
        if (found := scope.run.origins.was_given(reading, scope)) is True:
            return True
        gave_up = gave_up or found
    return (stated.sort == "ids" and _is_shortened(stated.text.casefold().lstrip("0"), scope)) or gave_up


def _is_derived(stated: Statement, shown: list[int], counts: set[int], scope: Scope) -> bool | Missing:
    """An amount that is derived joins `shown`, since the text may go on from it."""
    unsure: bool | Missing = False
    readings: tuple[Any, ...] = stated.readings
    for amount in map(cents, readings):
        if (found := scope.run.derivations.give(amount, shown[-MAX_SHOWN:], counts, scope)) is True:
            shown.append(amount)
            return True
        unsure = unsure or found
    return unsure


def _counts_in(text: str) -> set[int]:
    """Returns the numbers that an amount may be multiplied by, as in "3 nights" or "for two"."""
    in_digits: list[Any] = [reading for one in statements(text) if one.sort == "numbers" for reading in one.readings]
    return {cents(float(count)) for count in (*in_digits, *Prose(text).numbers_in_words)}


def _is_shortened(part: str, scope: Scope) -> bool | Missing:
    """People shorten hashes and card numbers."""
    size = min(len(part), PIECE_CHARS)

    def with_rarest_piece(index: Index[Step]) -> list[Step]:
        table = index.table((_pieces, size), lambda pool: _pieces(_spelled(pool), size))
        return min([table.get(piece, []) for piece in sorted(_pieces(part, size))], key=len)

    gave_up: bool | Missing = False
    for pool in scope.run.origins.pools(scope, with_rarest_piece):
        if isinstance(pool, Missing):
            gave_up = pool if pool is OVER_BUDGET else gave_up
        elif pool.scalars and part in _spelled(pool):
            return True
    return gave_up


def _spelled(pool: Pool) -> str:
    return "\n".join(map(str, pool.scalars)).casefold()


def _pieces(text: str, size: int) -> set[str]:
    return {text[start : start + size] for start in range(len(text) - size + 1)}
