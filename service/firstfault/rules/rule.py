"""What a rule is, and how users write their own."""

from collections.abc import Callable, Iterable, Iterator
from inspect import cleandoc

import msgspec

from firstfault.config.settings import Settings
from firstfault.model.report import Severity
from firstfault.model.result import INPUT, OUTPUT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import Step


class Rule(msgspec.Struct, frozen=True):
    """A check that needs no contract file. It yields what fails or cannot be decided, and is silent on the rest."""

    check: Check
    manual: str
    apply: Callable[[Run, Settings], Iterable[Result]] | None = None
    review: Callable[[Run, Settings, list[Result]], Iterable[Result]] | None = None
    """For a rule that needs the other failures, once it is known which of them recovered."""


class Violation(msgspec.Struct, frozen=True):
    step: Step
    evidence: str
    """Exported as it is: keep content out of it."""
    at_input: bool = False
    """Whether the step's input is at fault, rather than its output."""
    unknown: bool = False
    """Whether the rule could not decide; `evidence` then says why."""


def rule(
    id: str,
    *,
    version: int = 1,
    category: str = "validation_failure",
    severity: Severity = "block",
    owner: str | None = None,
) -> Callable[[Callable[[Run], Iterable[Violation]]], Rule]:
    """Makes a rule of a function from a run to its violations. The function's docstring is the rule's manual."""
    check = Check(id=id, version=version, category=category, severity=severity, owner=owner, decides_verdict=True)

    def decorate(find: Callable[[Run], Iterable[Violation]]) -> Rule:
        def apply(run: Run, settings: Settings) -> Iterator[Result]:
            for found in find(run):
                if not isinstance(found.step, Step):
                    raise TypeError
                boundary = INPUT if found.at_input else OUTPUT
                yield Result(check, found.step, boundary, "unknown" if found.unknown else "fail", str(found.evidence))

        return Rule(check, cleandoc(find.__doc__ or "A rule with no description."), apply)

    return decorate
