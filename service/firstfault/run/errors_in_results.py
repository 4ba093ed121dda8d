"""Recognise a tool result that reports a failure although the tool did not raise."""

import re
from functools import lru_cache
from typing import Any

from firstfault.values.names import words

_READING_VERBS = frozenset(
    """
    check describe fetch find get inspect list load look lookup poll query read retrieve search show status tail
    view wait watch
    """.split()
)
_READING_NOUNS = frozenset("details get history info log logs lookup search state status".split())
_WRITING_VERBS = frozenset(
    """
    add advance append apply assign cancel change clear create delete edit erase flip insert mark modify move patch
    post publish purge push put record remove replace reset restore save send set store submit switch sync toggle
    truncate update upload wipe write
    """.split()
)
_ERROR_TEXT = re.compile(
    r"\s*(?:(?:Error|ERROR|error|Exception|[A-Z]\w*(?:Error|Exception))\s*(?::|\(['\"])"
    r"|Error (?:executing|calling|running|invoking)\b|An error occurred\b|Traceback \(most recent call last\))"
)
_NO_ERROR = frozenset({"none", "null", "no", "false", "ok", "success", "0", "n/a", "no error"})
# A refusal, such as "declined" or "denied", is left out: for an approval or a payment it is a proper answer.
_DID_NOT_HAPPEN = re.compile(
    r"(?:\w+[_-])?(?:failed|failure|error|errored)|exception|unsuccessful|aborted|crashed|timed?[_ -]?out"
    r"|unavailable|unreachable|undeliver(?:ed|able)|not[_ -](?:sent|delivered)|bounced"
)
_SIGNAL_KEYS = frozenset({"error", "errors", "isError", "is_error", "success", "ok", "status"})


@lru_cache(maxsize=1024)
def only_reads(tool: str) -> bool:
    """Whether a tool's name says that calling it changes nothing. `check_in` and `find_and_replace` do not."""
    named = words(tool)
    if {"and", "or", "in", "out"}.intersection(named):
        return False
    return bool(named) and (
        named[0] in _READING_VERBS or (named[-1] in _READING_NOUNS and _WRITING_VERBS.isdisjoint(named))
    )


def reported_error(tool: str, result: Any) -> str | None:
    """Which part of the result reports the failure, in words that quote none of it."""
    if type(result) is str:
        is_error = _ERROR_TEXT.match(result) and not ({"log", "logs"}.intersection(words(tool)) and only_reads(tool))
        return "the result is an error message" if is_error else None
    if type(result) is not dict or _SIGNAL_KEYS.isdisjoint(result):
        return None
    for flag in ("isError", "is_error"):
        if result.get(flag) is True:
            return f"output.{flag} is true"
    for flag in ("success", "ok"):
        if type(result.get(flag)) is bool:
            return None if result[flag] else f"output.{flag} is false"
    status = status.lower() if type(status := result.get("status")) is str else ""
    if status == "error":
        return 'output.status is "error"'
    if _DID_NOT_HAPPEN.fullmatch(status) and not status.startswith(("no_", "no-")):
        # Asked about a failed job or payment, a lookup that says so has worked.
        return None if only_reads(tool) else "output.status says that the action did not take place"
    return _error_field(result)


def _error_field(result: dict[str, Any]) -> str | None:
    error = result.get("error")
    # A number here is as likely a margin of error.
    if error and type(error) in (str, dict, list, bool) and str(error).lower() not in _NO_ERROR:
        return "output.error is set"
    errors = result.get("errors")
    # Errors beside other data are a partial success, which only a contract can judge.
    if type(errors) is list and [key for key, value in result.items() if value] == ["errors"]:
        return "output.errors is all that the result holds"
    if errors and type(errors) is list and "data" in result and result["data"] is None:  # GraphQL.
        return "output.errors is set, and output.data is null"
    return None
