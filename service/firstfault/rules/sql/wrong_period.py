"""A query is about another period than the user asked for, or about none.

The question names a year, half, quarter or month with its year, and no query of that turn selects it. A wider query
that groups by time is healthy. "The last 7 days" must be that long. Other relative periods, and open and fiscal
ones, are left alone. The finding is at the last query that names a time. Needs the recorded question and queries.
"""

import re
from collections.abc import Iterator
from datetime import timedelta

from firstfault.config.settings import Settings
from firstfault.model.result import INPUT, Check, Outcome, Result
from firstfault.run.queries import Queries, Query
from firstfault.run.replies import instructions_of
from firstfault.run.run import Run
from firstfault.values.english.prose import durations
from firstfault.values.english.requests import lengths_counted_back
from firstfault.values.periods import Period, periods_in
from firstfault.values.speech import Speech
from firstfault.values.sql import may_split_by_time, times_in

CHECK = Check(id="wrong_period", category="wrong_query", recoverable=False)
ASSUMPTION = "the question means calendar periods"
A_MONTH = timedelta(days=31)
SLACK = timedelta(days=1)
"""For a time zone, and for a bound that is or is not included."""
_EPOCH = re.compile(r"\b1\d{9}")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    queries = run.view(Queries)
    outcome: Outcome = "unknown" if run.gaps else "fail"
    if queries.all and _counts_back_otherwise(queries):
        call = queries.all[-1].step
        evidence = f"{call.label} goes back by another length of time than the user named"
        yield Result(
            CHECK, call, INPUT, outcome, evidence, assumption=ASSUMPTION, mismatch="goes back by another length of time"
        )
    if not queries.all or not (periods := periods_in(queries.question)):
        return
    missed = [period for period in periods if not any(_may_select(query, period) for query in queries.all)]
    if missed and _may_be_fiscal(instructions_of(queries.all[-1].step)):
        missed = [period for period in missed if period.end - period.start <= A_MONTH]
    dated = [query for query in queries.all if times_in(query.text)]
    call = (dated or queries.all)[-1].step
    # Several queries may each take a part of a period.
    joined = Query(call, " case ".join([query.text for query in dated]))
    if not missed or all(_may_select(joined, one) for one in missed):
        return
    if dated or not any(_may_be_dated(query, missed[0]) for query in queries.all):
        evidence = f"{call.label} does not select the period that the user named"
        yield Result(CHECK, call, INPUT, outcome, evidence, assumption=ASSUMPTION, mismatch="selects another period")


def _may_be_fiscal(instructions: Speech) -> bool:
    """Instructions that we cannot read may give the business a year of its own."""
    return not instructions.languages or instructions.may_say("fiscal")


def _counts_back_otherwise(queries: Queries) -> bool:
    """Whether "the last 7 days" became another number of them. A comparison also needs the stretch before."""
    asked = lengths_counted_back(queries.question.folded)
    used = [length for query in queries.all for length in durations(query.text.replace("'", " ").replace("-", " "))]
    if len(asked) != 1 or len(used) != 1 or ("group by" in queries.all[-1].text.lower() and used[0] > asked[0]):
        return False
    return abs(used[0] - asked[0]) > SLACK.total_seconds() and used[0] != 2 * asked[0]


def _may_select(query: Query, period: Period) -> bool:
    times = times_in(query.text)
    if times is None:
        return True
    if not times:
        return False
    starts = any(abs(one.start - period.start) <= SLACK for one in times)
    ends = any(abs(one.end - period.end) <= SLACK for one in times)
    if starts and (ends or (period.is_a_year and max(one.end for one in times) <= period.end and len(times) == 1)):
        return True
    if len(times) == 1 and ">" in query.text and times[0].start <= period.start:
        return starts or may_split_by_time(query.text)
    covers = (
        min(one.start for one in times) <= period.start + SLACK and max(one.end for one in times) >= period.end - SLACK
    )
    return covers and (may_split_by_time(query.text) or "group by" in query.text.lower())


def _may_be_dated(query: Query, period: Period) -> bool:
    """A table may be named after its year, a result may have a row for each, and a time may be in seconds."""
    year = str(period.start.year)
    return year[2:] in query.text or year in str(query.step.output) or bool(_EPOCH.search(query.text))
