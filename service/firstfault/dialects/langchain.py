"""The envelopes that LangChain and LangGraph put around a tool's arguments and result, under any convention."""

from typing import Any

from firstfault.dialects.messages import unwrap_blocks
from firstfault.values.content import NOT_RECORDED, decode


def unwrap_arguments(value: Any) -> Any:
    if type(value) is dict and "input_str" in value and "kwargs" in value:
        return value["inputs"] if type(value.get("inputs")) is dict else decode(value["input_str"])
    return value


def unwrap_result(value: Any) -> Any:
    if type(value) is dict and value.keys() == {"output", "kwargs"}:
        value = decode(value["output"])
    if type(value) is dict and value.keys() >= {"graph", "update", "goto"}:
        value = _message_of_command(value["update"])
    if type(value) is dict:
        message = value.get("kwargs") if value.get("lc") == 1 else value.get("data", value)
        if type(message) is dict and "tool_call_id" in message and "content" in message:
            value = decode(message["content"])
            if message.get("status") == "error":
                return {"isError": True, "content": value if type(value) in (str, dict, list) else None}
    return unwrap_blocks(value)


def _message_of_command(update: Any) -> Any:
    """A tool that steers the graph, as in a handoff, returns a change of state whose last message is its result."""
    messages = update.get("messages") if type(update) is dict else None
    return messages[-1] if type(messages) is list and messages and type(messages[-1]) is dict else NOT_RECORDED
