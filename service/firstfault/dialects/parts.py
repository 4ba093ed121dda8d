"""The parts of a message that are neither text nor the application's own tool calls.

A model may take values from any of them. So what a part holds counts as seen, and a part that may hold more than was
recorded is marked as unread. A kind that is not known here is one of those.
"""

import re
from typing import Any

from firstfault.run.messages import Message

_GIVES_NOTHING = re.compile(r"reasoning|thinking|thought|approval|usage|cache|^step.|^kind$|^text$|metadata", re.I)
_HOSTED_RESULT = re.compile(r"(?:response|result|output)$", re.IGNORECASE)
_HOSTED_CALL = re.compile(r"call$|_use$|^function$|executable_?code", re.IGNORECASE)
_RESULTS_IN_A_CALL = ("results", "output", "outputs")
_TEXT_KEYS = ("text", "content", "snippet", "stdout", "output", "result", "response", "logs")
_BINARY_TYPES = ("blob", "image", "image_url", "input_image", "input_audio", "audio")


def read_other_part(part: dict[str, Any], kind: str | None, message: Message) -> None:
    if kind is None:  # Gemini and Bedrock name a part by its key.
        kind = next((key for key, value in part.items() if value and not _GIVES_NOTHING.search(key)), "text")
    if _GIVES_NOTHING.search(kind):
        message.reasoned |= kind in ("reasoning", "thinking")
        return
    if _HOSTED_CALL.search(kind):
        # Its arguments are the model's own. The Responses API puts the results beside them.
        results = [part[key] for key in _RESULTS_IN_A_CALL if part.get(key)]
        message.unanswered += not results
        message.unread |= bool(results) and not _is_readable(part)
        message.given = [*message.given, *results]
        return
    is_result = _HOSTED_RESULT.search(kind) is not None
    message.unanswered -= is_result
    message.summarises |= kind == "compaction"
    message.unread |= not ((is_result or kind == "compaction") and _is_readable(part))
    if kind not in _BINARY_TYPES:
        message.given = [*message.given, part]


def _is_readable(part: dict[str, Any]) -> bool:
    """A web search is often recorded with only its pages' titles and URLs, or with their text encrypted."""
    has_text, stack = False, [part]
    while stack:
        for key, value in stack.pop().items():
            if str(key).startswith("encrypted"):
                return False
            has_text = has_text or (key in _TEXT_KEYS and type(value) not in (dict, list) and bool(value))
            stack += [one for one in (value if type(value) is list else [value]) if type(one) is dict]
    return has_text
