"""A progress bar on stderr, for a terminal only, and only once the work has lasted long enough to need one."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

DELAY_SECONDS = 0.5


class Bar:
    def __init__(self, title: str, total: int | None, *, wanted: bool) -> None:
        self._title, self._total = title, total
        self._wanted = wanted and sys.stderr.isatty()
        self._due = time.monotonic() + DELAY_SECONDS
        self._done = 0
        self._shown: Progress | None = None

    def __enter__(self) -> Bar:
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown:
            self._shown.stop()

    def advance(self, amount: int) -> None:
        self._done += amount
        if self._wanted and time.monotonic() >= self._due:
            shown = self._shown = self._shown or self._show()
            shown.update(shown.task_ids[0], completed=self._done)

    def _show(self) -> Progress:
        from rich.console import Console
        from rich.progress import Progress

        shown = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4)
        shown.add_task(self._title, total=self._total, completed=self._done)
        shown.start()
        return shown
