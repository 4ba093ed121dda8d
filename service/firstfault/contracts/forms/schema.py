"""`schema`: a step's input or output must fit a JSON Schema."""

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import jsonschema_rs

from firstfault.contracts.expression import Expression
from firstfault.contracts.forms.form import Judgement, damage
from firstfault.contracts.paths import Path
from firstfault.contracts.scope import Scope
from firstfault.contracts.selector import Selector
from firstfault.errors import nearest
from firstfault.report.redaction import Redactor, literal
from firstfault.run.content import REDACTED, TOO_DEEP, UNNAMED, Missing, holds_redaction
from firstfault.run.step import TOOL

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
_MAX_ERRORS = 100


def _refuse_to_fetch(uri: str) -> NoReturn:
    raise ValueError("references to other files or URLs are not followed")


class Schema:
    category = "validation_failure"
    expressions: Sequence[Expression] = ()
    selectors: Sequence[Selector] = ()

    def __init__(self, side: str, schema: dict[str, Any]) -> None:
        """`side` is `input` or `output`. Raises ValueError for a schema that is not valid."""
        self._path = Path(side)
        self._schema = schema
        self.reads_output = side == "output"
        _reject_misspellings(schema)
        try:
            # `required` and `properties` pass anything that is not an object, which is never what was meant.
            implied = {"type": "object"} if "required" in schema or "properties" in schema else {}
            self._schema = implied | schema
            self._validator = jsonschema_rs.validator_for(self._schema, retriever=_refuse_to_fetch)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise ValueError(f"{str(error).splitlines()[0]}; see json-schema.org for each keyword's values") from error

    def named(self) -> Iterator[Any]:
        """The keys and literals that the schema spells out."""
        stack: list[Any] = [self._schema]
        while stack:
            value = stack.pop()
            if isinstance(value, dict):
                stack += [*value, *value.values()]
            elif isinstance(value, list):
                stack += value
            else:
                yield value

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        value = scope.resolve(self._path)
        if isinstance(value, Missing):
            return value
        try:
            if self._validator.is_valid(value):
                return None
            errors = [error for error, _ in zip(self._validator.iter_errors(value), range(_MAX_ERRORS), strict=False)]
        except ValueError:
            return TOO_DEEP
        if not self.reads_output and scope.step.kind is TOOL and type(value) is not dict:
            return UNNAMED
        # A marker in one field excuses that field alone. A wrong type or a missing key is seen through it.
        errors = [e for e in errors if type(e.instance) is not str or not holds_redaction(e.instance)]
        if not errors:
            return REDACTED
        if type(value) is str and (harm := damage(scope, [self._path])):
            return harm
        return self._evidence(
            min(errors, key=lambda error: (len(error.instance_path), str(error.schema_path))), redactor
        )

    def _evidence(self, error: jsonschema_rs.ValidationError, redactor: Redactor) -> str:
        """The validator's own message quotes the value, so it is not used."""
        keys = tuple([redactor.key(key) if isinstance(key, str) else key for key in error.instance_path])
        if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Required):
            return f"{Path(self._path.root, (*keys, error.kind.property))} is missing"
        rule: Any = self._schema
        for part in error.schema_path:
            rule = (
                rule[part]
                if isinstance(rule, list) and isinstance(part, int)
                else isinstance(rule, dict) and rule.get(part)
            )
        keyword = error.schema_path[-1] if error.schema_path else "schema"
        shown = redactor.show(error.instance, revealed=redactor.reveals(error.instance_path))
        return f"{Path(self._path.root, keys)} is {shown}, expected {keyword}: {literal(rule)}"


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
