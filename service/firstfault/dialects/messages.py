"""Read chat messages in any provider's layout.

Instrumentation often records whatever the provider's API took, under any convention's attribute. So one reader
takes them all: the GenAI conventions' parts, OpenAI's Chat and Responses formats, and the content blocks of
Anthropic, Bedrock, Gemini and the Vercel AI SDK.
"""

from bisect import bisect_left
from functools import lru_cache
from typing import Any

from firstfault.dialects.parts import read_other_part
from firstfault.otlp.span import Attributes, Span
from firstfault.run.messages import Call, Message, Messages
from firstfault.values.content import DROPPED, NOT_RECORDED, OBJECT_TEXT, REDACTED, Missing, decode, is_redacted

MAX_KEY_CHARS = 256
_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "developer": "system", "function": "tool"}
_TEXT_TYPES = frozenset({"text", "input_text", "output_text", "refusal", None})
_CALL_TYPES = frozenset({"tool_call", "tool-call", "tool_use", "function_call", "function"})
_RESPONSE_TYPES = frozenset({"tool_call_response", "tool-result", "tool_result", "function_call_output"})
_CALL_WRAPPERS = ("toolUse", "function_call", "functionCall")
_RESPONSE_WRAPPERS = ("toolResult", "function_response", "functionResponse")
_WRAPPERS = (*_CALL_WRAPPERS, *_RESPONSE_WRAPPERS)
_ID_KEYS = ("call_id", "toolCallId", "toolUseId", "tool_use_id", "tool_call_id", "id")
_ARGUMENT_KEYS = ("arguments", "input", "args")
_RESULT_KEYS = ("response", "result", "output", "content")


def read_messages(recorded: Any, *, role: str = "", whole: bool = True) -> Messages:
    """From a list of messages or a single one, as JSON text or as a structured value."""
    value = decode(recorded)
    if type(value) is Missing:
        return value
    messages: list[Message] = []
    for item in value if type(value) is list else [value]:
        if type(item) is not dict:
            return OBJECT_TEXT
        if "parts" not in item and "role" not in item and "type" in item:
            item = {"parts": [item]}  # The Responses API lists calls and results beside the messages.
        _read_message(item, role, whole, messages)
    for message in messages:
        if message.text and is_redacted(message.text):
            return REDACTED
        if not (message.text or message.whole or message.calls or message.responses) and whole:
            return NOT_RECORDED
    return messages


def _read_message(item: dict[str, Any], role: str, whole: bool, messages: list[Message]) -> None:
    if type(named := item.get("role")) is str:
        role = _ROLES.get(named, named)
    message = Message(role, whole=whole)
    if finish_reason := item.get("finish_reason") or item.get("stop_reason"):
        message.finish_reason = str(finish_reason)
    messages.append(message)
    parts = item.get("parts") or item.get("content") or item.get("contents") or ()
    if role == "tool" and "parts" not in item and not _holds_responses(parts):
        message.responses = [_response(item)]
        return
    for part in parts if type(parts) is list else [parts]:
        if type(part) is dict:
            if message.responses and role == "assistant" and part.get("type") != "tool_call_response":
                messages.append(message := Message(role, whole=whole))  # A whole run may be packed in one message.
            _read_part(part, message)
        elif type(part) is str:
            message.text += part
    if type(calls := item.get("tool_calls")) is list:
        known = {call.id for call in message.calls}
        for listed in calls:
            if type(listed) is dict and (not (call := read_call(listed)).id or call.id not in known):
                message.calls.append(call)


def _holds_responses(parts: Any) -> bool:
    if type(parts) is not list or not parts or type(first := parts[0]) is not dict:
        return False
    kind = first.get("type")
    return (type(kind) is str and kind in _RESPONSE_TYPES) or any(key in first for key in _RESPONSE_WRAPPERS)


def _read_part(part: dict[str, Any], message: Message) -> None:
    if type(kind := part.get("type")) is not str:
        kind = None
        for key in _WRAPPERS:
            if type(inner := part.get(key)) is dict:
                part, kind = inner, "tool_call" if key in _CALL_WRAPPERS else "tool_result"
                break
    is_hosted = part.get("providerExecuted") or part.get("builtin")
    if kind in _CALL_TYPES and not is_hosted:
        message.calls.append(read_call(part))
    elif kind in _RESPONSE_TYPES and not is_hosted:
        message.responses.append(_response(part))
    elif kind in _TEXT_TYPES and type(text := part.get("content") or part.get("text") or part.get("refusal")) is str:
        if part.get("thought"):
            message.reasoned = True
        else:
            message.text = f"{message.text}\n{text}" if message.text else text
    elif len(part) == 1 and "text" in (kind, part.get("kind")):
        message.whole = False  # With content off, some instrumentations keep a text part's type and no more.
    elif kind is None or kind not in _TEXT_TYPES:
        read_other_part(part, kind, message)


