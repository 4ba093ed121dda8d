"""Rows refer to workflows, releases and terms by number, which keeps them small."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, Table, select

from firstfault.issues.entries import RunEntry, decode_terms
from firstfault.issues.rows import pack
from firstfault.issues.store import bulk, tables

Name = tuple[str, str]
"""A service or facet, and a name within it."""


def workflow_numbers(connection: Connection, entries: Sequence[RunEntry]) -> dict[Name, int]:
    return _numbers(connection, tables.workflows, "service", {(entry.service, entry.workflow) for entry in entries})


def release_numbers(connection: Connection, entries: Sequence[RunEntry]) -> dict[Name, int]:
    """Returns each release's number, and notes its first and last run. Runs that name none have the release ""."""
    starts: dict[Name, list[int]] = {}
    for entry in entries:
        starts.setdefault((entry.service, entry.release), []).append(entry.started)
    releases, numbers = tables.releases, {}
    for old in bulk.among(connection, select(releases), releases.c.name, {name for _, name in starts}):
        if times := starts.get((old.service, old.name)):
            numbers[old.service, old.name] = old.number
            span = {"first_run": min(old.first_run, *times), "last_run": max(old.last_run, *times)}
            connection.execute(releases.update().where(releases.c.number == old.number), span)
    for service, name in sorted(starts.keys() - numbers.keys()):
        times = starts[service, name]
        values = {"service": service, "name": name, "first_run": min(times), "last_run": max(times)}
        numbers[service, name] = connection.execute(releases.insert().returning(releases.c.number), values).scalar_one()
    return numbers


def packed_terms(connection: Connection, encoded: Collection[bytes]) -> dict[bytes, bytes]:
    """Returns, for each encoded list of terms, their packed numbers."""
    lists = {data: decode_terms(data) for data in encoded}
    numbers = _numbers(connection, tables.terms, "facet", {term for terms in lists.values() for term in terms})
    return {data: pack(map(numbers.__getitem__, terms)) for data, terms in lists.items()}


def _numbers(connection: Connection, table: Table, scope: str, wanted: set[Name]) -> dict[Name, int]:
    def known() -> dict[Name, int]:
        query = select(table.c[scope], table.c.name, table.c.number)
        found = bulk.among(connection, query, table.c.name, {name for _, name in wanted})
        return {(within, name): number for within, name, number in found}

    numbers = known()
    if missing := sorted(wanted - numbers.keys()):
        connection.execute(table.insert(), [{scope: within, "name": name} for within, name in missing])
        return known()
    return numbers
