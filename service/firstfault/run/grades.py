"""What outside evaluators said about a step."""

import msgspec

WHOLE_TRACE = ""
"""Stands for the root's span id until the root is known."""


class Grade(msgspec.Struct, frozen=True, kw_only=True):
    """One run of a grader, or one judgement by a person."""

    name: str
    score: float | None = None
    label: str = ""
    explanation: str = ""
    failed: bool = False
    """Whether the grader itself failed, which says nothing about the step."""
    grader_version: str = ""
    rubric: str = ""
    reference_id: str = ""
    reference_version: str = ""
    reviewer: str | None = None
    """Set if a person gave this grade; empty if they are not named."""


class Grading(msgspec.Struct, eq=False):
    """All the grades of one name at one span."""

    name: str
    span_id: str
    runs: list[Grade] = []
    override: Grade | None = None
    """The latest that a person gave."""
    outcome: str | None = None
    """Set by the check that judges it, so that it is judged once."""


Gradings = dict[str, dict[str, Grading]]
"""By the id of the judged span, and then by name."""


def at_root(gradings: Gradings, root_id: str) -> Gradings:
    """Puts the grades of the whole trace on its root."""
    for name, grading in gradings.pop(WHOLE_TRACE, {}).items():
        there = gradings.setdefault(root_id, {}).setdefault(name, Grading(name, root_id))
        there.runs += grading.runs
        there.override = grading.override or there.override
    return gradings
