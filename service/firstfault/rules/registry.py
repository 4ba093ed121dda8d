"""The built-in rules."""

from collections.abc import Callable, Iterable

from firstfault.checks.result import Check, Result
from firstfault.rules import failed_span, inband_error, starved_fan_in, tool_loop, undelivered_message
from firstfault.run.run import Run
from firstfault.settings import Settings

Rule = Callable[[Run, Settings], Iterable[Result]]
"""Yields what fails or cannot be decided. A rule has nothing to say about what passes."""

RULES: dict[Check, Rule] = {
    module.CHECK: module.apply for module in (failed_span, inband_error, tool_loop, undelivered_message, starved_fan_in)
}
