"""Validate content against a JSON Schema, and say what is wrong without quoting it."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any, NoReturn

import jsonschema_rs

from firstfault.model.redaction import Redactor, literal
from firstfault.values.content import REDACTED, TOO_DEEP, Missing, holds_redaction
from firstfault.values.paths import spell

_MAX_ERRORS = 100


def _refuse_to_fetch(uri: str) -> NoReturn:
    raise ValueError("references to other files or URLs are not followed")


class JsonSchema:
    def __init__(self, schema: dict[str, Any], *, formats: bool = False) -> None:
        """`formats` makes the `format` keyword a rule, not a hint. Raises ValueError for an invalid schema."""
        self._schema = schema
        try:
            self._validator = jsonschema_rs.validator_for(
                schema, validate_formats=formats, ignore_unknown_formats=not formats, retriever=_refuse_to_fetch
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise ValueError(str(error).splitlines()[0]) from error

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

    def violation(self, root: str, value: Any, redactor: Redactor) -> str | Missing | None:
        """The evidence, if the value at `root` does not fit."""
        try:
            if self._validator.is_valid(value):
                return None
            error = self._first_error(value)
        except ValueError:
            return TOO_DEEP
        return self._evidence(root, error, redactor) if error else REDACTED

    def mismatch(self, root: str, value: Any) -> str:
        """Returns the kind of a violation. It names the place in the schema, which is the same for every list item."""
        if (error := self._first_error(value)) is None:
            return ""
        keys = [name for keyword, name in pairwise(error.schema_path) if keyword == "properties"]
        if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Required):
            return f"{spell(root, [*keys, error.kind.property])} is absent"
        return f"{spell(root, keys)} breaks the schema's {error.schema_path[-1] if error.schema_path else 'rule'}"

    def _first_error(self, value: Any) -> jsonschema_rs.ValidationError | None:
        errors = list(islice(self._validator.iter_errors(value), _MAX_ERRORS))
        # A marker in one field excuses that field alone.
        errors = [error for error in errors if type(error.instance) is not str or not holds_redaction(error.instance)]
        return min(errors, key=lambda error: (len(error.instance_path), str(error.schema_path)), default=None)

    def _evidence(self, root: str, error: jsonschema_rs.ValidationError, redactor: Redactor) -> str:
        """The validator's own message quotes the value, so it is not used."""
        keys = [redactor.key(key) if isinstance(key, str) else key for key in error.instance_path]
        if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Required):
            return f"{spell(root, [*keys, error.kind.property])} is missing"
        rule: Any = self._schema
        for part in error.schema_path:
            rule = rule[int(part)] if isinstance(rule, list) else isinstance(rule, dict) and rule.get(str(part))
        keyword = error.schema_path[-1] if error.schema_path else "schema"
        shown = redactor.show(error.instance, revealed=redactor.reveals(error.instance_path))
        return f"{spell(root, keys)} is {shown}, expected {keyword}: {literal(rule)}"
