"""A tool's span is green, but its result reports an error.

Recognised: a set `error` field, a result that holds only `errors` or has them beside a null `data`, `isError: true`,
`success` or `ok` false, a `status` of `error` (or one like `failed`, unless the tool only looks things up), and text
that opens like an error message. A result that merely mentions an error passes. Needs recorded results.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.redaction import literal
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import TOOL

CHECK = Check(id="inband_error", category="tool_error")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    for step in run.all(TOOL):
        if step.stop is None and (sign := step.reported_error):
            evidence = f"{step.label} returned an error in a green span: {sign}"
            if settings.show_values:
                evidence += f": {literal(step.output)}"
            yield Result(CHECK, step, OUTPUT, "fail", evidence)
