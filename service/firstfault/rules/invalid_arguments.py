"""A tool was called with arguments that its own recorded schema forbids.

The schema is the one on the tool's span, or among the definitions given to the model. If the framework refused the
call before it had a span, the finding is at the model call. If the call succeeded all the same, it only warns.
Needs recorded arguments and tool definitions.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from firstfault.config.settings import Settings
from firstfault.model.json_schema import JsonSchema
from firstfault.model.redaction import Redactor
from firstfault.model.result import INPUT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import TOOL
from firstfault.values.content import decode

CHECK = Check(id="invalid_arguments", category="invalid_arguments")

MAX_VALIDATORS = 512
_SHOW_VALUES = Redactor(show_values=True)


class _Compiled(msgspec.Struct):
    source: Any
    """Held so that its id, the cache's key, is not reused."""
    schema: JsonSchema | None = None
    redactor: Redactor = Redactor()


_compiled: dict[int, _Compiled] = {}


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    for step in (*run.all(TOOL), *run.lost_calls):
        if (step.spanless and not run.seems_refused(step)) or type(step.input) is not dict:
            continue
        compiled = _compile(run.argument_schema(step))
        if compiled.schema is None:
            continue
        redactor = _SHOW_VALUES if settings.show_values else compiled.redactor
        evidence = compiled.schema.violation("input", step.input, redactor)
        # A span may show the arguments after the framework has added its own; the model's request settles it.
        if type(evidence) is str and step.request and type(asked := decode(step.request.call.content)) is dict:
            evidence = compiled.schema.violation("input", asked, redactor)
        if type(evidence) is str:
            accepted = step.succeeded and not step.spanless
            # A value of the wrong type cannot be the subject that a retry has to keep.
            wrong = [] if accepted else [value for value in step.input.values() if type(decode(value)) is not str]
            yield Result(CHECK, step, INPUT, "fail", evidence, read_inputs=wrong, severity="warn" if accepted else None)


def _compile(source: Any) -> _Compiled:
    if (compiled := _compiled.get(id(source))) is None:
        if len(_compiled) >= MAX_VALIDATORS:
            _compiled.clear()
        compiled = _compiled[id(source)] = _Compiled(source)
        if type(source) is dict and source.get("type") == "object":
            try:
                compiled.schema = JsonSchema(_as_meant(source))
                compiled.redactor = Redactor(named=compiled.schema.named())
            except (ValueError, RecursionError):
                pass  # Some providers' schemas are their own dialect. That is no fault of the call.
    return compiled


def _as_meant(schema: Any) -> Any:
    """OpenAI's strict mode lists every field as required, and marks the optional ones by allowing null or a default."""
    if type(schema) is list:
        return [_as_meant(part) for part in schema]
    if type(schema) is not dict:
        return schema
    meant = {key: _as_meant(part) for key, part in schema.items()}
    if type(fields := meant.get("properties")) is dict and type(meant.get("required")) is list:
        meant["required"] = [name for name in meant["required"] if not _is_optional(fields.get(str(name)))]
    return meant


def _is_optional(field: Any) -> bool:
    if type(field) is not dict:
        return False
    choices = field["anyOf"] if type(field.get("anyOf")) is list else [field]
    return "default" in field or any(type(choice) is dict and "null" in str(choice.get("type")) for choice in choices)
