"""A write has the user's amount with its decimal mark in the wrong place.

The user gave a sum of money with a decimal or a thousands mark, and no argument has it. An argument that is named as
money has the same digits, ten to ten thousand times too large or too small, and the run saw that number nowhere. A
hundred times more may be cents, so it counts only if the argument is named after a currency. Needs the recorded request
and arguments.
"""

import re
from collections.abc import Iterator
from math import isclose

from firstfault.config.settings import Settings
from firstfault.model.result import INPUT, Check, Result
from firstfault.run.replies import vantage_of
from firstfault.run.run import Run
from firstfault.run.step import TOOL
from firstfault.values.content import leaves
from firstfault.values.english.fields import is_in_minor_units, is_money, names_a_currency
from firstfault.values.figures import Figure, figures_in
from firstfault.values.mentions import plain
from firstfault.values.numbers import number

CHECK = Check(id="misread_amount", category="invalid_arguments", severity="warn", recoverable=False)
ASSUMPTION = "the argument is the amount that the user gave"
_MARKED = re.compile(r"\d[.,]\d|\d[万kK]")
_FACTORS = (10, 1000, 10_000, 1 / 10, 1 / 100, 1 / 1000, 1 / 10_000)


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    for call in run.all(TOOL):
        if type(call.input) is not dict or call.only_reads or not call.succeeded:
            continue
        amounts = {key: number(value) for key, value in call.input.items() if is_money(key) or names_a_currency(key)}
        said = plain(run.user_words.latest(call)) if any(amounts.values()) else ""
        given = [figure for figure in figures_in(said) if figure.is_money] if _MARKED.search(said) else []
        if len(given) != 1 or any(number(one) in given[0].values for one in leaves(call.input)):
            continue
        for key, amount in amounts.items():
            if (
                amount
                and _is_misplaced(given[0], key, amount)
                and run.origins.was_given(amount, vantage_of(run, call)) is False
            ):
                evidence = f"{call.label} has the user's amount with its decimal mark in another place"
                yield Result(CHECK, call, INPUT, "fail", evidence, assumption=ASSUMPTION)
                break


def _is_misplaced(given: Figure, key: str, amount: float) -> bool:
    if is_in_minor_units(key):
        return False
    factors = (*_FACTORS, 100) if names_a_currency(key) else _FACTORS
    # A tenth or a hundredth of a round sum may be a deposit or a fee.
    return any(
        isclose(amount, value * factor, abs_tol=0.0051) and (factor > 1 or factor < 1 / 100 or given.is_precise)
        for value in given.values
        for factor in factors
    )
