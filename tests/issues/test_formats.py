"""The store is a stored format. Never regenerate a sample: add one for each new format."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from firstfault.errors import ConfigError, StoreError
from firstfault.issues.entries import decode_entries
from firstfault.issues.location import Location
from firstfault.issues.store import formats, tables
from firstfault.issues.store.store import Store
from tests.issues.harness import KEY, NOW, TITLES, detail, issues_in, run

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.parametrize("number", range(1, formats.current_format() + 1))
def test_a_store_of_each_format_opens_whole_with_the_tables_of_a_new_one(tmp_path, number):
    (file := tmp_path / "old").write_bytes(gzip.decompress((SAMPLES / f"format-{number}.sqlite.gz").read_bytes()))
    with Store(Location(file, "", KEY)) as store:
        with store.reading() as connection:
            assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == [], "add a migration"
        before = issues_in(store)
        assert {issue.title for issue in before.values()} == set(TITLES.values())
        assert sorted(issue.state for issue in before.values()) == ["muted", "open", "open", "open", "resolved"]
        assert all(detail(store, issue_id).evidence for issue_id in before)
        store.add(decode_entries((SAMPLES / "queued-entries.msgpack").read_bytes()), NOW)
        assert sum(one.runs for one in issues_in(store).values()) == sum(one.runs for one in before.values()) + 1


def test_migrations_run_once_and_all_or_none_and_then_keep_an_older_release_out(new_location, monkeypatch):
    def add_table(connection):
        connection.exec_driver_sql("CREATE TABLE firstfault_added (number INTEGER)")

    def fail(connection):
        connection.exec_driver_sql("SELECT * FROM nowhere")

    with Store(location := new_location(), create=True) as older:
        older.add([run(1, "a")], NOW)
        with monkeypatch.context() as patch:
            released = formats.MIGRATIONS
            patch.setattr(formats, "MIGRATIONS", [*released, add_table, fail])
            with pytest.raises(StoreError):
                Store(location)
            patch.setattr(formats, "MIGRATIONS", [*released, add_table])
            for _ in range(2):
                with Store(location) as newer, newer.reading() as connection:
                    assert inspect(connection).has_table("firstfault_added")
                    assert list(issues_in(newer)) == ["a"]
        for use in (lambda: older.add([run(2)], NOW), lambda: Store(location)):
            with pytest.raises(ConfigError, match="run the release that wrote it"):
                use()


def test_another_programs_database_and_a_file_that_is_none_are_left_as_they_are(tmp_path):
    with closing(sqlite3.connect(tmp_path / "theirs")) as connection:
        connection.execute("CREATE TABLE theirs (one)")
    (tmp_path / "notes").write_text("no database\n" * 100)
    for name, problem in (("theirs", "another program's database"), ("notes", "not a database")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises((ConfigError, StoreError), match=problem):
            Store(Location(tmp_path / name, "", KEY), create=True)
        assert (tmp_path / name).read_bytes() == before
