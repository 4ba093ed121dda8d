"""What a query compares its columns with. The dialect is not recorded, so the common ones are tried in turn."""

import logging
import re
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

from firstfault.values.english.names import vocabulary
from firstfault.values.periods import Period, months
from firstfault.values.programs import MAX_PROGRAM_CHARS

_DIALECTS = ("postgres", "mysql", "bigquery", "tsql")
_WHEN = re.compile(r"(?<![\w.])(20[0-4]\d)(?:-?(0[1-9]|1[0-2])(?:-?(0[1-9]|[12]\d|3[01]))?)?(?![\d.])")
_CALCULATED = re.compile(
    r"\b(?:now|current_date|current_timestamp|curdate|getdate|interval|dateadd|date_sub|date_add)\b|'[+-]\d+ \w+'", re.I
)
_SPLITS_BY_TIME = re.compile(
    r"\b(?:month|quarter|qtr|week|year|trunc|strftime|extract|to_char|date_format|case|filter|over|if|countif)|_trunc",
    re.I,
)
_OF_THE_SCHEMA = vocabulary("column column_name data_type field table table_name tablename")
_LIMIT = re.compile(r"\b(?:limit|top|fetch first) +(\d+)\b(?![^()]*\))", re.IGNORECASE)


class Comparison(NamedTuple):
    column: str
    text: str


def times_in(query: str) -> list[Period] | None:
    """Returns each year, month or day that a query spells out, or None if it works its dates out."""
    if _CALCULATED.search(query):
        return None
    found = []
    for year, month, day in _WHEN.findall(query):
        period = months(int(year), int(month or 1), 1 if month else 12)
        start = date.fromordinal(period.start.toordinal() + int(day or 1) - 1)
        found.append(Period(start, date.fromordinal(start.toordinal() + 1)) if day else period)
    return found


def comparisons_in(query: str) -> list[Comparison] | None:
    """Returns each text that a column must equal, to the letter. None if the query cannot be parsed."""
    from sqlglot import exp

    if (tree := _parse(query)) is None:
        return None
    return [
        Comparison(test.this.name.lower(), value.name)
        for test in tree.find_all(exp.EQ, exp.In)
        if isinstance(test.this, exp.Column)
        for value in (test.expression, *test.expressions)
        if isinstance(value, exp.Literal) and value.is_string
    ]


def keeps_the_smallest(query: str) -> bool:
    """Whether a query sorts by a sum or a count, upwards, and keeps only the first rows."""
    from sqlglot import exp

    tree = _parse(query)
    order = tree.args.get("order") if tree and tree.args.get("limit") else None
    if not tree or not order or order.expressions[0].args.get("desc"):
        return False
    key = order.expressions[0].this
    if isinstance(key, exp.Literal) and key.is_int:
        key = next(iter(tree.expressions[int(key.name) - 1 :]), key)
    key = next((one for one in tree.expressions if isinstance(key, exp.Column) and one.alias == key.name), key)
    return key.find(exp.Sum, exp.Count) is not None and key.find(exp.Neg, exp.Sub, exp.Window) is None


@lru_cache(maxsize=32)
def _parse(query: str) -> Any:
    # It takes a tenth of a second to import, and only a query that looks wrong needs it.
    import sqlglot

    logging.getLogger("sqlglot").disabled = True  # Its warnings quote the query.
    for dialect in _DIALECTS if len(query) <= MAX_PROGRAM_CHARS else ():
        with suppress(sqlglot.errors.SqlglotError, RecursionError):
            return sqlglot.parse_one(query, read=dialect)
    return None


def may_split_by_time(query: str) -> bool:
    return _SPLITS_BY_TIME.search(query) is not None


def describes_the_schema(column: str) -> bool:
    """Whether a column holds the names of tables or columns, and no data."""
    return column in _OF_THE_SCHEMA


def limits_in(query: str) -> list[int]:
    """Returns the limits on the number of rows, other than those of subqueries."""
    return list(map(int, _LIMIT.findall(query)))
