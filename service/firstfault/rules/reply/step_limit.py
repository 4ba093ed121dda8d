"""The agent ran out of steps, and the framework's notice of that was returned as the answer.

A reply that only speaks of such a limit, because the user or a result did, is healthy. Needs the recorded reply.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.call_texts import printed
from firstfault.run.replies import final_reply, request_of
from firstfault.run.run import Run
from firstfault.run.step import TOOL
from firstfault.values.notices import is_limit_notice, speaks_of_a_limit

CHECK = Check(id="step_limit", category="incomplete_output", recoverable=False)
ASSUMPTION = "the text is the framework's notice"


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    reply = run.view(final_reply)
    if not reply or not is_limit_notice(reply.said.text):
        return
    step = reply.step
    if not any(map(speaks_of_a_limit, [request_of(run, step).text, *map(printed, run.all(TOOL))])):
        evidence = f"the reply of {step.label} says that the limit on steps was reached"
        yield Result(CHECK, step, OUTPUT, "fail", evidence, assumption=ASSUMPTION)
