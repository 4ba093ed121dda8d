"""A tool returned its coroutine, promise or generator, so its work was not done or its result was lost.

The whole result must be such an object as its language prints it. A log that quotes one is healthy. Needs the result
on the tool's span or in the next prompt.
"""

import re
from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import TOOL

CHECK = Check(id="unawaited_tool", category="broken_loop")
_PENDING = re.compile(
    r"<(?:coroutine|(?:async_)?generator) object [^\n]{1,200}>|<(?:Task|_?\w*Future) (?:pending|at 0x)[^\n]{0,400}>"
    r"|\[object (?:Promise|AsyncGenerator|Generator)\]|Promise ?\{ ?<pending> ?\}"
    r"|System\.(?:Threading\.Tasks|Runtime\.CompilerServices)\.\w*Task\w*(?:`\d\S*)?"
    r"|java\.util\.concurrent\.\w*Future\w*@\w+(?:\[[^\]]*\])?"
)


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    for call in run.all(TOOL):
        response = call.request.response() if call.request else None
        given = response.content if response else call.output
        if type(given) is dict and len(given) == 1:
            (given,) = given.values()
        if type(given) is str and call.error is None and _PENDING.fullmatch(given.strip('" \n')):
            yield Result(CHECK, call, OUTPUT, "fail", f"{call.label} returned an object that was never awaited")
