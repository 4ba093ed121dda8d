import asyncio
import os
import random
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from firstfault.pipeline import disk
from firstfault.pipeline.buffer.database import Database


def test_overlapping_senders_share_syncs_and_each_waits_for_one_that_began_after_its_commit(tmp_path, monkeypatch):
    committed, synced, dice = [], [], random.Random(0)
    monkeypatch.setattr(os, "fsync", lambda _: synced.append(len(committed)))

    async def sender(database):
        for _ in range(20):
            with database.transaction():
                database.on_commit(lambda: committed.append(None))
            mine = len(committed)
            await database.flushed()
            assert synced[-1] >= mine
            await asyncio.sleep(dice.choice([0, 0.001, 0.003]))

    async def senders():
        with closing(Database(tmp_path, fsync=True)) as database:
            await asyncio.gather(*[sender(database) for _ in range(8)])

    asyncio.run(senders())
    assert len(synced) < len(committed) == 160


@pytest.mark.parametrize(("supported", "expected"), [(True, [(7, "full")]), (False, [(7, "plain")])])
def test_on_macos_a_sync_empties_the_drives_cache_where_the_file_system_can(monkeypatch, supported, expected):
    calls = []

    def fcntl(*arguments):
        if not supported:
            raise OSError
        calls.append(arguments)

    monkeypatch.setattr(disk, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=fcntl, F_FULLFSYNC="full"))
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append((descriptor, "plain")))
    disk.sync(7)
    assert calls == expected
