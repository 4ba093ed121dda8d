"""The changes that can be made to a store, each in one transaction. To read it, pass `reading` to a query."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple, Self

from sqlalchemy import Connection

from firstfault.errors import ConfigError
from firstfault.issues.entries import Entry, Feedback, RunEntry
from firstfault.issues.location import Location
from firstfault.issues.pseudonyms import Pseudonyms
from firstfault.issues.store import formats, lifecycle, listing, replacing, upkeep, writing
from firstfault.issues.store.database import Database


class Written(NamedTuple):
    too_old: int
    """The runs that were left out."""
    matched: int
    """The feedback that is about a stored run."""


class Store:
    def __init__(self, location: Location, *, create: bool = False) -> None:
        """Raises ConfigError or StoreError, as every method may. Any thread may use it."""
        self._location, self._database = location, Database(location, create=create)
        self.label, self.reading = location.label, self._database.reading

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._database.writing() as connection:
            formats.require_known(formats.read_facts(connection), self.label)
            yield connection

    @cached_property
    def pseudonyms(self) -> Pseudonyms:
        """The hashes under our key, which must be the store's. Another would count each user twice, unnoticed."""
        pseudonyms = self._location.pseudonyms()
        with self.reading() as connection:
            self._require_key(formats.read_facts(connection), pseudonyms)
        return pseudonyms

    def _require_key(self, facts: dict[str, str], pseudonyms: Pseudonyms) -> None:
        if facts.get(formats.KEY, pseudonyms.fingerprint) != pseudonyms.fingerprint:
            raise ConfigError(
                f"store_key: {self.label} was written with another key; give that one, "
                "or change over with `firstfault issues rekey`"
            )

    def rekey(self) -> None:
        with self.writing() as connection:
            formats.write_fact(connection, formats.KEY, self._location.pseudonyms().fingerprint)

    def add(self, entries: Sequence[Entry], now: int) -> Written:
        runs = [entry for entry in entries if type(entry) is RunEntry]
        feedback = [entry for entry in entries if type(entry) is Feedback]
        pseudonyms = self.pseudonyms
        with self._database.writing() as connection:
            formats.require_known(facts := formats.read_facts(connection), self.label)
            self._require_key(facts, pseudonyms)
            if formats.KEY not in facts:
                formats.write_fact(connection, formats.KEY, pseudonyms.fingerprint)
            too_old = writing.add_runs(connection, runs, int(facts.get(formats.HORIZON, 0)), now)
            return Written(too_old, replacing.add_feedback(connection, feedback, now))

    def change_state(self, prefix: str, action: str, reason: str, now: int, *, next_release: bool = False) -> str:
        """Returns the issue's whole id. `action` is one of ACTIONS. Raises InputError too."""
        with self.writing() as connection:
            issue = listing.find(connection, prefix)
            lifecycle.change_state(connection, issue.number, action, reason, now, next_release=next_release)
            return str(issue.id)

    def expire_some(self, days: int, now: int) -> bool:
        """Returns whether there is more to delete."""
        with self.writing() as connection:
            return upkeep.expire_some(connection, days, now)

    def note_spikes(self, now: int) -> None:
        with self.writing() as connection:
            upkeep.note_spikes(connection, now)
