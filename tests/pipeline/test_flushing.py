import asyncio
import os
import random
from contextlib import closing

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
