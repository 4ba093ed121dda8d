"""What the user said. Every prompt repeats the conversation, so none is read before a check asks that far."""

from bisect import bisect_right
from collections.abc import Callable, Hashable
from itertools import takewhile
from math import inf
from typing import Any

from firstfault.lazy import lazy
from firstfault.run.step import Step
from firstfault.values.content import NOT_RECORDED, REDACTED, UNREAD_PART, Missing
from firstfault.values.dates import moment
from firstfault.values.index import FEW, Index
from firstfault.values.pool import Pool
from firstfault.values.statements import gives_in_words, implicable_sort


class UserWords:
    def __init__(self, listeners: list[Step]) -> None:
        """`listeners` are the model calls of a run, or else its agents, in run order."""
        outermost = [step for step in listeners if not step.delegated]
        # Later executors are prompted with what earlier ones made, not by the user.
        self._unread = [step for step in reversed(outermost) if step.executor is outermost[0].executor]
        self._said: set[str] = set()
        self._turns: list[str] = []
        """What each prompt added, of those that were read and added anything."""
        self._last_lines: list[str] = []
        self._positions: list[float] = []
        """Where in the run each turn was heard."""
        self._first_attachment = inf
        """Where the user first gave something other than words."""
        self._joined = (0, Pool([""]))
        """The number of turns that was last asked for, and their text. The steps of one turn share it."""
        self._any_read = False
        self._missing = NOT_RECORDED

    def by(self, step: Step) -> str | Missing:
        """Returns all that had been said by the time of a step, a message to a line."""
        pool = self.pool(step)
        return pool if isinstance(pool, Missing) else str(pool.values[0])

    def latest(self, step: Step) -> str:
        """Returns the last thing that the user had said by the time of a step, or "" if that is not recorded."""
        turns = self.turns_by(step)
        return self._last_lines[turns - 1] if turns else ""

    def pool(self, step: Step) -> Pool | Missing:
        turns = self.turns_by(step)
        if not self._turns:
            return self._missing
        joined, pool = self._joined
        if turns != joined:
            # To copy the text so far is much faster than to join each of its turns again.
            parts = [*pool.values, *self._turns[joined:turns]] if 0 < joined < turns else self._turns[:turns]
            self._joined = turns, Pool(["\n".join(parts)])
        return self._joined[1]

    def has(self, value: Any, step: Step) -> bool:
        turns = self.turns_by(step)
        # A day may be given in one turn, and its time in another.
        if turns <= FEW or (type(value) is str and moment(value)):
            return type(pool := self.pool(step)) is Pool and value in pool
        index = self._index
        candidates = (turn for some in index.candidates(value) for turn in takewhile(turns.__gt__, some))
        return any(index.has(turn, value) for turn in candidates)

    def doubt(self, step: Step) -> Missing | None:
        """Returns why the user may have given a value that is not in their words."""
        self.turns_by(step)
        if not self._turns:
            return self._missing
        is_redacted = self._in_any_turn(step, REDACTED, lambda pool: pool.doubt is not None)
        return REDACTED if is_redacted else self.attachment(step)

    def attachment(self, step: Step) -> Missing | None:
        self.turns_by(step)
        return UNREAD_PART if self._first_attachment <= step.order else None

    def may_imply(self, value: Any, step: Step) -> bool:
        """Whether the user gave dates or numbers in words, such as "next Friday" or "half", that may mean the value."""
        sort = implicable_sort(value)
        return sort is not None and self._in_any_turn(step, sort, lambda pool: gives_in_words(pool.values[0], sort))

    def _in_any_turn(self, step: Step, name: Hashable, test: Callable[[Pool], bool]) -> bool:
        turns = self._index.table((UserWords, name), lambda pool: [test(pool)]).get(True)
        return bool(turns and turns[0] < self.turns_by(step))

    @lazy
    def _index(self) -> Index[int]:
        """In a long conversation or a batch, each step has a request of its own, so the turns are searched apart."""
        while self._unread:
            self._read(self._unread.pop())
        return Index(list(range(len(self._turns))), lambda turn: Pool([self._turns[turn]]))

    def turns_by(self, step: Step) -> int:
        """Returns how many of the turns had been said by the time of a step."""
        while self._unread and (not self._turns or self._unread[-1].order <= step.order):
            self._read(self._unread.pop())
        return bisect_right(self._positions, step.order)

    def _read(self, listener: Step) -> None:
        if isinstance(prompt := listener.prompt, Missing):
            self._missing = prompt
            return
        # What the first prompt holds was said before the run began.
        position = listener.order if self._any_read else -inf
        lines = []
        for message in listener.news:
            if message.role != "user":
                continue
            if message.has_attachment:
                self._first_attachment = min(self._first_attachment, position)
            if message.text and message.text not in self._said:
                self._said.add(message.text)
                lines.append(message.text)
        if lines:
            self._turns.append("\n".join(lines))
            self._last_lines.append(lines[-1])
            self._positions.append(position)
        self._any_read = True
