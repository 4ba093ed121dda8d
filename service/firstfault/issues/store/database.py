"""The two databases behind one interface: opening, transactions, time limits and errors.

There is one writer at a time, across all processes and replicas. Writes come in batches and are short, and with one
lock no count, state or alert can race with another. Readers never wait for it.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, QueuePool, create_engine
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError

from firstfault.errors import ConfigError, StoreError
from firstfault.issues.location import Location
from firstfault.issues.store import formats

READ_SECONDS = 5.0
WRITE_SECONDS = 30
_LOCK = int.from_bytes(b"1stFault")
_PRAGMAS = (
    "synchronous = FULL",  # The service deletes an entry from its queue once this has committed it.
    "cache_size = -16384",
    "wal_autocheckpoint = 15000",  # Each run changes two pages at random, and a longer log copies fewer twice.
    "journal_size_limit = 67108864",
)
# A replica that froze with the lock must not hold up the others for long.
_POSTGRES_WRITE = f"""
    SET LOCAL statement_timeout = '{WRITE_SECONDS}s';
    SET LOCAL idle_in_transaction_session_timeout = '{WRITE_SECONDS}s';
    SELECT pg_advisory_xact_lock({_LOCK})"""
_POSTGRES_OPTIONS = {"connect_timeout": 5, "tcp_user_timeout": 30_000, "keepalives_idle": 30}


class Database:
    def __init__(self, location: Location, *, create: bool = False) -> None:
        """Opens the store, and migrates it. Raises ConfigError or StoreError."""
        self.label, self._is_sqlite = location.label, location.file is not None
        self._engine = _sqlite(location.file, create=create) if location.file else _postgres(location.url)
        try:
            self._prepare(create=create)
        except BaseException:
            self.close()
            raise

    def _prepare(self, *, create: bool) -> None:
        with self.reading() as connection:
            found = formats.found_format(connection, self.label)
        if not found and not create:
            raise _no_store(self.label)
        if found < formats.current_format():
            if self._is_sqlite:
                with self._connection() as connection:
                    _switch_to_log(connection)
            with self.writing() as connection:
                formats.migrate(connection, self.label)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Yields one consistent view. Raises StoreError, also for a query that takes more than READ_SECONDS."""
        with self._connection() as connection:
            if not self._is_sqlite:
                connection.exec_driver_sql(
                    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY; "
                    f"SET LOCAL statement_timeout = {max(1, round(1000 * READ_SECONDS))}"
                )
                yield connection
                return
            deadline, driver = time.monotonic() + READ_SECONDS, connection.connection.driver_connection
            assert driver
            connection.exec_driver_sql("BEGIN")
            driver.set_progress_handler(lambda: time.monotonic() > deadline, 200_000)
            try:
                yield connection
            finally:
                driver.set_progress_handler(None, 0)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Yields a transaction that has the lock. Raises StoreError."""
        with self._connection() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self._is_sqlite else _POSTGRES_WRITE)
            yield connection

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except (DataError, IntegrityError):
            raise  # These are faults of ours, which no waiting mends.
        except DBAPIError as error:
            reason = str(error.orig).partition("\n")[0]
            if reason == "interrupted" or getattr(error.orig, "sqlstate", "") == "57014":
                reason = "a query ran past its time limit"
            raise StoreError(f"store: {self.label}: {reason}") from None

    def close(self) -> None:
        self._engine.dispose()


def _no_store(label: str) -> ConfigError:
    return ConfigError(f"there is no store at {label}; `serve` or `check --store` makes one, and --store names another")


def _switch_to_log(connection: Connection) -> None:
    """SQLite does not wait for this lock, which another process has if it is making the same store."""
    for _ in range(100):
        with suppress(DBAPIError):
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        time.sleep(0.05)
    connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def _sqlite(file: Path, *, create: bool) -> Engine:
    if not file.exists():
        if not create:
            raise _no_store(str(file))
        try:
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.touch(mode=0o600)  # SQLite gives its log the same mode.
        except OSError as error:
            raise ConfigError(f"store: cannot make {file}: {error.strerror}") from error

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(file, WRITE_SECONDS, isolation_level=None, check_same_thread=False)
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    return create_engine("sqlite://", creator=connect, poolclass=QueuePool, hide_parameters=True)


def _postgres(url: str) -> Engine:
    import psycopg

    try:
        options: dict[str, Any] = _POSTGRES_OPTIONS | psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:  # Its message would quote the URL.
        raise ConfigError("store: not a valid postgresql:// URL; percent-encode any sign in the password") from None

    def connect() -> Any:
        return psycopg.connect(prepare_threshold=None, **options)  # A pooler may not keep prepared statements.

    return create_engine("postgresql+psycopg://", creator=connect, pool_pre_ping=True, hide_parameters=True)
