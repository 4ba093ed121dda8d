"""A channel is one thing that a destination is sent: a signal or, in a side channel, something made of our spans."""

from collections.abc import Callable
from typing import NamedTuple

from firstfault.config.service import Destination
from firstfault.otlp.envelope import SIGNALS, Signal
from firstfault.pipeline.export.sender import Sender


class Channel(NamedTuple):
    destination: Destination
    name: str
    """Its `signal` in logs and metrics. With the destination's label, it names a place in the queue."""
    signal: Signal
    """The queue that it reads."""
    sender: Sender
    select: Callable[[bytes], bytes] | None = None
    """For a side channel: cuts a request down to the spans for which the sender has something to send."""


def signal_channels(destination: Destination, sender: Sender) -> list[Channel]:
    return [Channel(destination, signal, signal, sender) for signal in SIGNALS]


def side_channel(destination: Destination, name: str, sender: Sender, select: Callable[[bytes], bytes]) -> Channel:
    """It keeps behind its destination's spans, if those are sent. It never holds up spans, senders or commits."""
    return Channel(destination, name, "traces", sender, select)
