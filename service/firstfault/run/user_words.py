"""What the user said. Every prompt repeats the conversation, so none is read before a check asks that far."""

from bisect import bisect_right
from itertools import islice

from firstfault.run.content import NOT_RECORDED, Missing
from firstfault.run.step import Step


class UserWords:
    def __init__(self, listeners: list[Step]) -> None:
        """`listeners` are the model calls of a run, or else its agents, in run order."""
        outermost = [step for step in listeners if not step.delegated]
        # Later executors are prompted with what earlier ones made, not by the user.
        self._unread = [step for step in reversed(outermost) if step.executor is outermost[0].executor]
        self._said: dict[str, None] = {}
        self._positions: list[float] = []
        self._counts: list[int] = []
        """For each prompt that was read, how many messages had been said by then."""
        self._missing = NOT_RECORDED
        self._latest = 0, ""

    def by(self, step: Step) -> str | Missing:
        """All that had been said by the time of a step, a message to a line."""
        while self._unread and (not self._said or self._unread[-1].order <= step.order):
            self._read(self._unread.pop())
        if not self._said:
            return self._missing
        count = self._counts[max(bisect_right(self._positions, step.order) - 1, 0)]
        if count != self._latest[0]:
            self._latest = count, "\n".join(islice(self._said, count))
        return self._latest[1]

    def _read(self, listener: Step) -> None:
        if isinstance(prompt := listener.prompt, Missing):
            self._missing = prompt
            return
        for message in prompt:
            if message.role == "user" and message.text:
                self._said[message.text] = None
        self._positions.append(listener.order)
        self._counts.append(len(self._said))
