"""`schema`: a step's input or output must fit a JSON Schema."""

from typing import Any

from firstfault.contracts.forms.form import Form, Judgement, damage
from firstfault.contracts.paths import Path
from firstfault.contracts.scope import Scope
from firstfault.errors import nearest
from firstfault.model.json_schema import JsonSchema
from firstfault.model.redaction import Redactor
from firstfault.run.step import TOOL
from firstfault.values.content import UNNAMED, Missing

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


class Schema(Form):
    def __init__(self, side: str, schema: dict[str, Any]) -> None:
        """`side` is `input` or `output`. Raises ValueError for a schema that is not valid."""
        self._path = Path(side)
        self.reads_output = side == "output"
        _reject_misspellings(schema)
        # `required` and `properties` pass anything that is not an object, which is never what was meant.
        implied = {"type": "object"} if "required" in schema or "properties" in schema else {}
        try:
            self._schema = JsonSchema(implied | schema, formats=True)
        except ValueError as error:
            raise ValueError(f"{error}; see json-schema.org for each keyword's values") from error
        self.literals = list(self._schema.named())

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        value = scope.resolve(self._path)
        if isinstance(value, Missing):
            return value
        violation = self._schema.violation(self._path.root, value, redactor)
        if violation and not self.reads_output and scope.step.kind is TOOL and type(value) is not dict:
            return UNNAMED
        return (violation and type(value) is str and damage(scope, [self._path])) or violation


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
