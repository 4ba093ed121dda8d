"""What is written to the store. The service's buffer queues these as they are, so new fields need defaults."""

import msgspec

from firstfault.issues.identity import Cause
from firstfault.model.investigation import OutlineStep
from firstfault.model.report import Report

Term = tuple[str, str]
"""A facet and its value, such as a model and its name, or an outcome and the check that had it."""


class RunEntry(msgspec.Struct, array_like=True, tag="run", gc=False):
    trace: bytes
    started: int
    """0 if the trace does not say."""
    service: str
    workflow: str
    release: str
    verdict: str
    spans: int
    user: bytes | None
    session: bytes | None
    traits: bytes
    checks: bytes
    """Both are encoded terms. Most runs share theirs with others, so they are decoded once for a batch."""
    causes: list[Cause]
    example: bytes | None = None
    is_sequel: bool = False
    """Whether it is about spans that came after the rest had been deleted, and so only adds to what is known."""
    has_gaps: bool = False


class Feedback(msgspec.Struct, frozen=True, array_like=True, tag="feedback"):
    target: bytes
    """A trace id, or the shorter hash of a session id."""
    source: bytes
    """The hash of the feedback's name. A later verdict under the same name replaces this one."""
    liked: bool


class Example(msgspec.Struct):
    """A run that can be shown without its trace."""

    report: Report
    steps: list[OutlineStep]


Entry = RunEntry | Feedback
encode = msgspec.msgpack.Encoder().encode
decode_entries = msgspec.msgpack.Decoder(list[Entry]).decode
decode_terms = msgspec.msgpack.Decoder(list[Term]).decode
decode_example = msgspec.json.Decoder(Example).decode
