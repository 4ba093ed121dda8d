"""Statements on many rows at once."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, Select, Table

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
    mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    slots = f"({','.join([mark] * len(table.columns))})"
    for chunk in chunks(rows):
        statement = f"INSERT INTO {table.name} VALUES {','.join([slots] * len(chunk))} {conflict}"
        connection.exec_driver_sql(statement, tuple(chain.from_iterable(chunk)))


def among(
    connection: Connection, query: Select[*tuple[Any, ...]], column: ColumnElement[Any], values: Collection[Any]
) -> list[Row[*tuple[Any, ...]]]:
    """Returns the rows of a query whose column has one of the values."""
    return [row for chunk in chunks(values) for row in connection.execute(query.where(column.in_(chunk))).all()]
