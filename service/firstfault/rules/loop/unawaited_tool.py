"""A tool returned its coroutine, promise or generator, so its work was not done or its result was lost.

The result, or a field of it, must be such an object as its language prints it. A log that quotes one is healthy. Needs
the result on the tool's span or in the next prompt.
"""

import re
from collections.abc import Iterator
from typing import Any

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import TOOL
from firstfault.values.content import decode, leaves

CHECK = Check(id="unawaited_tool", category="broken_loop")
_PENDING = re.compile(
    r"<(?:coroutine|(?:async_)?generator) object [^\n]{1,200}>|<(?:Task|_?\w*Future) (?:pending|at 0x)[^\n]{0,400}>"
    r"|\[object (?:Promise|AsyncGenerator|Generator)\]|Promise ?\{ ?<pending> ?\}"
    r"|System\.(?:Threading\.Tasks|Runtime\.CompilerServices)\.\w*Task\w*(?:`\d\S*)?"
    r"|java\.util\.concurrent\.\w*Future\w*@\w+(?:\[[^\]]*\])?"
)
_LABEL = re.compile(r"(?:[\w ]{1,30}[:=] ?)?")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    for call in run.all(TOOL):
        response = call.request.response() if call.request else None
        given = response.content if response and type(response.content) is str else call.output
        texts = [given] if type(given) is str else leaves(given)
        if (
            call.error is None
            and any(type(text) is str and _PENDING.search(text) for text in texts)
            and _is_a_value(decode(given), texts)
        ):
            yield Result(CHECK, call, OUTPUT, "fail", f"{call.label} returned an object that was never awaited")


def _is_a_value(result: Any, texts: list[Any]) -> bool:
    """Whether the object is the result or one of its fields, with at most a label before it."""
    fields = [text.strip('" \n') for text in (*leaves(result), *texts) if type(text) is str]
    found = [(match, text) for text in fields if (match := _PENDING.search(text))]
    return any(match.end() == len(text) and _LABEL.fullmatch(text, 0, match.start()) for match, text in found)
