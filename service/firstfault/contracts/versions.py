"""Which versions of a workflow a contract file, or one check of it, was written for."""

import re

from firstfault.otlp.patterns import Names
from firstfault.run.run import Run
from firstfault.run.step import Step
from firstfault.values.content import Missing

_NUMBERED = re.compile(r"v?(\d{1,18}(?:[.-]\d{1,18})*)", re.ASCII)


def numbers(version: str) -> tuple[int, ...] | None:
    """The leading numbers of a version or a date, for ordering. 2.0 is 2."""
    match = _NUMBERED.match(version)
    if match is None:
        return None
    parts = [int(part) for part in re.split("[.-]", match[1])]
    while parts and not parts[-1]:
        parts.pop()
    return tuple(parts)


class WorkflowVersions:
    def __init__(self, attribute: str, covered: list[str]) -> None:
        self._attribute = attribute
        self._covered = Names(covered) if covered else None
        self.tied = bool(covered)

    def mismatch(self, run: Run, step: Step) -> Missing | None:
        """Why the file cannot be applied to the run that has this step."""
        if self._covered is None:
            return None
        version = self._version(run, step)
        if isinstance(version, Missing):
            return version
        return None if version in self._covered else Missing(f"no contract file covers this {self._attribute}")

    def too_old(self, run: Run, step: Step, since: str) -> Missing | None:
        """Why a check that needs version `since` cannot be decided at this step."""
        version = self._version(run, step)
        if isinstance(version, Missing):
            return version
        ordered = numbers(version)
        if ordered is None:
            return Missing(f"{self._attribute} does not start with a number, so it cannot be compared with {since}")
        return (
            Missing(f"the check needs {self._attribute} {since} or later") if ordered < (numbers(since) or ()) else None
        )

    def _version(self, run: Run, step: Step) -> str | Missing:
        value = run.context(step, self._attribute)
        return str(value) if type(value) in (str, int, float) else Missing(f"{self._attribute} is not recorded")
