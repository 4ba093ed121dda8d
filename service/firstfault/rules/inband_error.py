"""A tool's span is green, but its result reports an error.

Recognised: a set `error` field, a result that holds only `errors` or has them beside a null `data`, `isError: true`,
`success` or `ok` false, and a `status` of `error`. A result that merely mentions an error passes.

Two more signs depend on the tool's role. A `status` such as `failed` is data if the tool only reads; it blocks if the
tool is declared or recorded as writing, and warns if only its name says so. Text that opens like an error message
warns, and blocks for a tool that is declared as writing. Needs recorded results.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.redaction import literal
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.errors_in_results import ERROR_TEXT, FAILED_STATUS, Sign
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.values.english.tools import may_act_after_all

CHECK = Check(id="inband_error", category="tool_error", version=2)


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    for step in run.all(TOOL):
        sign = step.sign_of_error if step.stop is None else None
        if sign is None:
            continue
        evidence = f"{step.label} returned an error in a green span: {sign.words}"
        if settings.show_values:
            evidence += f": {literal(step.output)}"
        if step.reported_error:
            yield Result(CHECK, step, OUTPUT, "fail", evidence, assumption=_assumption(step, sign), mismatch=sign.words)
        elif step.role.is_guess and sign is FAILED_STATUS and may_act_after_all(step.name):
            # `load_wallet` may well write. The run passes, but whoever reads its report learns what to declare.
            guess = step.role.assumption(step.shown_name)
            yield Result(CHECK, step, OUTPUT, "fail", evidence, severity="info", assumption=guess, mismatch=sign.words)


def _assumption(step: Step, sign: Sign) -> str | None:
    role = step.role
    if sign is ERROR_TEXT and (role.effect, role.basis) != ("write", "declared"):
        return "the text is the tool's own error, and not content that it returned"
    if sign is FAILED_STATUS and role.is_guess:
        return f"the status is that of the call to {step.shown_name}, which no `tools` entry declares"
    return None
