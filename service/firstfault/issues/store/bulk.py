"""Statements on many rows at once."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

from sqlalchemy import Column, ColumnElement, Connection, Row, Select, Table

T = TypeVar("T")
_ROWS = 1000
"""With a dozen columns, this is within both databases' limits on parameters."""


def chunks(values: Collection[T]) -> Iterator[list[T]]:
    listed = list(values)
    return (listed[start : start + _ROWS] for start in range(0, len(listed), _ROWS))


def insert(connection: Connection, table: Table, rows: Collection[Sequence[Any]], conflict: str = "") -> None:
    """Each row has every column, in order, and `conflict` is SQL that both databases read alike.

    This is one statement for many rows. With one for each, SQLite would take the interpreter's lock from intake for
    every row, and SQLAlchemy's own form is compiled anew each time.
    """
    slots = _slots(connection, len(table.columns))
    for chunk in chunks(rows):
        statement = f"INSERT INTO {table.name} VALUES {','.join([slots] * len(chunk))} {conflict}"
        connection.exec_driver_sql(statement, tuple(chain.from_iterable(chunk)))


def look_up(connection: Connection, column: Column[bytes], keys: Collection[bytes]) -> list[Any]:
    """Returns the whole rows that have one of the keys, as the driver gives them.

    This is done for every run, and `among` would spend more on each key than the database does.
    """
    found: list[Any] = []
    for chunk in chunks(sorted(keys)):
        statement = f"SELECT * FROM {column.table.name} WHERE {column.name} IN {_slots(connection, len(chunk))}"
        found += connection.exec_driver_sql(statement, tuple(chunk)).all()
    return found


def _slots(connection: Connection, number: int) -> str:
    return f"({','.join(['?' if connection.dialect.paramstyle == 'qmark' else '%s'] * number)})"


def among(
    connection: Connection, query: Select[*tuple[Any, ...]], column: ColumnElement[Any], values: Collection[Any]
) -> list[Row[*tuple[Any, ...]]]:
    """Returns the rows of a query whose column has one of the values."""
    return [row for chunk in chunks(values) for row in connection.execute(query.where(column.in_(chunk))).all()]
