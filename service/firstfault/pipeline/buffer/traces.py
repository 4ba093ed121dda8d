"""The fragments of open and recently closed traces, and a record of each trace that has closed.

A closed trace is `kept` whole for a while, and is `reopened` by a late span. Then it is `expired`: its content is
deleted and only its id remains, so that a still later fragment is not mistaken for a whole trace.
"""

from collections.abc import Iterator
from functools import partial
from typing import Literal

from firstfault.pipeline.buffer.closing import CloseReason
from firstfault.pipeline.buffer.database import Database
from firstfault.pipeline.buffer.fragments import Fragment, Stored

State = Literal["kept", "reopened", "expired"]
_MAX_ROWS = 256
INHERITED = b"{}"
"""In place of what was exported, for a trace that another replica judged."""
_JUDGED_ONCE = b'{"revision":1}'
_MAX_BYTES = 4 << 20


class TraceTables:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.kept: set[bytes] = {row[0] for row in database.execute("SELECT trace FROM closed WHERE state = 'kept'")}
        """In memory, since every ordinary trace is looked up here."""
        self.expired = database.number("SELECT count(*) FROM closed WHERE state = 'expired'")

    def open_ids(self) -> list[bytes]:
        query = "SELECT DISTINCT trace FROM fragment"
        return [trace_id for (trace_id,) in self._database.execute(query) if trace_id not in self.kept]

    def is_expired(self, trace_id: bytes) -> bool:
        query = "SELECT state = 'expired' FROM closed WHERE trace = ?"
        return bool(self.expired and self._database.number(query, trace_id))

    def add(self, trace_id: bytes, fragment: Fragment, cut: CloseReason | None) -> None:
        self._database.execute("INSERT INTO fragment VALUES (NULL, ?, ?, ?, ?, ?)", (trace_id, cut, *fragment))

    def load(self, trace_id: bytes) -> Stored:
        execute = self._database.execute
        record = execute("SELECT last_fragment, exported FROM closed WHERE trace = ?", (trace_id,)).fetchone()
        released, exported = record or (0, None)
        query = "SELECT id, cut, signal, held * (id > ?), data FROM fragment WHERE trace = ? ORDER BY id"
        rows = execute(query, (released, trace_id)).fetchall()
        last_fragment, cut = rows[-1][:2]
        return Stored([Fragment(*row[2:]) for row in rows], last_fragment, cut, exported)

    def reopen(self, trace_id: bytes) -> None:
        self._database.execute("UPDATE closed SET state = 'reopened' WHERE trace = ?", (trace_id,))
        self._database.on_commit(partial(self.kept.discard, trace_id))

    def outrank(self, trace_id: bytes) -> None:
        """If another replica judged this trace, have our verdict stand over that one."""
        query = "UPDATE closed SET exported = ? WHERE trace = ? AND exported = ?"
        self._database.execute(query, (_JUDGED_ONCE, trace_id, INHERITED))

    def size(self, trace_id: bytes) -> int:
        return self._database.number("SELECT sum(length(data)) FROM fragment WHERE trace = ?", trace_id)

    def close(self, trace_id: bytes, state: State, now: float, last_fragment: int, exported: bytes | None) -> None:
        row = trace_id, state, now, last_fragment, exported
        self._database.execute("INSERT OR REPLACE INTO closed VALUES (?, ?, ?, ?, ?)", row)
        if state == "kept":
            self._database.on_commit(partial(self.kept.add, trace_id))

    def delete(self, trace_id: bytes) -> None:
        self._database.execute("DELETE FROM fragment WHERE trace = ?", (trace_id,))

    def erase(self, trace_id: bytes) -> None:
        """As if it had never come, unless it has expired."""
        self.delete(trace_id)
        self._database.execute("DELETE FROM closed WHERE trace = ? AND state != 'expired'", (trace_id,))
        self._database.on_commit(partial(self.kept.discard, trace_id))

    def expire(self, trace_id: bytes, now: float) -> None:
        database = self._database
        self.delete(trace_id)
        query = "UPDATE closed SET state = 'expired', time = ?, exported = NULL WHERE trace = ? AND exported NOT NULL"
        if database.execute(query, (now, trace_id)).rowcount:
            database.on_commit(partial(self._count_expired, 1))
        else:  # It was never judged, so there is no verdict for a fragment to contradict.
            database.execute("DELETE FROM closed WHERE trace = ?", (trace_id,))
        database.on_commit(partial(self.kept.discard, trace_id))

    def expire_some(self, closed_before: float, now: float) -> int:
        """Expire a few of the oldest kept traces, and say how many."""
        trace_ids = list(self._oldest_kept(closed_before))
        for trace_id in trace_ids:
            self.expire(trace_id, now)
        return len(trace_ids)

    def _oldest_kept(self, before: float) -> Iterator[bytes]:
        query = """SELECT trace, (SELECT total(length(data)) FROM fragment WHERE fragment.trace = closed.trace)
                   FROM closed WHERE state = 'kept' AND time <= ? ORDER BY time LIMIT ?"""
        room = _MAX_BYTES
        for trace_id, size in self._database.execute(query, (before, _MAX_ROWS)).fetchall():
            yield trace_id
            if (room := room - size) < 0:
                return

    def forget_some(self, expired_before: float) -> int:
        query = """DELETE FROM closed WHERE rowid IN
                   (SELECT rowid FROM closed WHERE state = 'expired' AND time <= ? ORDER BY time LIMIT ?)"""
        forgotten = self._database.execute(query, (expired_before, _MAX_ROWS)).rowcount
        self._database.on_commit(partial(self._count_expired, -forgotten))
        return forgotten

    def _count_expired(self, change: int) -> None:
        self.expired += change
