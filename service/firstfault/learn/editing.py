"""Change some lines of a YAML file, and leave every other as its author wrote it."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml.nodes import MappingNode, ScalarNode

from firstfault.config.yamlfile import YamlFile
from firstfault.errors import ConfigError

_COMMENT = re.compile(r"(?<!\S)#.*")
_LINE_END = re.compile(r"\r\n?|\n")


class Text:
    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self._ending = first[0] if (first := _LINE_END.search(text)) else "\n"
        self.lines = _LINE_END.sub("\n", text).removesuffix("\n").split("\n") if text else []
        self._edits: list[tuple[int, int, list[str]]] = []
        self.documents = [one for one in YamlFile(path, text.encode()).documents() if one.data is not None]

    def replace(self, start: int, stop: int, lines: list[str]) -> None:
        """The numbers are those of the lines as they were read."""
        self._edits.append((start, stop, lines))

    def insert(self, before: int, lines: list[str]) -> None:
        self.replace(before, before, lines)

    def edited(self) -> str:
        lines: list[str] = []
        done = 0
        for start, stop, new in sorted(self._edits, key=lambda edit: edit[:2]):
            lines += [*self.lines[done:start], *new]
            done = max(done, stop)
        return "".join([line + self._ending for line in (*lines, *self.lines[done:])])

    def comment_above(self, line: int) -> int:
        """The first of the comment lines that stand directly above a line."""
        while line and self.lines[line - 1].lstrip().startswith("#"):
            line -= 1
        return line

    def comments(self, start: int, stop: int) -> list[str]:
        return [comment[0] for line in self.lines[start:stop] if (comment := _COMMENT.search(line))]

    def require_block(self, node: Any, what: str) -> None:
        if node.flow_style and node.value:
            problem = f"{what} is written inside brackets, where `learn` cannot add to it"
            raise ConfigError(
                f"{self.path}:{node.start_mark.line + 1}: {problem}; give each item a line, or name another --output"
            )


def keys_of(node: Any) -> dict[str, tuple[Any, Any]]:
    """The nodes of each key and its value."""
    return {key.value: (key, value) for key, value in node.value}


def end_of(node: Any) -> int:
    """The line after a node's last. A block's own mark lies past the comments that follow it."""
    if isinstance(node, ScalarNode) or node.flow_style:
        return int(node.end_mark.line + (node.end_mark.column > 0))
    parts: list[Any] = [part for pair in node.value for part in pair] if isinstance(node, MappingNode) else node.value
    # The mark of a key's missing value lies at whatever comes next.
    return max(end_of(part) for part in parts if part.start_mark.index != part.end_mark.index)
