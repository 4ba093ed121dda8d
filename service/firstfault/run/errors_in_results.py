"""Recognise a tool result that reports a failure although the tool did not raise."""

from typing import Any, NamedTuple

from firstfault.values.english.prose import DID_NOT_HAPPEN, ERROR_MESSAGE, NO_ERROR

_SIGNAL_KEYS = frozenset({"error", "errors", "isError", "is_error", "success", "ok", "status"})


class Sign(NamedTuple):
    """The part of a result that reports a failure."""

    words: str
    """They quote nothing of the result."""
    may_be_data: bool = False
    """Whether a tool that only reads may just have found this, as it finds a failed job or a line in a log."""


ERROR_TEXT = Sign("the result is an error message", may_be_data=True)
FAILED_STATUS = Sign("output.status says that the action did not take place", may_be_data=True)


def sign_of_error(result: Any) -> Sign | None:
    if type(result) is str:
        return ERROR_TEXT if ERROR_MESSAGE.match(result) else None
    if type(result) is not dict or _SIGNAL_KEYS.isdisjoint(result):
        return None
    for flag in ("isError", "is_error"):
        if result.get(flag) is True:
            return Sign(f"output.{flag} is true")
    for flag in ("success", "ok"):
        if type(result.get(flag)) is bool:
            return None if result[flag] else Sign(f"output.{flag} is false")
    status = status.lower() if type(status := result.get("status")) is str else ""
    if status == "error":
        return Sign('output.status is "error"')
    return FAILED_STATUS if DID_NOT_HAPPEN.fullmatch(status) else _error_field(result)


def _error_field(result: dict[str, Any]) -> Sign | None:
    error = result.get("error")
    # A number here is as likely a margin of error.
    if error and type(error) in (str, dict, list, bool) and str(error).lower() not in NO_ERROR:
        return Sign("output.error is set")
    errors = result.get("errors")
    # Errors beside other data are a partial success, which only a contract can judge.
    if type(errors) is list and [key for key, value in result.items() if value] == ["errors"]:
        return Sign("output.errors is all that the result holds")
    if errors and type(errors) is list and "data" in result and result["data"] is None:  # GraphQL.
        return Sign("output.errors is set, and output.data is null")
    return None
