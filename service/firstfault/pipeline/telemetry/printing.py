"""Print verdicts without ever waiting for whoever reads them."""

import os
import queue
import sys
import threading
from contextlib import suppress

from click import unstyle

from firstfault.pipeline.telemetry import logs
from firstfault.render.terminal import SPELL_OUT

MAX_WAITING = 1000
FINISH_SECONDS = 1


class Printer:
    """A stalled terminal or log driver must not stop the judging. The verdicts are in the exported files as well."""

    def __init__(self) -> None:
        self._waiting: queue.Queue[str | None] = queue.Queue(MAX_WAITING)
        self._skipping = False
        self._thread = threading.Thread(target=self._write, daemon=True)
        self._thread.start()

    def __call__(self, text: str) -> None:
        try:
            self._waiting.put_nowait(text)
        except queue.Full:
            if not self._skipping:
                logs.warning("nothing is reading stdout, so some verdicts are not printed; they are still exported")
            self._skipping = True

    def close(self) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(None)
        self._thread.join(FINISH_SECONDS)

    def _write(self) -> None:
        # Not through sys.stdout: a thread that is stuck holding its lock would keep the process from ending.
        with suppress(OSError), os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors=SPELL_OUT) as out:
            while (text := self._waiting.get()) is not None:
                print(text if out.isatty() else unstyle(text), file=out, flush=True)
