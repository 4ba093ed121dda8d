"""How much to send to a destination at once, and how long to pause when it fails. No I/O and no clock."""

import random

MAX_DELAY_SECONDS = 600
MAX_PATIENCE = 8
_FIRST_PAUSE_SECONDS = 0.25
_FAILURES_BEFORE_SHRINKING = 6


class Pace:
    def __init__(self, max_bytes: float, timeout: float, max_backoff: float) -> None:
        self._max_bytes, self._timeout, self._max_backoff = max_bytes, timeout, max_backoff
        self.request_bytes = max_bytes
        """The most that the next request may hold, unless it is a single item."""
        self.patience = 1
        """How many times the destination's `timeout` the next request is given."""
        self._failures = 0

    def pause(self, step: int) -> float:
        """Returns a pause that doubles with each step, with jitter so that replicas do not retry together."""
        return min(self._max_backoff, _FIRST_PAUSE_SECONDS * 2.0 ** min(step, 20)) * random.uniform(0.5, 1)

    def note_failure(self, delay: float = 0) -> float:
        """Returns how long to back off. `delay` is what the backend asked for."""
        self._failures += 1
        return max(self.pause(self._failures - 1), min(delay, MAX_DELAY_SECONDS))

    def note_timeout(self, size: int, *, alone: bool) -> None:
        """A single item cannot be made smaller, so it gets more time."""
        if alone:
            self.patience = min(2 * self.patience, MAX_PATIENCE)
        else:
            self.request_bytes = size / 2

    def note_outage(self, size: int) -> None:
        """A rate limit or a proxy may turn away every request of this size, in the words of an outage."""
        if self._failures >= _FAILURES_BEFORE_SHRINKING:
            self.request_bytes = min(self.request_bytes, size / 2)

    def note_success(self, size: int, seconds: float) -> None:
        """Requests grow again: quickly if this one had time to spare, and otherwise with care."""
        self._failures = 0
        if seconds < self._timeout:
            self.patience = 1
            growth = 2 if seconds < self._timeout / 3 else 1.1
            self.request_bytes = min(self._max_bytes, max(1.05 * self.request_bytes, growth * size))
