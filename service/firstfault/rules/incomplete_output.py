"""A model's reply was cut off at its token limit, or stopped by a content filter.

It is read from the finish reason, so it needs no content. A later complete reply in the same agent invocation
recovers it.
"""

import re
from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import MODEL

CHECK = Check(id="incomplete_output", category="incomplete_output")

_ENDINGS = re.compile(r"(length|max_(?:output_)?tokens)|content.?filter|safety|guardrail_intervened|prohibited_content")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    for step in run.all(MODEL):
        if step.error is None and (ending := _ENDINGS.search(step.reader.finish_reason(step))):
            what = "was cut off at the token limit" if ending[1] else "was stopped by a content filter"
            yield Result(CHECK, step, OUTPUT, "fail", f"the reply of {step.label} {what}")
