"""A model's reply was cut off at a token limit, stopped by a content filter, or broken off by an error.

It is read from the finish reason, so it needs no content. A later complete reply in the same agent invocation
recovers it.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import MODEL

CHECK = Check(id="incomplete_output", category="incomplete_output", version=2)

_ENDINGS = {
    "was cut off at the token limit": r"length|max_?(?:output_?|completion_?)?tokens|token_limit",
    "was cut off at the end of the model's context window": r"context_window",
    "was stopped by a content filter": (
        r"content.?filter|safety|guardrail_intervened|prohibited_content|blocklist|spii|recitation|refusal"
    ),
    "ended in a tool call that the provider could not read": r"malformed|(?:unexpected|too_many)_tool_call",
    "was broken off by an error": r"(?<![a-z])(?:error|failed|insufficient_system_resource)(?![a-z])",
}


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    for step in run.all(MODEL):
        if step.error is None and not step.stop and (what := what_happened(step.reader.finish_reason(step))):
            if (usage := step.reader.usage(step)) and usage.output_tokens == 1 and step.output and "limit" in what:
                continue  # A classifier is given a limit of one token on purpose.
            yield Result(CHECK, step, OUTPUT, "fail", f"the reply of {step.label} {what}")


@lru_cache(maxsize=64)
def what_happened(finish_reason: str) -> str | None:
    return next((what for what, pattern in _ENDINGS.items() if re.search(pattern, finish_reason)), None)
