"""Write checks as YAML that a person can review: short things on one line, and a comment above each."""

import io
import json
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import SingleQuotedScalarString

from firstfault.learn.candidate import Candidate
from firstfault.render.terminal import printable
from firstfault.values.english.tools import Effect

WIDTH = 120
SUPPORT = re.compile(r"held in ([\d,]+) of [\d,]+ runs?")
HEADER = """\
# Learned from healthy runs. Each check only warns until you give it `severity: block`, and an `owner`.
# Edit or delete what is wrong: `firstfault learn` keeps that when it learns onto this file again.
"""
_TOOLS_COMMENT = "# These roles are guesses. Correct them: a write that reports a failure blocks, and a read does not."


def support(held: int, runs: int) -> str:
    return f"held in {held:,} of {runs:,} {'run' if runs == 1 else 'runs'}"


def lines_of(value: Any, indent: int) -> list[str]:
    yaml = YAML(pure=True)
    yaml.width = 100_000  # A folded expression is hard to read, and to search for.
    yaml.indent(mapping=2, sequence=4, offset=2)
    text = io.StringIO()
    yaml.dump(_styled(value, WIDTH - indent, top=True), text)
    return [" " * indent + line for line in text.getvalue().splitlines()]


def tool_lines(effects: dict[str, Effect]) -> list[str]:
    if not effects:
        return []
    entries = [line for tool, effect in effects.items() for line in lines_of({tool: {"effect": effect}}, 2)]
    return ["", _TOOLS_COMMENT, "tools:", *entries]


def check_lines(check: Candidate, dash: int) -> list[str]:
    first = ("id", "at", "when", "for_each")
    entry = {key: check.entry[key] for key in first if key in check.entry} | check.entry
    entry |= ({"category": check.category} if check.category else {}) | {"severity": "warn"}
    return [" " * dash + comment(check), *item_lines(entry, dash)]


def comment(check: Candidate) -> str:
    return printable(f"# {check.about}: {support(0, 0)}.")


def item_lines(entry: dict[str, Any], dash: int) -> list[str]:
    first, *rest = lines_of(entry, dash + 2)
    return [f"{' ' * dash}- {first.lstrip()}", *rest]


def _styled(value: Any, room: int, taken: int = 0, *, top: bool = False) -> Any:
    if type(value) is dict:
        styled: Any = CommentedMap({key: _styled(held, room - 2, len(key) + 2) for key, held in value.items()})
    elif type(value) is list:
        styled = CommentedSeq([_styled(item, room - 4) for item in value])
    else:
        # Inside brackets, readers of YAML 1.1 stop at a question mark.
        return SingleQuotedScalarString(value) if type(value) is str and "?" in value and value.isprintable() else value
    is_words = type(value) is list and all(type(item) is str and item.isidentifier() for item in value)
    if not top and (is_words or len(json.dumps(value).replace('"', "")) <= room - taken):
        styled.fa.set_flow_style()
    return styled
