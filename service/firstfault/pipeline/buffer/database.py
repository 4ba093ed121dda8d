"""The SQLite database: opening it safely, transactions, flushing to disk, and how full it is.

Only the event loop's thread uses the connection. A commit is in the write-ahead log when it returns, which is
enough to survive `kill -9`. `flushed` then waits for the disk, off that thread, and once for many commits.
"""

import asyncio
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from firstfault.errors import ConfigError
from firstfault.pipeline.disk import sync

FORMAT = 3
FILE_NAME = "buffer.sqlite"
_APPLICATION_ID = int.from_bytes(b"1stF")
_PAGE_BYTES = 16384
_LOG_BYTES = 16 << 20
_GATHER_SECONDS = 0.002
"""A sync costs more than a small request does. So while senders overlap, each sync waits this long for more."""
_SCRIPTS = ("schema.sql", "format-2.sql", "format-3.sql")
"""The first makes format 1, and each of the others makes the next format of the one before."""

StorageError = (sqlite3.OperationalError, OSError)
"""A full or failing disk, which may get better. Any other `sqlite3.DatabaseError` is damage."""


def damaged(directory: Path, detail: object) -> ConfigError:
    return ConfigError(
        f"{directory / FILE_NAME} is damaged ({detail}). Nothing was deleted. Move the directory aside to start "
        "afresh; `sqlite3 FILE .recover` can rescue what is left"
    )


def _make_private(directory: Path) -> None:
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not any(directory.iterdir()):  # One that has other uses keeps its mode. Our files are private either way.
        with suppress(PermissionError):
            directory.chmod(0o700)
    with suppress(FileExistsError):
        (directory / FILE_NAME).touch(mode=0o600, exist_ok=False)  # SQLite gives its log the same mode.


class Database:
    def __init__(self, directory: Path, *, fsync: bool) -> None:
        """Raises ConfigError."""
        self.directory = directory
        self._fsync = fsync
        self._on_commit: list[Callable[[], object]] = []
        self._commits = self._flushed_commits = 0
        self._flushing: asyncio.Task[None] | None = None
        self._waiting, self._crowded = 0, False
        try:
            _make_private(directory)
            self._connection = sqlite3.connect(directory / FILE_NAME, isolation_level=None, timeout=0)
        except (OSError, sqlite3.Error) as error:
            raise ConfigError(f"data_dir: cannot use {directory}: {getattr(error, 'strerror', error)}") from error
        self.execute, self.execute_many = self._connection.execute, self._connection.executemany
        try:
            self._prepare()
        except BaseException as error:
            self._connection.close()
            if isinstance(error, sqlite3.DatabaseError):
                raise self._explain(error) from error
            raise
        self._log = os.open(directory / f"{FILE_NAME}-wal", os.O_RDWR)

    def _prepare(self) -> None:
        self.execute("PRAGMA locking_mode = EXCLUSIVE")  # Held until we close or die: this keeps others out.
        self.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        fresh = not self.number("SELECT count(*) FROM sqlite_schema")
        found = 0
        if not fresh:
            if self.number("PRAGMA application_id") != _APPLICATION_ID:
                raise ConfigError(f"{self.directory / FILE_NAME} is not a firstfault buffer; use another data_dir")
            if not 1 <= (found := self.number("PRAGMA user_version")) <= FORMAT:
                raise ConfigError(
                    f"{self.directory} has buffer format {found}, and this release reads up to format {FORMAT}; "
                    "run the release that wrote it, or a later one"
                )
            if (result := self.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise damaged(self.directory, result.splitlines()[-1])
        self._page_bytes = self.number("PRAGMA page_size")
        self.execute("PRAGMA journal_mode = WAL")
        self.execute("PRAGMA synchronous = NORMAL")
        self.execute(f"PRAGMA fullfsync = {self._fsync}")  # For SQLite's own syncs on macOS.
        self.execute("PRAGMA secure_delete = ON")
        self.execute("PRAGMA temp_store = MEMORY")  # So that no content lands outside the directory.
        self.execute("PRAGMA cache_size = -4096")  # In KiB. The operating system caches the file too.
        self.execute(f"PRAGMA wal_autocheckpoint = {_LOG_BYTES // self._page_bytes}")
        self.execute(f"PRAGMA journal_size_limit = {2 * _LOG_BYTES}")
        if found < FORMAT:  # In one transaction, so a crash leaves the format that it found.
            script = "".join(Path(__file__).with_name(name).read_text() for name in _SCRIPTS[found:])
            marks = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
            self._connection.executescript(f"BEGIN; {script} {marks} COMMIT;")

    def _explain(self, error: sqlite3.DatabaseError) -> ConfigError:
        if error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return ConfigError(f"{self.directory} is in use by another process; each needs its own data_dir")
        if isinstance(error, sqlite3.OperationalError):
            return ConfigError(f"data_dir: cannot use {self.directory}: {error}")
        return damaged(self.directory, error)

    def number(self, query: str, *parameters: object) -> int:
        """The first value of the first row; 0 if there is none."""
        row = self.execute(query, parameters).fetchone()
        return (row and row[0]) or 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Never await inside one."""
        self.execute("BEGIN")
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
            self._on_commit.clear()
            if self._connection.in_transaction:
                self.execute("ROLLBACK")
            raise
        self._commits += 1
        actions, self._on_commit = self._on_commit, []
        for action in actions:
            action()

    def on_commit(self, action: Callable[[], object]) -> None:
        """For changes to memory, which must not run ahead of a write that may yet fail."""
        self._on_commit.append(action)

    async def flushed(self) -> None:
        """Returns once all that was committed before the call would survive a power cut."""
        wanted = self._commits
        self._waiting += 1
        try:
            while self._fsync and self._flushed_commits < wanted:
                self._flushing = self._flushing or asyncio.create_task(self._flush())
                await asyncio.shield(self._flushing)
        finally:
            self._waiting -= 1

    async def _flush(self) -> None:
        # This is what `synchronous = FULL` adds to NORMAL: a sync of the log after the commit.
        try:
            if self._crowded:
                await asyncio.sleep(_GATHER_SECONDS)
            commits = self._commits
            await asyncio.to_thread(sync, self._log)
            self._flushed_commits, self._crowded = commits, self._waiting > 1
        finally:
            self._flushing = None

    def used_bytes(self) -> int:
        return (self.number("PRAGMA page_count") - self.number("PRAGMA freelist_count")) * self._page_bytes

    def disk_room(self) -> int:
        """What the disk could still take, less what the log needs so that deleting stays possible."""
        free = shutil.disk_usage(self.directory).free + os.fstat(self._log).st_size - 2 * _LOG_BYTES
        return free + (self.number("PRAGMA freelist_count") * self._page_bytes if free < 1 << 30 else 0)

    def try_writing(self) -> None:
        """Raises a StorageError if the disk still takes nothing."""
        self.execute(f"PRAGMA user_version = {FORMAT}")

    def scrub(self) -> None:
        """Deleted rows are overwritten in the database, but their old pages linger in the log until this."""
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._connection.close()
        os.close(self._log)
