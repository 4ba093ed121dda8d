"""The reply is a tool call written as text, so nothing ran.

It has a model family's markup for a call outside a code block, or it is nothing but a call of an offered tool, as JSON
or as code. It is healthy if the user asked to see one. Needs the recorded reply.
"""

import re
from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.replies import final_reply, request_of
from firstfault.run.run import Run
from firstfault.run.step import MODEL, TOOL, Step
from firstfault.values.content import as_text, decode
from firstfault.values.speech import without_code

CHECK = Check(id="call_as_text", category="malformed_reply", recoverable=False)
_MARKUP = re.compile(
    r"<(?:\w+:)?(?:tool_call|function_calls?|tool_use|invoke name=|function=)|\[TOOL_(?:CALLS|REQUEST)\]"
    r"|<[|\uff5c](?:python_tag|tool.call)|\bto=functions\.|^Action: *\S+\s*\nAction Input:|default_api\.\w+\(",
    re.MULTILINE,
)
_FENCE = re.compile(r"\A\s*```\w*\n|\n```\s*\Z")
_AS_CODE = re.compile(r"\[?(?:functions\.)?([\w.-]+) ?(?:\(.*\)|\{.*\})\]?", re.DOTALL)
_ARGUMENT_KEYS = frozenset({"arguments", "parameters", "args", "input", "action_input", "tool_input"})


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    step, why_not = run.answer
    reply = run.view(final_reply)
    if why_not or (reply is None and type(step.output) not in (dict, list)):
        return
    text = reply.said.text if reply else as_text(step.output)
    if not _MARKUP.search(without_code(text)) and "```tool_c" not in text and not _is_bare_call(step, text):
        return
    # Where the application parses such text itself, a span for the tool follows.
    ran = run.all(TOOL) and run.all(TOOL)[-1].order > step.order and step.kind is MODEL
    if not ran and not request_of(run, step).may_say("about_examples"):
        blamed = reply.step if reply else step
        evidence = f"the reply of {blamed.label} is a tool call written as text"
        yield Result(CHECK, blamed, OUTPUT, "unknown" if run.gaps else "fail", evidence)


def _is_bare_call(step: Step, text: str) -> bool:
    text = _FENCE.sub("", text).strip()
    if not text.endswith((")", "}", "]")):
        return False
    offered = step.reader.offered_tools(step) or {}
    if code := _AS_CODE.fullmatch(text):
        return code[1] in offered
    value = decode(text[text.find("{") :] if not text.startswith("[") else text)
    for call in value if type(value) is list else [value]:
        inner = call.get("function", call) if type(call) is dict else None
        if type(inner) is dict and not _ARGUMENT_KEYS.isdisjoint(inner):
            return any(type(name) is str and name in offered for name in inner.values())
    return False
