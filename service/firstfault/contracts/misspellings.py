"""Tell a field that is optional from one that the contract misspells. A misspelt check could never fail."""

from functools import partial
from itertools import islice
from typing import Any

from firstfault.contracts.scope import Absence, Scope
from firstfault.errors import nearest
from firstfault.run.run import Run
from firstfault.run.step import TOOL
from firstfault.values.content import Missing
from firstfault.values.english.names import is_slip_for
from firstfault.values.paths import EACH_VALUE, Keys, walk

MAX_HOLDERS = 20
MAX_NAMES = 200
"""A map with more keys is a table, and not a record with fields."""


def misspelling(scope: Scope) -> Missing | None:
    """Returns why one of the paths at which a check found nothing may be misspelt, with a suggestion."""
    for absence in scope.absences:
        if problem := _problem(absence, scope):
            return Missing(f"{absence.written} has no value: {problem}")
    return None


def _problem(absence: Absence, scope: Scope) -> str | None:
    if absence.tool:
        return scope.workspace.kept((_against_tools, absence.tool), partial(_against_tools, absence.tool, scope.run))
    schema = scope.run.argument_schema(absence.call) if absence.call else None
    return _against_schema(absence.keys, schema) if _lists_fields(schema) else _against_content(absence)


def _against_tools(tool: str, run: Run) -> str | None:
    """A tool that was called at some time, or that the model was offered, exists."""
    calls = {call.name: call for call in (*run.history.calls, *run.all(TOOL))}
    meant = next((call for name, call in calls.items() if is_slip_for(tool, name)), None)
    if meant is None or tool in calls or "*" in tool or tool in (run.offered_tools(meant) or ()):
        return None
    return f"no tool is called '{tool}'; did you mean '{meant.shown_name}'?"


def _against_content(absence: Absence) -> str | None:
    holders = [absence.whole]
    for key in absence.keys:
        records = [one for one in holders if type(one) is dict]
        if type(key) is str and not any(key in record for record in records):
            sample = islice((record for record in records if len(record) <= MAX_NAMES), MAX_HOLDERS)
            meant = next((name for record in sample for name in record if is_slip_for(key, name)), None)
            return meant and f"there is no field '{key}'; did you mean '{meant}'?"
        found = walk(holders, (EACH_VALUE, key))
        holders = [] if isinstance(found, Missing) else found
    return None


def _against_schema(keys: Keys, schema: Any) -> str | None:
    """A field that the schema has is optional, however like another it is."""
    for key in keys:
        if type(key) is not str:
            schema = schema.get("items") if type(schema) is dict else None
        elif not _lists_fields(schema):
            return None
        elif key in (fields := schema["properties"]):
            schema = fields[key]
        else:
            meant = next((name for name in fields if is_slip_for(key, name)), None) or nearest(key, fields)
            return f"the tool's schema has no field '{key}'" + (f"; did you mean '{meant}'?" if meant else "")
    return None


def _lists_fields(schema: Any) -> bool:
    """Whether a schema names all the fields that there may be."""
    if type(schema) is not dict or type(schema.get("properties")) is not dict:
        return False
    is_open = schema.get("additionalProperties", False) is not False
    return not is_open and schema.keys().isdisjoint(("patternProperties", "allOf", "anyOf", "oneOf", "$ref"))
