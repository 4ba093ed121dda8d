"""The store's format, and how a store of an earlier one is brought up to it.

A change to tables.py needs a step at the end of MIGRATIONS, and a sample of the new format among the tests.
"""

from collections.abc import Callable

from sqlalchemy import Connection, inspect, select

from firstfault.errors import ConfigError
from firstfault.issues.store import bulk, tables

MIGRATIONS: list[Callable[[Connection], None]] = []
"""The first makes format 2 of format 1, and so on. All that are due run in one transaction."""
FORMAT, KEY, HORIZON = "format", "key", "horizon"
"""The facts: the format's number, the key's fingerprint, and the time before which rows have been deleted."""


def current_format() -> int:
    return len(MIGRATIONS) + 1


def read_facts(connection: Connection) -> dict[str, str]:
    return {name: value for name, value in connection.execute(select(tables.facts))}  # noqa: C416


def write_fact(connection: Connection, name: str, value: object) -> None:
    bulk.insert(
        connection, tables.facts, [(name, str(value))], "ON CONFLICT (name) DO UPDATE SET value = excluded.value"
    )


def found_format(connection: Connection, label: str) -> int:
    """Returns 0 for a store that is yet to be made. Raises ConfigError for one that this release cannot use."""
    names = inspect(connection).get_table_names()
    if tables.facts.name not in names:
        if names and connection.dialect.name == "sqlite":  # A PostgreSQL database may well have other uses.
            raise ConfigError(f"store: {label} is another program's database; name a new file")
        return 0
    return require_known(read_facts(connection), label)


def require_known(facts: dict[str, str], label: str) -> int:
    """Returns the format. Raises ConfigError if a later release has migrated the store."""
    if (found := int(facts[FORMAT])) > current_format():
        raise ConfigError(
            f"store: {label} has format {found}, and this release reads up to format {current_format()}; "
            "run the release that wrote it, or a later one"
        )
    return found


def migrate(connection: Connection, label: str) -> None:
    """Call this under the write lock, since another replica may be starting too."""
    if found := found_format(connection, label):
        for step in MIGRATIONS[found - 1 :]:
            step(connection)
    else:
        tables.metadata.create_all(connection)
    write_fact(connection, FORMAT, current_format())
