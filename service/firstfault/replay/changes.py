"""The changes that a replay can make to a step."""

import re
from copy import deepcopy
from typing import Any

import msgspec

from firstfault.conventions import RECORDED
from firstfault.errors import ConfigError
from firstfault.otlp.span import Attributes
from firstfault.run.step import Step
from firstfault.values.content import Missing, decode

_KEY = r'\.([^.\[\]=]+)|\[(\d{1,9})\]|\["([^"]*)"\]'
_ASSIGNMENT = re.compile(rf"(input|output|recorded)((?:{_KEY})*)=(?P<value>.*)", re.DOTALL)


class Change(msgspec.Struct, frozen=True):
    root: str
    """`input`, `output` or `recorded`, as in an expression."""
    keys: tuple[str | int, ...]
    value: Any

    @classmethod
    def parse(cls, assignment: str) -> "Change":
        """From `input.items[0].id=7`. The value is JSON or, failing that, text."""
        match = _ASSIGNMENT.fullmatch(assignment)
        if match is None or (match[1] == "recorded" and not match[2]):
            raise ConfigError("--set takes a path under input, output or recorded, and a value: input.order_id=ord_1")
        keys = tuple(int(index) if index else name or quoted for name, index, quoted in re.findall(_KEY, match[2]))
        try:
            return cls(match[1], keys, msgspec.json.decode(match["value"]))
        except (ValueError, RecursionError):
            return cls(match[1], keys, match["value"])

    def apply(self, step: Step) -> None:
        if self.root == "input":
            step.replace_input(self.applied_to(step.input))
        elif self.root == "output":
            step.replace_output(self.applied_to(step.output))
            step.error = step.stop = None  # A step that gave a result did not raise.
        else:
            key, attributes = f"{RECORDED}{self.keys[0]}", dict(step.span.attributes)
            attributes[key] = self.applied_to(decode(attributes.get(key)))
            step.span = msgspec.structs.replace(step.span, attributes=Attributes(attributes))

    def applied_to(self, old: Any) -> Any:
        keys: tuple[Any, ...] = self.keys[1:] if self.root == "recorded" else self.keys
        if not keys:
            return self.value
        if isinstance(old, Missing):
            raise ConfigError(f"a field of {self.root} cannot be set: {old.reason}; give the whole value")
        new = holder = deepcopy(old)
        for depth, key in enumerate(keys, 1):
            last = depth == len(keys)
            in_map = type(holder) is dict and type(key) is str and (last or key in holder)
            if not in_map and not (type(holder) is list and type(key) is int and key < len(holder)):
                raise ConfigError(f"the step's {self.root} has no place for {key!r}; `firstfault show --span` shows it")
            if last:
                holder[key] = self.value
            else:
                holder = holder[key]
        return new
