"""`schema`: a step's input or output must fit a JSON Schema."""

from typing import Any

from firstfault.contracts.forms.form import Form, Judgement, damage
from firstfault.contracts.paths import Path
from firstfault.contracts.scope import Absence, Scope
from firstfault.errors import nearest
from firstfault.model.json_schema import JsonSchema
from firstfault.model.redaction import Redactor
from firstfault.run.step import TOOL
from firstfault.values.content import UNNAMED, Missing
from firstfault.values.paths import spell

_KEYWORDS = frozenset(
    """
    additionalItems additionalProperties allOf anyOf const contains contentEncoding contentMediaType contentSchema
    default definitions dependencies dependentRequired dependentSchemas deprecated description else enum examples
    exclusiveMaximum exclusiveMinimum format if items maxContains maximum maxItems maxLength maxProperties
    minContains minimum minItems minLength minProperties multipleOf not oneOf pattern patternProperties prefixItems
    properties propertyNames readOnly required then title type unevaluatedItems unevaluatedProperties uniqueItems
    writeOnly
    """.split()
)
_OF_TEXT = {"const", "enum", "format", "maxLength", "minLength", "pattern"}
_OF_DATA = {"items", "maxItems", "minItems", "properties", "required"}


class Schema(Form):
    def __init__(self, side: str, schema: dict[str, Any]) -> None:
        """`side` is `input` or `output`. Raises ValueError for a schema that is not valid."""
        kinds = schema.get("type")
        kinds = kinds if isinstance(kinds, list) else [kinds]
        asks_for_data = "object" in kinds or "array" in kinds or _OF_DATA & schema.keys()
        self._path = Path(side, as_text=not asks_for_data and bool("string" in kinds or _OF_TEXT & schema.keys()))
        fields = schema.get("properties")
        self._fields = list(map(str, fields)) if isinstance(fields, dict) else []
        self.reads_output = side == "output"
        _reject_misspellings(schema)
        # `required` and `properties` pass anything that is not an object, which is never what was meant.
        implied = {"type": "object"} if "required" in schema or "properties" in schema else {}
        try:
            self._schema = JsonSchema(implied | schema, formats=True)
        except ValueError as error:
            raise ValueError(f"{error}; see json-schema.org for each keyword's values") from error
        self.literals = list(self._schema.named())
        self._named = [*self._fields, *schema.get("required", ())]

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        value = self._value(scope)
        if isinstance(value, Missing):
            return value
        if type(value) is dict:
            absent = [name for name in self._fields if name not in value]
            scope.absences += [Absence(spell(self._path.root, [name]), value, (name,)) for name in absent]
        violation = self._schema.violation(self._path.root, value, redactor)
        if violation and not self.reads_output and scope.step.kind is TOOL and type(value) is not dict:
            return UNNAMED
        if isinstance(violation, str):
            scope.mismatch = self._schema.mismatch(self._path.root, value)
        return (violation and type(value) is str and damage(scope, [self._path])) or violation

    def _value(self, scope: Scope) -> Any:
        """A schema that names a field which only a result's wrapper has is about the wrapper."""
        value = scope.resolve(self._path)
        if self.reads_output and not isinstance(value, Missing):
            outputs = (scope.step.output_with((name,)) for name in self._named)
            return next((output for output in outputs if output is not scope.step.output), value)
        return value


def _reject_misspellings(schema: dict[str, Any]) -> None:
    """JSON Schema ignores unknown keywords, so a slip would make a check that cannot fail."""
    stack: list[Any] = [schema]
    while stack:
        if not isinstance(part := stack.pop(), dict):
            continue
        for key, value in part.items():
            if key in ("properties", "patternProperties", "$defs", "definitions") and isinstance(value, dict):
                stack += value.values()
            elif key in ("items", "not", "if", "then", "else", "contains", "additionalProperties"):
                stack.append(value)
            elif key in ("allOf", "anyOf", "oneOf", "prefixItems") and isinstance(value, list):
                stack += value
            elif key not in _KEYWORDS and not str(key).startswith(("$", "x-")):
                meant = nearest(str(key), _KEYWORDS)
                advice = f"did you mean '{meant}'?" if meant else "a field's rules go under 'properties'"
                raise ValueError(f"'{key}' is no JSON Schema keyword; {advice}")
