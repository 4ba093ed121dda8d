"""Read a YAML file into a typed struct, with every mistake reported by file, line and a suggestion."""

import re
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, get_origin

import msgspec
from msgspec import inspect
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode
from ruamel.yaml.tokens import TagToken

from firstfault.errors import ConfigError, suggestion

T = TypeVar("T", bound=msgspec.Struct)
Location = Sequence[str | int]
"""Keys and list positions, from the top of the file down."""

_YAML_WORDS = {"`object`": "a mapping", "`array`": "a list", "`str`": "text", "`null`": "nothing", " | null`": "`"}


class _Constructor(SafeConstructor):
    """Leaves dates as text: `version: 2027-01-02` is a label, and a schema's `const` must stay JSON."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    return yaml


class YamlFile:
    def __init__(self, path: Path, content: bytes | None = None, *, name: str = "") -> None:
        """`content` stands in for what the file holds, and `name` for the last part of its path."""
        self.path = path
        self.name = name or path.stem
        self._number = 0
        try:
            self._bytes = path.read_bytes() if content is None else content
            self._all: list[Any] = list(_yaml().load_all(self._bytes))
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}") from error
        except MarkedYAMLError as error:
            raise ConfigError(self._syntax_message(error)) from error
        except (YAMLError, RecursionError, ValueError, TypeError) as error:
            raise ConfigError(f"{path}: not YAML in UTF-8: {str(error).splitlines()[0]}") from error
        # YAML takes a lone "!" for a tag and drops it, which would turn a negated expression around.
        for token in _yaml().scan(self._bytes) if re.search(rb"!\0?\s", self._bytes) else ():
            if isinstance(token, TagToken) and token.value == (None, "!"):
                raise ConfigError(f"{path}:{token.start_mark.line + 1}: YAML drops this '!'; put the value in quotes")

    @classmethod
    def holding(cls, data: Any) -> "YamlFile":
        """For what was never written down."""
        file = cls(Path("generated"), b"")
        file._all = [data]
        return file

    @property
    def data(self) -> Any:
        if len(self._all) > 1:
            raise ConfigError(f"{self.path}: it holds several YAML documents; remove the '---' between them")
        return self._all[0] if self._all else None

    def documents(self) -> list["YamlFile"]:
        """The parts between `---` lines that are not empty, each as a file of its own."""
        parts = []
        for number, data in enumerate(self._all):
            if data is not None:
                parts.append(part := copy(self))
                part._number, part._all = number, [data]
        return parts or [self]

    def tree(self) -> Any:
        """The document's nodes, which know their lines."""
        return next(islice(_yaml().compose_all(self._bytes), self._number, None), None)

    def convert(self, shape: type[T]) -> T:
        """The file as `shape`, whose structs should forbid unknown fields. An empty file is an empty mapping."""
        data = {} if self.data is None else self.data
        # A key whose last item was deleted holds an empty list.
        lists = {field.encode_name for field in msgspec.structs.fields(shape) if get_origin(field.type) is list}
        if type(data) is dict:
            data = {key: [] if value is None and key in lists else value for key, value in data.items()}
        try:
            return msgspec.convert(data, shape)
        except msgspec.ValidationError as error:
            raise self._explain(str(error), data, shape) from error

    def error(self, location: Location, message: str) -> ConfigError:
        return ConfigError(f"{self.path}:{self._line(location)}: {message}")

    def _line(self, location: Location) -> int:
        node = self.tree()
        line = node.start_mark.line if node else 0
        for part in location:
            if isinstance(node, SequenceNode) and isinstance(part, int):
                node = node.value[part]
                line = node.start_mark.line
            elif isinstance(node, MappingNode) and (pairs := [pair for pair in node.value if pair[0].value == part]):
                key, node = pairs[0]
                line = key.start_mark.line
            else:
                break
        return int(line) + 1

    def _syntax_message(self, error: MarkedYAMLError) -> str:
        mark = error.problem_mark or error.context_mark
        # A duplicate key's message goes on to quote both values, which may be secrets.
        problem = str(error.problem).split(" with value ")[0]
        if "'\\t'" in problem:
            advice = "indent with spaces, not tabs"
        elif "\u00a0".encode() in self._bytes:
            advice = "the file has no-break spaces, as pasted text often does; replace them with plain ones"
        elif "duplicate key" in problem:
            advice = "remove one of the two"
        elif "flow" in str(error.context):
            advice = "close each { and [, and inside them quote a value that holds a comma or a bracket"
        else:
            advice = "check the indentation, and quote a value that holds ': ' or starts with one of ! \" ' [ { * &"
        return f"{self.path}:{mark.line + 1}: {problem}; {advice}"

    def _explain(self, message: str, data: Any, shape: type) -> ConfigError:
        problem, _, where = message.partition(" - at `")
        location = _location(where, data, partial(_fails_with, message, data, shape))
        expected = _types_at(inspect.type_info(shape), location)
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
            keys = [field.encode_name for kind in expected for field in getattr(kind, "fields", ())]
            return self.error([*location, unknown[1]], f"unknown key '{unknown[1]}'; {suggestion(unknown[1], keys)}")
        if missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
            return self.error(location, f"the key '{missing[1]}' is missing; add it")
        name = next((f"'{part}'" for part in reversed(location) if isinstance(part, str)), "the file")
        if invalid := re.fullmatch(r"Invalid (?:enum )?value '?(.*?)'?", problem, re.DOTALL):
            values = [str(value) for kind in expected for value in getattr(kind, "values", ())]
            return self.error(location, f"{name} cannot be '{invalid[1]}'; {suggestion(invalid[1], values)}")
        for term, word in reversed(_YAML_WORDS.items()):
            problem = problem.replace(term, word)
        return self.error(location, f"{name}: {problem[0].lower()}{problem[1:]}")


_PATH_PART = re.compile(r"\.(\w+)|\[(\d+|\.\.\.)\]")


def _location(path: str, data: Any, still_fails: Callable[[], bool]) -> list[str | int]:
    """msgspec leaves the keys of a mapping out of its paths. The one at fault is the one that fails on its own."""
    location: list[str | int] = []
    for name, index in _PATH_PART.findall(path):
        part = name or (int(index) if index.isdigit() else _key_at_fault(data, still_fails))
        location.append(part)
        data = data[part]
    return location


def _key_at_fault(mapping: dict[str, Any], still_fails: Callable[[], bool]) -> str:
    entries = dict(mapping)
    for key, value in entries.items():
        mapping.clear()
        mapping[key] = value
        if still_fails():
            break
    mapping.clear()
    mapping.update(entries)
    return key


def _fails_with(message: str, data: Any, shape: type) -> bool:
    try:
        msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        return str(error) == message
    return False


def _alternatives(kind: inspect.Type) -> Sequence[inspect.Type]:
    return kind.types if isinstance(kind, inspect.UnionType) else [kind]


def _types_at(root: inspect.Type, location: Location) -> Sequence[inspect.Type]:
    kinds = _alternatives(root)
    for part in location:
        if isinstance(part, int):
            inner = [kind.item_type for kind in kinds if isinstance(kind, inspect.CollectionType)]
        else:
            inner = [field.type for kind in kinds for field in getattr(kind, "fields", ()) if field.encode_name == part]
            inner += [kind.value_type for kind in kinds if isinstance(kind, inspect.DictType)]
        kinds = [alternative for kind in inner for alternative in _alternatives(kind)]
    return kinds
