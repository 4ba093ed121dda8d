"""What the user said. Every prompt repeats the conversation, so none is read before a check asks that far."""

from bisect import bisect_right

from firstfault.run.content import NOT_RECORDED, Missing
from firstfault.run.step import Step


class UserWords:
    def __init__(self, listeners: list[Step]) -> None:
        """`listeners` are the model calls of a run, or else its agents, in run order."""
        outermost = [step for step in listeners if not step.delegated]
        # Later executors are prompted with what earlier ones made, not by the user.
        self._unread = [step for step in reversed(outermost) if step.executor is outermost[0].executor]
        self._said: set[str] = set()
        self._text = ""
        self._lines: list[str] = []
        """What was read since the text was last asked for."""
        self._length = -1
        self._positions: list[float] = []
        self._lengths: list[int] = []
        """For each prompt that was read, how much of the text had been said by then."""
        self._missing = NOT_RECORDED

    def by(self, step: Step) -> str | Missing:
        """All that had been said by the time of a step, a message to a line."""
        while self._unread and (not self._said or self._unread[-1].order <= step.order):
            self._read(self._unread.pop())
        if not self._said:
            return self._missing
        if self._lines:
            self._text = "\n".join([self._text, *self._lines] if self._text else self._lines)
            self._lines.clear()
        return self._text[: self._lengths[max(bisect_right(self._positions, step.order) - 1, 0)]]

    def _read(self, listener: Step) -> None:
        if isinstance(prompt := listener.prompt, Missing):
            self._missing = prompt
            return
        for message in prompt:
            if message.role == "user" and message.text and message.text not in self._said:
                self._said.add(message.text)
                self._lines.append(message.text)
                self._length += len(message.text) + 1
        self._positions.append(listener.order)
        self._lengths.append(max(self._length, 0))
