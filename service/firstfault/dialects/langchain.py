"""The envelopes that LangChain and LangGraph put around a tool's arguments and result, under any convention."""

from typing import Any

from firstfault.dialects.messages import read_messages, unwrap_blocks
from firstfault.run.messages import Messages
from firstfault.values.content import NOT_RECORDED, decode


def unwrap_arguments(value: Any) -> Any:
    if type(value) is dict and "input_str" in value and "kwargs" in value:
        return value["inputs"] if type(value.get("inputs")) is dict else decode(value["input_str"])
    return value


def unwrap_result(value: Any) -> Any:
    if type(value) is dict and value.keys() == {"output", "kwargs"}:
        value = decode(value["output"])
    if type(value) is dict and value.keys() >= {"graph", "update", "goto"}:
        # A tool that steers the graph, as in a handoff, returns a change of state whose last message is its result.
        value = _last_message(value["update"])
    if type(value) is dict:
        message = value.get("kwargs") if value.get("lc") == 1 else value.get("data", value)
        if type(message) is dict and "tool_call_id" in message and "content" in message:
            value = decode(message["content"])
            if message.get("status") == "error":
                return {"isError": True, "content": value if type(value) in (str, dict, list) else None}
    return unwrap_blocks(value)


def _last_message(state: Any) -> Any:
    messages = state.get("messages") if type(state) is dict else None
    return messages[-1] if type(messages) is list and messages and type(messages[-1]) is dict else NOT_RECORDED


def last_reply(state: Any) -> Messages | None:
    """Returns the message that ends a graph's state, if it is the assistant's. The graph may have written it itself."""
    message = _last_message(state)
    if type(message) is not dict:
        return None
    fields = message.get("kwargs") if message.get("lc") == 1 else message.get("data", message)
    if type(fields) is not dict or (fields.get("type") or fields.get("role")) not in ("ai", "assistant"):
        return None
    return read_messages(
        {"role": "assistant", "content": fields.get("content"), "tool_calls": fields.get("tool_calls")}
    )
