"""A model asked for a tool that it had not been offered.

The finding is at the model call. It is recovered if the agent goes on to call a real tool successfully. Needs the
model's recorded output and tool definitions.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.errors import nearest
from firstfault.model.result import INPUT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step

CHECK = Check(id="undefined_tool", category="undefined_tool", recoverable=False)
MAX_NAME_CHARS = 64


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    if not run.lost_calls:
        return
    last_success: dict[Step | None, Step] = {step.agent: step for step in run.all(TOOL) if step.succeeded}
    for step in run.lost_calls:
        offered = run.offered_tools(step)
        if offered is None or step.name in offered or not run.seems_refused(step):
            continue
        evidence = f"the model asked for a tool that is not among the {len(offered)} it was offered"
        if len(step.name) <= MAX_NAME_CHARS and (meant := nearest(step.name, offered)):
            evidence += f"; the nearest is {meant}"
        result = Result(CHECK, step, INPUT, "fail", evidence)
        later = last_success.get(step.agent)
        if later and later.request and step.request and later.request.model.order > step.request.model.order:
            result.recovered_by = later
        yield result
