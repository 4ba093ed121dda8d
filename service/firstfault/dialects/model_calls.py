"""What a model call used, how it finished and which tools it was offered. The dialects differ only in their keys."""

from functools import lru_cache
from itertools import count, takewhile
from typing import Any

from firstfault.dialects.dialect import Dialect
from firstfault.run.step import Step, Usage
from firstfault.values.content import decode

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
    "llm.finish_reason",
    "ai.response.finishReason",
    "gen_ai.completion.0.finish_reason",
)
_DEFINITIONS = ("gen_ai.tool.definitions", "ai.prompt.tools")
_LISTED = "llm.tools.{}.tool.json_schema"
_FIRST_LISTED = _LISTED.format(0)
_OWN_SCHEMA = ("gen_ai.tool.json_schema", "tool.parameters")
_SCHEMA_FIELDS = ("parameters", "inputSchema", "input_schema")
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
        return str(_first(step, _FINISH) or "").lower()

    def offered_tools(self, step: Step) -> dict[str, Any] | None:
        attributes = step.span.attributes
        recorded = _first(step, _DEFINITIONS)
        if recorded is None:
            if step.span.dropped_attributes or _FIRST_LISTED not in attributes.wire:
                return None
            recorded = list(takewhile(bool, (attributes.get(_LISTED.format(n)) for n in count())))
        if type(recorded) is list and set(map(type, recorded)) <= {str}:
            recorded = f"[{','.join(recorded)}]"
        cached = type(recorded) is str and len(recorded) <= _MAX_CACHED_CHARS
        return _cached_definitions(recorded) if cached else _definitions(recorded)

    def argument_schema(self, step: Step) -> Any:
        recorded = _first(step, _OWN_SCHEMA)
        return _cached_decode(recorded) if type(recorded) is str and len(recorded) <= _MAX_CACHED_CHARS else None


def _definitions(recorded: Any) -> dict[str, Any] | None:
    tools = decode(recorded)
    if type(tools) is not list or not tools or any(type(tool) is not dict for tool in tools):
        return None
    functions = [tool["function"] if type(tool.get("function")) is dict else tool for tool in tools]
    return {str(f.get("name")): next((f[key] for key in _SCHEMA_FIELDS if key in f), None) for f in functions}


# An application sends the same definitions with every call. The same objects also let validators be reused.
_cached_definitions = lru_cache(maxsize=64)(_definitions)
_cached_decode = lru_cache(maxsize=512)(decode)
