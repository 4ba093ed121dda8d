"""The envelopes that LangChain and LangGraph put around a tool's arguments and result, under any convention."""

from typing import Any

from firstfault.dialects.messages import unwrap_blocks
from firstfault.run.content import decode


def unwrap_arguments(value: Any) -> Any:
    if type(value) is dict and "input_str" in value and "kwargs" in value:
        return value["inputs"] if type(value.get("inputs")) is dict else decode(value["input_str"])
    return value


def unwrap_result(value: Any) -> Any:
    if type(value) is dict and value.keys() == {"output", "kwargs"}:
        value = decode(value["output"])
    if type(value) is dict:
        message = value.get("kwargs") if value.get("lc") == 1 else value.get("data", value)
        if type(message) is dict and "tool_call_id" in message and "content" in message:
            value = decode(message["content"])
            if message.get("status") == "error":
                return {"isError": True, "content": value if type(value) in (str, dict, list) else None}
    return unwrap_blocks(value)
