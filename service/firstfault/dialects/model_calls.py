"""What a model call used, how it finished and which tools it was offered. The dialects differ only in their keys."""

from functools import lru_cache
from itertools import count, takewhile
from typing import Any

from firstfault.dialects.dialect import Dialect
from firstfault.dialects.events import finish_reasons
from firstfault.run.step import TOOL, Step, Usage
from firstfault.values.content import Missing, decode

_INPUT_TOKENS = (
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.prompt_tokens",
    "llm.token_count.prompt",
    "ai.usage.inputTokens",
    "ai.usage.promptTokens",
    "agenticlens.input_tokens",
    "input_tokens",
)
_OUTPUT_TOKENS = (
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.completion_tokens",
    "llm.token_count.completion",
    "ai.usage.outputTokens",
    "ai.usage.completionTokens",
    "agenticlens.output_tokens",
    "output_tokens",
)
_CACHED_TOKENS = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
    "ai.usage.cachedInputTokens",
)
_COST = ("gen_ai.usage.cost", "llm.cost.total", "operation.cost")
_FINISH = (
    "gen_ai.response.finish_reasons",
    "gen_ai.response.finish_reason",
    "llm.finish_reason",
    "ai.response.finishReason",
    "gen_ai.completion.0.finish_reason",
    "llm.output_messages.0.message.finish_reason",
)
_DEFINITIONS = ("gen_ai.tool.definitions", "ai.prompt.tools")
_LISTED = "llm.tools.{}.tool.json_schema"
_FIRST_LISTED = _LISTED.format(0)
_OWN_SCHEMA = ("gen_ai.tool.json_schema", "tool.parameters")
_SCHEMA_FIELDS = ("parameters", "inputSchema", "input_schema")
_MAY_HOLD_HINTS = ("Hint", "hint", "annotations", "metadata")
_OWN_TOOL_TYPES = (None, "function", "custom")
_MAX_CACHED_CHARS = 200_000
_MAX_AMOUNT = 1e15


def _first(step: Step, keys: tuple[str, ...]) -> Any:
    attributes = step.span.attributes
    for key in keys:
        if key in attributes.wire:
            return attributes.get(key)
    return None


def _amount(step: Step, keys: tuple[str, ...]) -> Any:
    value = decode(_first(step, keys))
    return value if type(value) in (int, float) and 0 <= value < _MAX_AMOUNT else None


class ModelCalls(Dialect):
    def usage(self, step: Step) -> Usage | None:
        given, produced, cost = (_amount(step, keys) for keys in (_INPUT_TOKENS, _OUTPUT_TOKENS, _COST))
        if given is None and produced is None and cost is None:
            return None
        return Usage(int(given or 0), int(produced or 0), int(_amount(step, _CACHED_TOKENS) or 0), cost)

    def finish_reason(self, step: Step) -> str:
        reasons = str(_first(step, _FINISH) or finish_reasons(step.span))
        if not isinstance(reply := step.reply, Missing) and reply and reply[-1].finish_reason:
            reasons = f"{reasons} {reply[-1].finish_reason}".lstrip()
        return reasons.lower()

    def read_only_hint(self, step: Step, tool: str) -> bool | None:
        attributes = step.span.attributes
        if step.kind is not TOOL or step.spanless:
            listed = _listed_tools(step)
            return (
                _hint(_definitions(listed).get(tool))
                if listed and (type(listed) is not str or "Hint" in listed or "_hint" in listed)
                else None
            )
        keys = [key for key in attributes.wire if key.endswith(_MAY_HOLD_HINTS)]
        return _hint({key.rpartition(".")[2]: decode(attributes.get(key)) for key in keys})

    def offered_tools(self, step: Step) -> dict[str, Any] | None:
        return _cached_schemas(listed) if _is_cached(listed := _listed_tools(step)) else _schemas(listed)

    def hosts_tools(self, step: Step) -> bool:
        return any(tool.get("type") not in _OWN_TOOL_TYPES for tool in _definitions(_listed_tools(step)).values())

    def argument_schema(self, step: Step) -> Any:
        recorded = _first(step, _OWN_SCHEMA)
        return _cached_decode(recorded) if _is_cached(recorded) else None


def _listed_tools(step: Step) -> Any:
    attributes = step.span.attributes
    recorded = _first(step, _DEFINITIONS)
    if recorded is None:
        if step.span.dropped_attributes or _FIRST_LISTED not in attributes.wire:
            return None
        recorded = list(takewhile(bool, (attributes.get(_LISTED.format(n)) for n in count())))
    return f"[{','.join(recorded)}]" if type(recorded) is list and set(map(type, recorded)) <= {str} else recorded


def _definitions(listed: Any) -> dict[str, dict[str, Any]]:
    tools = _cached_decode(listed) if _is_cached(listed) else decode(listed)
    if type(tools) is not list or any(type(tool) is not dict for tool in tools):
        return {}
    functions = [tool | tool["function"] if type(tool.get("function")) is dict else tool for tool in tools]
    return {str(function.get("name")): function for function in functions}


def _schemas(listed: Any) -> dict[str, Any] | None:
    tools = _definitions(listed).items()
    return {name: next((tool[key] for key in _SCHEMA_FIELDS if key in tool), None) for name, tool in tools} or None


def _hint(holder: Any) -> bool | None:
    """Returns MCP's `readOnlyHint`, from a definition or a span's attributes, or from the annotations in those."""
    if type(holder) is not dict:
        return None
    for key in ("readOnlyHint", "read_only_hint"):
        if type(holder.get(key)) is bool:
            return bool(holder[key])
    if holder.get("destructiveHint") is True or holder.get("destructive_hint") is True:
        return False
    hints = [_hint(holder.get(key)) for key in ("annotations", "metadata")]
    return next((hint for hint in hints if hint is not None), None)


def _is_cached(recorded: Any) -> bool:
    return type(recorded) is str and len(recorded) <= _MAX_CACHED_CHARS


# An application sends the same definitions with every call. The same objects also let validators be reused.
_cached_schemas = lru_cache(maxsize=64)(_schemas)
_cached_decode = lru_cache(maxsize=512)(decode)
