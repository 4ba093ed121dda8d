"""The fragments of open and recently closed traces, and a record of each trace that has closed.

A closed trace is `kept` whole for a while or, if it is an agent's and lacks its end, is `awaiting` that for longer.
A late span has it `reopened`. In the end it is `expired`: its content is deleted and a summary of what was said of it
remains, so that a still later fragment is not mistaken for a whole trace.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from firstfault.pipeline.buffer.closing import CloseReason
from firstfault.pipeline.buffer.database import Database
from firstfault.pipeline.buffer.fragments import Fragment, Stored
from firstfault.pipeline.judge.history import INHERITED, JUDGED_ONCE, summarised

State = Literal["kept", "awaiting", "reopened", "expired"]
_MAX_ROWS = 256
_MAX_BYTES = 4 << 20
_ROW_BYTES = 200
"""What a fragment takes beside its data."""
_CUT = -1
"""The `size` of an expired trace that ran into a limit."""


class TraceTables:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.awaiting: dict[bytes, int] = dict(
            database.execute("SELECT trace, size FROM closed WHERE state = 'awaiting'").fetchall()
        )
        """The space that each takes."""
        self.awaiting_bytes = sum(self.awaiting.values())
        self.kept: set[bytes] = {row[0] for row in database.execute("SELECT trace FROM closed WHERE state = 'kept'")}
        """With those that are awaiting. In memory, since every ordinary trace is looked up here."""
        self.kept.update(self.awaiting)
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
        self._database.on_commit(partial(self._unlist, trace_id))

    def resume(self, trace_id: bytes) -> bool:
        """Reopen an expired trace, without the spans that it had. False if it ran into a limit."""
        query = """UPDATE closed SET state = 'reopened', exported = coalesce(exported, ?)
                   WHERE trace = ? AND size IS NOT ?"""
        resumed = self._database.execute(query, (summarised(JUDGED_ONCE), trace_id, _CUT)).rowcount
        self._database.on_commit(partial(self._count_expired, -resumed))
        return bool(resumed)

    def outrank(self, trace_id: bytes) -> None:
        """If another replica judged this trace, have our verdict stand over that one."""
        query = "UPDATE closed SET exported = ? WHERE trace = ? AND exported = ?"
        self._database.execute(query, (JUDGED_ONCE, trace_id, INHERITED))

    def size(self, trace_id: bytes, row_bytes: int = 0) -> int:
        return self._database.number("SELECT sum(length(data) + ?) FROM fragment WHERE trace = ?", row_bytes, trace_id)

    def close(self, trace_id: bytes, state: State, now: float, last_fragment: int, exported: bytes | None) -> None:
        size = None if exported == INHERITED else 0
        row = trace_id, state, now, last_fragment, exported, size
        self._database.execute("INSERT OR REPLACE INTO closed VALUES (?, ?, ?, ?, ?, ?)", row)
        if state == "kept":
            self._database.on_commit(partial(self.kept.add, trace_id))
        elif state == "awaiting":
            self.await_end(trace_id)

    def await_end(self, trace_id: bytes) -> None:
        """Have a closed trace wait for its end, or measure again one that does."""
        size = self.size(trace_id, _ROW_BYTES)
        self._database.execute("UPDATE closed SET state = 'awaiting', size = ? WHERE trace = ?", (size, trace_id))
        self._database.on_commit(partial(self._list_as_awaiting, trace_id, size))

    def _list_as_awaiting(self, trace_id: bytes, size: int) -> None:
        self.awaiting_bytes += size - self.awaiting.get(trace_id, 0)
        self.awaiting[trace_id] = size
        self.kept.add(trace_id)

    def _unlist(self, trace_id: bytes) -> None:
        self.kept.discard(trace_id)
        self.awaiting_bytes -= self.awaiting.pop(trace_id, 0)

    def delete(self, trace_id: bytes) -> None:
        self._database.execute("DELETE FROM fragment WHERE trace = ?", (trace_id,))

    def erase(self, trace_id: bytes) -> None:
        """As if it had never come, unless it has expired."""
        self.delete(trace_id)
        self._database.execute("DELETE FROM closed WHERE trace = ? AND state != 'expired'", (trace_id,))
        self._database.on_commit(partial(self._unlist, trace_id))

    def expire(self, trace_id: bytes, now: float, *, cut: bool = False) -> None:
        database = self._database
        self.delete(trace_id)
        record = database.execute("SELECT exported FROM closed WHERE trace = ?", (trace_id,)).fetchone()
        if record and record[0]:
            query = "UPDATE closed SET state = 'expired', time = ?, exported = ?, size = ? WHERE trace = ?"
            database.execute(query, (now, summarised(record[0]), _CUT if cut else 0, trace_id))
            database.on_commit(partial(self._count_expired, 1))
        else:  # It was never judged, so there is no verdict for a fragment to contradict.
            database.execute("DELETE FROM closed WHERE trace = ?", (trace_id,))
        database.on_commit(partial(self._unlist, trace_id))

    def expire_some(self, closed_before: float, now: float, lacks_end: Callable[[bytes], bool]) -> tuple[int, int]:
        """End the retention of a few of the oldest kept traces. Returns how many expired, and how many now await.

        `lacks_end` is asked about those that another replica or an earlier release closed.
        """
        expired = awaiting = 0
        for trace_id, unexamined in list(self._oldest("kept", closed_before, _MAX_BYTES, _MAX_ROWS)):
            if unexamined and lacks_end(trace_id):
                self.await_end(trace_id)
                awaiting += 1
            else:
                self.expire(trace_id, now)
                expired += 1
        return expired, awaiting

    def stop_awaiting(self, closed_before: float, now: float, size: float = _MAX_BYTES, most: int = _MAX_ROWS) -> int:
        """Expire the oldest awaiting traces until they add up to `size` or `most`, or to a short step's worth."""
        oldest = list(self._oldest("awaiting", closed_before, min(size, _MAX_BYTES), min(most, _MAX_ROWS)))
        for trace_id, _ in oldest:
            self.expire(trace_id, now)
        return len(oldest)

    def _oldest(self, state: State, before: float, room: float, most: int) -> Iterator[tuple[bytes, bool]]:
        query = """SELECT trace, size IS NULL AND exported NOT NULL
                   FROM closed WHERE state = ? AND time <= ? ORDER BY time LIMIT ?"""
        for trace_id, unexamined in self._database.execute(query, (state, before, most)).fetchall():
            yield trace_id, unexamined
            if (room := room - self.size(trace_id, _ROW_BYTES)) <= 0:
                return

    def forget_some(self, expired_before: float) -> int:
        query = """DELETE FROM closed WHERE rowid IN
                   (SELECT rowid FROM closed WHERE state = 'expired' AND time <= ? ORDER BY time LIMIT ?)"""
        forgotten = self._database.execute(query, (expired_before, _MAX_ROWS)).rowcount
        self._database.on_commit(partial(self._count_expired, -forgotten))
        return forgotten

    def _count_expired(self, change: int) -> None:
        self.expired += change
