"""Read a tool's text as data, if it is YAML, CSV or a Markdown table.

Almost any text is valid YAML, and any two lines with a comma are CSV. So each must also look as a program writes it.
"""

import csv
import io
import re
from typing import Any

from firstfault.values.content import MAX_COMPARED_DEPTH
from firstfault.values.numbers import number

MAX_CAPTION_LINES = 3
"""A table may have a title and a count around it. With more text, it is a document that holds a table."""
_NAME = r"[^\W\d][\w./%#()-]{0,40}(?: [\w./%#()-]{1,40}){0,3}"
_OPENS_YAML = re.compile(rf"""(?:---\n)?(?:- |(?:[\w.@/-]{{1,64}}|{_NAME}|'[^'\n]{{1,64}}'|"[^"\n]{{1,64}}"):\s)""")
_ONE_LINE_OF_YAML = re.compile(r"- |[a-z_]\w*: ")
_GLUED_COMMENT = re.compile(r" #\S")
_COLUMN = re.compile(_NAME)
_RULE = re.compile(r"\|?(?: *:?-+:? *[|+])+(?: *:?-+:? *)?")
_BORDER = re.compile(r"(?:\+-+)+\+")
_CELL_BREAK = re.compile(r"(?<!\\)\|")
_ROW_COUNT = re.compile(r"[(\[]\d+ rows?\b.*")
_HEADERS = ("columns", "fields", "headers", "schema", "column_names")
_WORDS = {"true": True, "false": False, "null": None, "none": None, "~": None, "": None}


def structure_of(text: str) -> list[Any] | dict[str, Any] | None:
    """Returns None for any other text. A table is a list of rows, each a map from the header's names to texts."""
    text = text.strip()
    if "\n" not in text:
        return _yaml(text) if _ONE_LINE_OF_YAML.match(text) else None
    if _OPENS_YAML.match(text) and (data := _yaml(text)) is not None:
        return data
    rows = _markdown_table(text) if "|" in text else None
    return _csv(text) if rows is None else rows


def _yaml(text: str) -> list[Any] | dict[str, Any] | None:
    """Builds the value from the parser's events. So no tag runs code, no alias multiplies, and `NO` stays Norway."""
    import yaml  # Most applications never return it.

    root: list[Any] = []
    unclosed = [root]
    try:
        for event in yaml.parse(text, yaml.CBaseLoader):
            if type(event) is yaml.ScalarEvent:
                # In "order #12" YAML sees a comment, and would drop the number.
                if not event.style and event.end_mark and _GLUED_COMMENT.match(text, event.end_mark.index):
                    return None
                unclosed[-1].append(event)
            elif type(event) is yaml.AliasEvent or len(unclosed) > MAX_COMPARED_DEPTH:
                return None
            elif isinstance(event, yaml.CollectionStartEvent):
                unclosed.append([])
            elif isinstance(event, yaml.CollectionEndEvent):
                parts = unclosed.pop()
                unclosed[-1].append(_map(parts) if type(event) is yaml.MappingEndEvent else list(map(_value, parts)))
    except (yaml.YAMLError, ValueError):
        return None
    return root[0] if len(root) == 1 and type(root[0]) in (dict, list) else None


def _map(parts: list[Any]) -> dict[str, Any]:
    """Raises ValueError if a key repeats, as the speakers of a transcript do, or is no text."""
    keys = [key.value for key in parts[::2] if type(key) not in (dict, list)]
    if 2 * len(set(keys)) < len(parts):
        raise ValueError
    return dict(zip(keys, map(_value, parts[1::2]), strict=True))


def _value(part: Any) -> Any:
    if type(part) in (dict, list):
        return part
    if part.style or part.value.startswith("+"):  # It is in quotes, or is a phone number.
        return part.value
    amount = number(part.value)
    return _WORDS.get(part.value.lower(), part.value) if amount is None else amount


def _markdown_table(text: str) -> list[Any] | None:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if _BORDER.fullmatch(lines[0]):  # MySQL's client draws a box.
        lines = [
            line.replace("+", "|") if at == 2 else line
            for at, line in enumerate(lines)
            if at == 2 or not _BORDER.fullmatch(line)
        ]
    rule = next((at for at, line in enumerate(lines[: MAX_CAPTION_LINES + 2]) if at and _RULE.fullmatch(line)), None)
    if rule is None:
        return None
    end = next((at for at in range(rule + 1, len(lines)) if "|" not in lines[at]), len(lines))
    if rule - 1 + len(lines) - end > MAX_CAPTION_LINES:
        return None
    return _rows([_cells(line) for line in (lines[rule - 1], *lines[rule + 1 : end])])


def _cells(line: str) -> list[str]:
    return [cell.strip().replace("\\|", "|") for cell in _CELL_BREAK.split(line.removeprefix("|").removesuffix("|"))]


def _csv(text: str) -> list[Any] | None:
    rows, _, last = text.rpartition("\n")
    text = f"{rows}\n" if _ROW_COUNT.fullmatch(last) else text
    header = text[: text.index("\n")].rstrip("\r")
    for delimiter in ",;\t":
        # A sentence has a space after its comma, which no name starts with.
        if delimiter in header and all(_COLUMN.fullmatch(name.strip('"')) for name in header.split(delimiter)):
            try:
                return _rows([row for row in csv.reader(io.StringIO(text), delimiter=delimiter, strict=True) if row])
            except csv.Error:
                return None
    return None


def _rows(table: list[list[str]]) -> list[Any] | None:
    header, *rows = table
    if len(set(header)) < len(header) or any(len(row) != len(header) for row in rows):
        return None
    return [dict(zip(header, row, strict=True)) for row in rows]


def rows_in(result: Any) -> list[Any] | None:
    """Returns the list that a result is or holds. Of several, it is the longest that is not the names of columns."""
    if type(result) is dict:
        lists = [value for key, value in result.items() if type(value) is list and key not in _HEADERS]
        return max(lists, key=len, default=None)
    return result if type(result) is list else None


def tables_in(text: str) -> list[list[Any]]:
    """Returns the tables that stand between other text, as sample rows do under a schema."""
    tables = []
    for block in text.split("\n\n"):
        lines = [line for line in block.splitlines() if not _ROW_COUNT.fullmatch(line)]
        read = (structure_of("\n".join(lines[start:])) for start in range(min(len(lines), MAX_CAPTION_LINES)))
        tables += [table for table in read if type(table) is list][:1]
    return tables
