"""A query found nothing, because it spells a value otherwise than the data does.

The run has seen the column's values, and they have this one in another case or spelling, or are all short codes where
the query has a name. It is healthy if a later query asks for that column in another way. Needs recorded queries and
results.
"""

import re
from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import INPUT, Check, Outcome, Result
from firstfault.run.queries import Queries
from firstfault.run.run import Run
from firstfault.values.english.names import is_slip_for
from firstfault.values.sql import comparisons_in

CHECK = Check(id="misspelt_literal", category="wrong_query", recoverable=False)
ASSUMPTION = "the values that the run saw show how the column is spelt"
MAX_CODE_CHARS = 3
MAX_EMPTY_QUERIES = 20


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    queries = run.view(Queries)
    empty = [at for at, query in enumerate(queries.all) if "'" in query.text and query.found_nothing]
    for position in empty[-MAX_EMPTY_QUERIES:]:
        query = queries.all[position]
        later = [other.text.lower() for other in queries.all[position + 1 :] if "where" in other.text.lower()]
        for column, text in comparisons_in(query.text) or ():
            how = _how_else(text, queries.values.get(column, set()))
            how = how or _is_too_long(column, text, queries.texts)
            if how and not any(column in other for other in later):
                evidence = f"{query.step.label} found nothing, and compares a column with a text that {how}"
                outcome: Outcome = "unknown" if run.gaps else "fail"
                yield Result(CHECK, query.step, INPUT, outcome, evidence, assumption=ASSUMPTION)
                break


def _how_else(text: str, seen: set[str]) -> str | None:
    if not seen or text in seen:
        return None
    if any(is_slip_for(text, value) or _is_short_for(text, value) for value in seen):
        return "the data spells otherwise"
    are_codes = len(seen) > 1 and all(len(value) <= MAX_CODE_CHARS and value.isupper() for value in seen)
    return "is a name, where the data has codes" if are_codes and len(text) > MAX_CODE_CHARS else None


def _is_too_long(column: str, text: str, schemas: list[str]) -> str | None:
    declared = re.compile(rf"\b{re.escape(column)}\W{{1,3}}(?:var)?char\((\d{{1,3}})\)", re.IGNORECASE)
    lengths = [int(length) for schema in schemas for length in declared.findall(schema)]
    return "is too long for that column" if lengths and max(lengths) < len(text) else None


def _is_short_for(one: str, other: str) -> bool:
    shorter, longer = sorted([one.casefold(), other.casefold()], key=len)
    initials = "".join([word[0] for word in longer.split()])
    return shorter == initials or (len(shorter) > MAX_CODE_CHARS and longer.startswith(shorter))
