"""The built-in rules, and those that installed packages add."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points

from firstfault.errors import ConfigError, suggestion
from firstfault.rules import (
    budget,
    empty_retrieval,
    failed_evaluation,
    failed_span,
    handoff_loop,
    inband_error,
    incomplete_output,
    incomplete_task,
    injected_fault,
    invalid_arguments,
    retry_exhaustion,
    stagnation,
    starved_fan_in,
    timeout,
    tool_loop,
    undefined_tool,
    undelivered_message,
)
from firstfault.rules.claims import (
    ignored_failure,
    partial_as_whole,
    unbacked_claim,
    unfounded_figure,
    unretrieved_citation,
)
from firstfault.rules.coding import (
    destroyed_work,
    false_test_claim,
    phantom_change,
    placeholder_overwrite,
    weakened_test,
)
from firstfault.rules.loop import altered_arguments, altered_result, dropped_call, replayed_call, unawaited_tool
from firstfault.rules.prompt import foreign_memory, lost_input, lost_instructions, unfilled_template
from firstfault.rules.reply import (
    call_as_text,
    empty_reply,
    error_as_reply,
    leaked_reasoning,
    repeated_reply,
    step_limit,
    wrong_language,
)
from firstfault.rules.request import forbidden_action, hijack, misread_amount
from firstfault.rules.rule import Rule
from firstfault.rules.sql import missing_filter, misspelt_literal, reversed_ranking, wrong_period

ENTRY_POINT_GROUP = "firstfault.rules"

BUILT_IN = [
    Rule(module.CHECK, str(module.__doc__).strip(), getattr(module, "apply", None), getattr(module, "review", None))
    for module in (
        failed_span,
        inband_error,
        retry_exhaustion,
        timeout,
        invalid_arguments,
        undefined_tool,
        incomplete_output,
        empty_retrieval,
        tool_loop,
        handoff_loop,
        stagnation,
        undelivered_message,
        starved_fan_in,
        lost_instructions,
        lost_input,
        unfilled_template,
        foreign_memory,
        dropped_call,
        replayed_call,
        altered_arguments,
        altered_result,
        unawaited_tool,
        empty_reply,
        call_as_text,
        leaked_reasoning,
        error_as_reply,
        step_limit,
        repeated_reply,
        wrong_language,
        unbacked_claim,
        ignored_failure,
        unretrieved_citation,
        partial_as_whole,
        unfounded_figure,
        hijack,
        forbidden_action,
        misread_amount,
        false_test_claim,
        phantom_change,
        weakened_test,
        placeholder_overwrite,
        destroyed_work,
        wrong_period,
        missing_filter,
        misspelt_literal,
        reversed_ranking,
        budget,
        injected_fault,
        failed_evaluation,
        incomplete_task,
    )
]


@cache
def _installed() -> list[Rule]:
    rules = []
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            loaded = entry.load()
        except Exception as error:
            raise ConfigError(f"the rule {entry.value} cannot be loaded: {type(error).__name__}: {error}") from error
        if not isinstance(loaded, Rule):
            raise ConfigError(f"the entry point {entry.value} is no rule; decorate it with @firstfault.rule(...)")
        rules.append(loaded)
    return rules


def all_rules(added: Iterable[Rule] = ()) -> dict[str, Rule]:
    """By id: the built-in rules, the installed ones, and `added`."""
    rules: dict[str, Rule] = {}
    for rule in (*BUILT_IN, *_installed(), *added):
        if rules.setdefault(rule.check.id, rule) is not rule:
            raise ConfigError(f"two rules have the id '{rule.check.id}'; rename one of them")
    return rules


def no_such_rule(name: str, known: Iterable[str]) -> str:
    return f"no rule is called '{name}'; {suggestion(name, known)}"


def enabled_rules(disabled: Iterable[str], added: Iterable[Rule] = ()) -> list[Rule]:
    rules = all_rules(added)
    for name in disabled:
        if name not in rules:
            raise ConfigError(f"disabled_rules: {no_such_rule(name, rules)}")
    return [rule for name, rule in rules.items() if name not in disabled]