def _first(part: dict[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if key in part:
            return part[key]
    return None


def read_call(part: dict[str, Any]) -> Call:
    function = inner if type(inner := part.get("function")) is dict else part
    name = function.get("name") or function.get("toolName") or ""
    return Call(str(_first(part, _ID_KEYS) or ""), str(name), _first(function, _ARGUMENT_KEYS))


def read_own_calls(listed: list[Any]) -> list[Call]:
    """Those that the application must run. One that the provider ran has no span."""
    return [read_call(call) for call in listed if type(call) is dict and not call.get("providerExecuted")]


def _response(part: dict[str, Any]) -> Call:
    result = _first(part, _RESULT_KEYS)
    failed = part.get("is_error") is True or part.get("isError") is True or part.get("status") == "error"
    if type(result) is dict and result.keys() == {"type", "value"}:  # The Vercel AI SDK's wrapper.
        failed, result = failed or str(result["type"]).startswith("error"), result["value"]
    name = part.get("name") or part.get("toolName") or ""
    return Call(str(_first(part, _ID_KEYS) or ""), str(name), unwrap_blocks(result), failed)


def unwrap_blocks(result: Any) -> Any:
    """A tool result without the single content block that providers and MCP put around it."""
    if type(result) is dict and type(result.get("content")) is list and result.keys() <= _MCP_RESULT_KEYS:
        if result.get("isError") is True or result.get("is_error") is True:
            return result
        structured, shown = result.get("structuredContent") or result.get("structured_content"), result["content"]
        # Structured content must be an object, so servers put any other result under one key, but not in the text.
        if type(structured) is dict and structured.keys() == {"result"} and unwrap_blocks(shown) != structured:
            return structured["result"]
        result = structured or shown
    if type(result) is list and len(result) == 1 and type(block := result[0]) is dict:
        if block.keys() == {"json"}:
            return block["json"]
        if type(block.get("text")) is str and (block.get("type") == "text" or len(block) == 1):
            return decode(block["text"])
    return result


_MCP_RESULT_KEYS = {"content", "structuredContent", "structured_content", "isError", "is_error", "_meta", "meta"}


def read_flattened(span: Span, prefix: str, skipped: frozenset[str] = frozenset()) -> Messages:
    """From attributes such as `prefix.0.tool_calls.1.id`. Name parts in `skipped` are only wrappers."""
    if span.dropped_attributes:
        return DROPPED
    return read_keys(span.attributes, flattened_keys(span.attributes, prefix), prefix, skipped)


def flattened_keys(attributes: Attributes, prefix: str) -> list[str]:
    keys = sorted(attributes.wire)
    return keys[bisect_left(keys, prefix) : bisect_left(keys, f"{prefix}\U0010ffff")]


def read_keys(attributes: Attributes, keys: list[str], prefix: str, skipped: frozenset[str]) -> Messages:
    """Returns the messages that some flattened attributes spell."""
    tree: dict[Any, Any] = {}
    for key in keys:
        node = tree
        branches, leaf = _key_path(key[len(prefix) : MAX_KEY_CHARS], skipped)
        for branch in branches:
            if type(child := node.get(branch)) is not dict:
                child = node[branch] = {}
            node = child
        node[leaf] = attributes.get(key)
    return read_messages(_with_lists(tree), whole=False) if tree else NOT_RECORDED


# Every model call spells its messages with the same few keys.
@lru_cache(maxsize=1024)
def _key_path(key: str, skipped: frozenset[str]) -> tuple[list[str], str]:
    *branches, leaf = [part for part in key.split(".", 12) if part not in skipped] or [""]
    return branches, leaf


def _with_lists(node: dict[str, Any]) -> Any:
    for key, value in node.items():
        if type(value) is dict:
            node[key] = _with_lists(value)
    if node and all(map(str.isdecimal, node)):
        return [node[key] for key in sorted(node, key=lambda digits: (len(digits), digits))]
    return node
