"""The user asked for the top items, and the query keeps the bottom ones.

The last query sorts by a sum or a count, upwards, and has a limit. It is healthy if the question also asks for the
lowest, or for something of which less is better. Needs the recorded question and queries.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import INPUT, Check, Result
from firstfault.run.queries import Queries
from firstfault.run.run import Run
from firstfault.values.sql import keeps_the_smallest

CHECK = Check(id="reversed_ranking", category="wrong_query", recoverable=False)
ASSUMPTION = "the user wants the items with the most"


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    queries = run.view(Queries)
    if not queries.all or any("desc" in query.text.lower() for query in queries.all):
        return
    last, question = queries.all[-1], queries.question
    if question.says("highest") and not question.says("lowest") and keeps_the_smallest(last.text):
        evidence = f"the user asked for the highest, and {last.step.label} sorts upwards and keeps the first rows"
        yield Result(CHECK, last.step, INPUT, "unknown" if run.gaps else "fail", evidence, assumption=ASSUMPTION)
