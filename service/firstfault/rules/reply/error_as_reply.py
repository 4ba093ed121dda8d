"""A provider's or a framework's error stands where the answer should be, in a green span.

The reply opens as an error message does. One that the user or a result had quoted, or that is on the request's
topic, is healthy. Needs the recorded reply.
"""

import re
from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.call_texts import printed
from firstfault.run.replies import final_reply, request_of
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.values.content import as_text
from firstfault.values.notices import is_error_notice
from firstfault.values.speech import speech

CHECK = Check(id="error_as_reply", category="model_error", judges_answer=True, recoverable=False)
ASSUMPTION = "the text is an error, and not a reply about one"
OPENING_CHARS = 12
_CODE = re.compile(r"\b[45]\d\d\b")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    step, why_not = run.answer
    if reply := run.view(final_reply):
        step, text = reply.step, reply.said.text
    elif not why_not and type(step.output) is dict and "error" in step.output:
        text = as_text(step.output)
    else:
        return
    if is_error_notice(text) and not _is_meant(run, step, text):
        evidence = f"the reply of {step.label} is an error message"
        yield Result(CHECK, step, OUTPUT, "fail", evidence, assumption=ASSUMPTION)


def _is_meant(run: Run, step: Step, text: str) -> bool:
    opening = text.strip('`*"{ \n')[:OPENING_CHARS].lower()
    asked = request_of(run, step)
    request = asked.folded
    results = [printed(call).lower() for call in run.all(TOOL) if call.succeeded]
    names_its_code = not set(_CODE.findall(text[:OPENING_CHARS])).isdisjoint(_CODE.findall(request))
    return (
        "error" in request
        or names_its_code
        or len(asked.topic & speech(text).topic) > 1
        or any(opening in one for one in (request, *results))
    )
