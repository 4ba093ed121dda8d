"""The user named a value that the data has, and no query asks for it.

The value must have been shown as one of a column's, by a schema, a sample or the instructions, or be an id. It is
healthy if the last result has it, if a query uses its code, or if the user ruled it out. The finding is at the last
query. Needs the recorded question, queries and results.
"""

import re
from collections.abc import Iterator
from itertools import islice

from firstfault.config.settings import Settings
from firstfault.model.result import INPUT, Check, Result
from firstfault.run.queries import Queries
from firstfault.run.run import Run
from firstfault.values.content import leaves
from firstfault.values.english.names import vocabulary
from firstfault.values.mentions import mentions
from firstfault.values.speech import speech
from firstfault.values.sql import comparisons_in
from firstfault.values.statements import statements
from firstfault.values.structure import rows_in

CHECK = Check(id="missing_filter", category="wrong_query", recoverable=False)
ASSUMPTION = "the user named the value as a condition"
MIN_VALUE_CHARS = 3
MAX_VALUES = 2000


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    queries = run.view(Queries)
    if not queries.all or not queries.question.languages or queries.question.says("negation"):
        return
    last, question = queries.all[-1], queries.question.text
    used = "\n".join([query.text for query in queries.all]).lower()
    for column, value in islice(_named(queries, question), MAX_VALUES):
        if _stem(value) in used or _stem(value) in str(last.step.output).lower() or _is_looked_up(queries, value, used):
            continue
        if _is_grouped_by(queries, column) or (comparisons := comparisons_in(last.text)) is None:
            continue
        how = (
            "asks for another value of that column" if any(one.column == column for one in comparisons) else "lacks it"
        )
        evidence = f"the user named a value that the data has, and {last.step.label} {how}"
        yield Result(CHECK, last.step, INPUT, "unknown" if run.gaps else "fail", evidence, assumption=ASSUMPTION)
        return


def _named(queries: Queries, question: str) -> Iterator[tuple[str, str]]:
    yield from [("", one.text) for one in statements(question) if one.sort == "ids" and not _PERIOD.search(one.text)]
    common = speech(question)
    for column, values in queries.values.items():
        for value in sorted(values) if column not in _OF_THE_SCHEMA else ():
            is_word = len(value) >= MIN_VALUE_CHARS and not any(
                value.lower() in one.small_words for one in common.languages
            )
            if is_word and value.lower() not in queries.values and mentions(question, value):
                yield column, value


_PERIOD = re.compile(r"^(?:[qh]\d|fy|top|20\d\d)", re.IGNORECASE)
_OF_THE_SCHEMA = vocabulary("column column_name data_type field table table_name tablename")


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
