"""An issue's state, and when a resolved one has come back."""

from typing import Literal, NamedTuple

State = Literal["open", "resolved", "muted", "regressed"]
ACTIVE: tuple[State, ...] = ("open", "regressed")
ALERTING = ("new", "regressed", "spiking")
"""The events that someone is told of."""
ACTIONS: dict[str, tuple[State, str]] = {
    "resolve": ("resolved", "resolved"),
    "mute": ("muted", "muted"),
    "reopen": ("open", "reopened"),
}
"""What a person can do, with the state that follows and the name of the event."""
LISTS: dict[str, tuple[State, ...]] = {
    "open": ACTIVE,
    "regressed": ("regressed",),
    "resolved": ("resolved",),
    "muted": ("muted",),
    "all": (*ACTIVE, "resolved", "muted"),
}
"""The states that each value of a list's `state` shows."""


class Resolution(NamedTuple):
    time: int
    last_known_release: int
    """Releases are numbered as the store learns of them, so any higher number was unknown at that time."""
    awaits_release: bool
    """Whether the fix was yet to be released."""


def regresses(resolution: Resolution, started: int, release: int | None, newest_release: int | None) -> bool:
    """Returns whether a run with the issue shows that the fix has not held. `release` is None if it names none."""
    if release is not None and release > resolution.last_known_release:
        return True
    return not resolution.awaits_release and started > resolution.time and release in (None, newest_release)
