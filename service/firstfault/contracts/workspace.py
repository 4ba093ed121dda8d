"""What the checks of one run share. All of it follows from the run alone, so no check can change another's outcome."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from firstfault.contracts.paths import Path
from firstfault.contracts.selector import Selector
from firstfault.model.result import Check
from firstfault.run.run import Run
from firstfault.run.step import Step
from firstfault.values.pool import Pool

T = TypeVar("T")


class Workspace:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.pools: dict[tuple[Path, Step], Pool] = {}
        """The values of a path at a step, for the checks that search them more than once."""
        self.texts: dict[int, str] = {}
        """The text of each parsed result that was read, by the id of its data."""
        self.idle: dict[Check, str] = {}
        """Why a check did not apply at a step that it selected."""
        self._selected: dict[Selector, list[Step]] = {}
        self._kept: dict[Hashable, Any] = {}

    def select(self, selector: Selector) -> list[Step]:
        if (steps := self._selected.get(selector)) is None:
            steps = self._selected[selector] = selector.select(self.run)
        return steps

    def forget_selections(self) -> None:
        self._selected.clear()

    def kept(self, owner: Hashable, build: Callable[[], T]) -> T:
        """Returns what a form keeps for the length of a run. It is built on the first call."""
        if owner not in self._kept:
            self._kept[owner] = build()
        return self._kept[owner]  # type: ignore[no-any-return]
