"""What a SQL agent did: the queries that it ran for the latest question, and the values it has seen in the data."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from firstfault.lazy import lazy
from firstfault.run.call_texts import printed
from firstfault.run.replies import instructions_of, latest_request
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.values.content import Missing, leaves
from firstfault.values.english.prose import NOTHING_FOUND
from firstfault.values.numbers import number
from firstfault.values.programs import is_query
from firstfault.values.speech import Speech
from firstfault.values.structure import rows_in, tables_in

MAX_VALUE_CHARS = 40
_LISTED = re.compile(
    r"(\w+)\W+(?:\w+(?:\(\d+\))?[^\n'(]{0,30})?(?:--|/\*|\(|:|\[)[^\n,'\"]{0,12}?"
    r"((?:['\"]?[\w &/-]{1,40}['\"]?\s*[,|]\s*)+['\"]?[\w &/-]{1,40}['\"]?)"
)
_NO_ROWS = re.compile(r"\b0 rows|\bEmpty (?:set|DataFrame)|^-+\n\s*(?:0|NULL)?\s*\n\(1 row\)", re.MULTILINE)
_CHOICES = re.compile(r"(?:\(|one of:? )(\w+(?:, \w+)+)(?:\)|$)|^(\w+(?: \| \w+)+)$")
_COLUMN_KEYS = ("column", "column_name", "name")
MAX_DESCRIPTION_CHARS = 400
_SELECTED = re.compile(r"select\s+(?:distinct\s+)?(?:\w+\.)?(\w+)", re.IGNORECASE)


class Query(NamedTuple):
    step: Step
    text: str

    @property
    def found_nothing(self) -> bool:
        """An aggregate over no rows gives one row, of nulls and zeros."""
        output = self.step.output
        if (rows := rows_in(output)) is None:
            return type(output) is str and bool(_NO_ROWS.search(output[-200:]) or NOTHING_FOUND.fullmatch(output))
        return len(rows) <= 1 and all(
            not cell or str(cell).lower() in ("null", "none") or number(cell) == 0 for cell in leaves(rows)
        )


class Queries:
    def __init__(self, run: Run) -> None:
        self._run = run
        found = [Query(call, text) for call in run.all(TOOL) for text in _queries_of(call) if call.succeeded]
        turn = run.user_words.turns_by(found[-1].step) if found else 0
        self.all = [query for query in found if run.user_words.turns_by(query.step) == turn]
        """Those that succeeded since the user last spoke, in run order."""

    @lazy
    def question(self) -> Speech:
        return latest_request(self._run, self.all[-1].step)

    @lazy
    def texts(self) -> list[str]:
        """The instructions and the results, where a schema may stand."""
        return [instructions_of(self.all[-1].step).text, *map(printed, self._calls)]

    @lazy
    def _calls(self) -> list[Step]:
        return [call for call in self._run.all(TOOL) if call.succeeded and type(call.output) is not Missing]

    @lazy
    def values(self) -> dict[str, set[str]]:
        """For each column, the texts that results, schemas and the instructions show in it."""
        found: dict[str, set[str]] = {}
        pairs = [
            (column, one.strip("'\" "))
            for text in self.texts
            for column, listed in _listed(text)
            for one in re.split("[,|]", listed)
        ]
        pairs += [pair for call in self._calls for pair in _cells(call)]
        pairs += [pair for call in self._calls for pair in _described(call.output)]
        for column, value in pairs:
            if type(value) is str and 1 < len(value) <= MAX_VALUE_CHARS and not value[0].isdigit():
                found.setdefault(str(column).lower(), set()).add(value)
        return found


def _queries_of(call: Step) -> list[str]:
    arguments = call.input
    texts = arguments.values() if type(arguments) is dict else [arguments]
    return [text for text in texts if type(text) is str and is_query(text)]


def _listed(text: str) -> Iterator[tuple[str, str]]:
    """Yields each column with the values that a comment or an enum lists for it."""
    for line in text.splitlines():
        if ("--" in line or "'" in line or "/*" in line) and len(line) < 2000 and not line.startswith("|"):
            yield from _LISTED.findall(line)


def _described(schema: Any) -> Iterator[tuple[str, str]]:
    """Yields the values that a schema given as data lists in a description, under the column's name or beside it."""
    stack = [schema]
    while stack:
        node = stack.pop()
        stack += node if type(node) is list else node.values() if type(node) is dict else ()
        for key, text in node.items() if type(node) is dict else ():
            if type(text) is str and (listed := _CHOICES.search(text[:MAX_DESCRIPTION_CHARS])):
                column = next((node[name] for name in _COLUMN_KEYS if name in node), key)
                yield from [(column, value) for value in re.split(r"\s*[,|]\s*", listed[1] or listed[2])]


def _cells(call: Step) -> Iterator[tuple[Any, Any]]:
    output = call.output
    names = output.get("columns") if type(output) is dict else None
    selected = [found[1] for query in _queries_of(call) if (found := _SELECTED.match(query.strip()))]
    for rows in tables_in(output) if type(output) is str else [rows_in(output) or []]:
        for row in rows:
            if type(row) is dict:
                yield from row.items()
            elif type(row) is list:
                yield from zip(names if type(names) is list else selected, row, strict=False)
