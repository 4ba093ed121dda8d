"""The user named a value that the data has, and no query asks for it.

The value must have been shown as one of a column's, by a schema, a sample or the instructions, or be an id, an
amount that is given as a bound, or a name for which the queries have no code. It is healthy if the last result has it,
if a query uses its code, or if the user ruled it out. The finding is at the last query. Needs the recorded
question, queries and results.
"""

import re
from collections.abc import Iterator
from itertools import islice

from firstfault.config.settings import Settings
from firstfault.model.result import INPUT, Check, Outcome, Result
from firstfault.run.queries import Queries
from firstfault.run.run import Run
from firstfault.values.content import leaves
from firstfault.values.english.requests import is_a_period_or_rank, places_in
from firstfault.values.figures import bounds_in, numbers_in
from firstfault.values.languages.english import ENGLISH
from firstfault.values.mentions import mentions
from firstfault.values.pool import Pool
from firstfault.values.speech import speech
from firstfault.values.sql import comparisons_in, describes_the_schema
from firstfault.values.statements import statements
from firstfault.values.structure import rows_in

CHECK = Check(id="missing_filter", category="wrong_query", recoverable=False)
ASSUMPTION = "the user named the value as a condition"
MIN_VALUE_CHARS = 3
MAX_VALUES = 2000
_COMPARES_A_NUMBER = re.compile(r"[<>]=? ?\d")
_COMPARES_AN_ID = re.compile(r"(?<![<>])= ?\d|\bin ?\(\d")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    queries = run.view(Queries)
    if not queries.all or not queries.question.languages or queries.question.says("negation"):
        return
    last = queries.all[-1]
    used = "\n".join([query.text for query in queries.all]).lower()
    if what := _lost_value(queries, used) or _lost_bound(queries, used) or _lost_name(queries, used):
        evidence = f"the user named {what}, and {last.step.label} does not ask for it"
        outcome: Outcome = "unknown" if run.gaps else "fail"
        yield Result(CHECK, last.step, INPUT, outcome, evidence, assumption=ASSUMPTION, mismatch=f"leaves out {what}")


def _lost_value(queries: Queries, used: str) -> str | None:
    found = str(queries.all[-1].step.output).lower()
    for column, value in islice(_named(queries, queries.question.text), MAX_VALUES):
        is_used = _stem(value) in used or _stem(value) in found or _is_looked_up(queries, value, used)
        if not is_used and not _is_grouped_by(queries, column):
            return "a value that the data has"
    return None


def _lost_bound(queries: Queries, used: str) -> str | None:
    """A sum of money may be stored in cents. A duration may be in any unit, so it is left alone."""
    bounds = bounds_in(queries.question.text)
    numbers = sorted(numbers_in(Pool([used])))
    is_lost = any(one.is_money and not one.is_among(numbers, (1, 1 / 100, 1000)) for one in bounds)
    return "an amount as a bound" if is_lost and _COMPARES_A_NUMBER.search(used) else None


def _lost_name(queries: Queries, used: str) -> str | None:
    """A name that the run has not seen in the data is lost only if nothing in the queries could be a code for it."""
    question = queries.question
    names = places_in(question.text)
    seen = " ".join([used, *queries.texts[:1], str(queries.all[-1].step.output)]).lower()
    if question.language != ENGLISH.name or all(_stem(name) in seen for name in names) or _COMPARES_AN_ID.search(used):
        return None
    compared = [comparisons_in(query.text) for query in queries.all]
    may_be_a_code = any(
        found is None or any(not mentions(question.text, one.text) for one in found) for found in compared
    )
    return None if may_be_a_code or " like " in used or "ilike" in used else "a place or a customer"


def _named(queries: Queries, question: str) -> Iterator[tuple[str, str]]:
    yield from [
        ("", one.text) for one in statements(question) if one.sort == "ids" and not is_a_period_or_rank(one.text)
    ]
    common = speech(question)
    for column, values in queries.values.items():
        for value in sorted(values) if not describes_the_schema(column) else ():
            is_word = len(value) >= MIN_VALUE_CHARS and not any(
                value.lower() in one.small_words for one in common.languages
            )
            if is_word and value.lower() not in queries.values and mentions(question, value):
                yield column, value


def _stem(value: str) -> str:
    """An id may be stored without its prefix."""
    digits = re.search(r"\d{3,}", value)
    return digits[0] if digits else value.lower()[:-1] if len(value) > 4 else value.lower()


def _is_looked_up(queries: Queries, value: str, used: str) -> bool:
    """Whether a row gave the value with a code or an id, which a query then used."""
    rows = [row for query in queries.all for row in rows_in(query.step.output) or () if value in leaves(row)]
    return any(re.search(rf"(?:=|in ?\() ?'?{re.escape(str(cell).lower())}\b", used) for cell in leaves(rows))


def _is_grouped_by(queries: Queries, column: str) -> bool:
    """A query that has a figure for each value of the column has this one's too."""
    return bool(column) and any(
        column in query.text.lower().partition("group by")[2] and "where" in query.text.lower() for query in queries.all
    )
