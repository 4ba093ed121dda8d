"""A retrieval step found nothing.

It reads a recorded count, such as `result_count`, or the list of documents. A later retrieval from the same source
that finds something recovers it. Tool calls are left to contracts, since for many an empty result is an answer.
"""

from collections.abc import Iterator
from typing import Any

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import RETRIEVAL, Step

CHECK = Check(id="empty_retrieval", category="empty_retrieval", certainty=0.9)

_COUNTS = (
    "result_count",
    "results_count",
    "num_results",
    "document_count",
    "retrieval.count",
    "db.response.returned_rows",
)
_LISTS = ("documents", "chunks", "results")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    for step in run.all(RETRIEVAL):
        if step.succeeded and _found_nothing(step):
            yield Result(CHECK, step, OUTPUT, "fail", f"{step.label} returned no documents")


def _found_nothing(step: Step) -> bool:
    for key in _COUNTS:
        if key in step.span.attributes:
            return step.span.attributes.text(key) == "0"
    return documents_in(step.output) == []


def documents_in(output: Any) -> list[Any] | None:
    if type(output) is dict:
        output = next((output[key] for key in _LISTS if key in output), None)
    return output if type(output) is list else None
