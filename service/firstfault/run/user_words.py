"""What the user said. Every prompt repeats the conversation, so none is read before a check asks that far."""

from bisect import bisect_right
from math import inf

from firstfault.run.step import Step
from firstfault.values.content import NOT_RECORDED, Missing


class UserWords:
    def __init__(self, listeners: list[Step]) -> None:
        """`listeners` are the model calls of a run, or else its agents, in run order."""
        outermost = [step for step in listeners if not step.delegated]
        # Later executors are prompted with what earlier ones made, not by the user.
        self._unread = [step for step in reversed(outermost) if step.executor is outermost[0].executor]
        self._said: set[str] = set()
        self.turns: list[str] = []
        """What each prompt added, of those that were read and added anything."""
        self._positions: list[float] = []
        self._lengths: list[int] = []
        """For each turn, where in the run it was heard, and how much had been said by its end."""
        self._text, self._joined = "", 0
        """So many turns as one text."""
        self._latest = ""
        """What `by` gave last. The steps of one turn share it."""
        self._any_read = False
        self._missing = NOT_RECORDED

    def by(self, step: Step) -> str | Missing:
        """All that had been said by the time of a step, a message to a line."""
        if not (turns := self.turns_by(step)):
            return "" if self.turns else self._missing
        if len(self._latest) != self._lengths[turns - 1]:
            if turns > self._joined:
                # Python extends a text in place if nothing else refers to it.
                text, self._text, self._latest = self._text, "", ""
                text += "\n" * bool(text) + "\n".join(self.turns[self._joined :])
                self._text, self._joined = text, len(self.turns)
            self._latest = self._text[: self._lengths[turns - 1]]
        return self._latest

    def turns_by(self, step: Step) -> int:
        """How many of the turns had been said by the time of a step."""
        while self._unread and (not self.turns or self._unread[-1].order <= step.order):
            self._read(self._unread.pop())
        return bisect_right(self._positions, step.order)

    def all_turns(self) -> list[str]:
        while self._unread:
            self._read(self._unread.pop())
        return self.turns

    def _read(self, listener: Step) -> None:
        if isinstance(prompt := listener.prompt, Missing):
            self._missing = prompt
            return
        lines = []
        for message in prompt:
            if message.role == "user" and message.text and message.text not in self._said:
                self._said.add(message.text)
                lines.append(message.text)
        if lines:
            self.turns.append("\n".join(lines))
            # What the first prompt holds was said before the run began.
            self._positions.append(listener.order if self._any_read else -inf)
            self._lengths.append(len(self.turns[-1]) + (self._lengths[-1] + 1 if self._lengths else 0))
        self._any_read = True
