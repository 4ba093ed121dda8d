"""A tool ran with other arguments than the model gave it.

An id was rounded or lost its zeros, a number or a date changed, an argument was cut or left out, or the call got those
of another call. Defaults, converted types, redaction, and values that the application adds or rewrites are healthy.
Needs the arguments on the tool's span and in the model's reply.
"""

from collections.abc import Iterator
from typing import Any

from firstfault.config.settings import Settings
from firstfault.model.result import INPUT, Check, Result
from firstfault.run.exchanges import is_surely_paired
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.values.content import as_text, decode, holds_redaction
from firstfault.values.corruption import changed_id
from firstfault.values.dates import moment
from firstfault.values.english.fields import is_money, names_an_id, names_prose
from firstfault.values.equality import equal
from firstfault.values.numbers import number
from firstfault.values.statements import is_distinctive

CHECK = Check(id="altered_arguments", category="broken_loop")
MAX_PEERS = 16
MAX_DROPPED_CHARS = 100


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    calls = run.all(TOOL)
    for position, call in enumerate(calls):
        if not call.request or not is_surely_paired(run, call.request):
            continue
        asked, used = decode(call.request.call.content), call.input
        if asked == used or type(asked) is not dict or type(used) is not dict or holds_redaction([asked, used]):
            continue
        peers = calls[max(position - MAX_PEERS, 0) : position + MAX_PEERS]
        if what := _dropped(run, call, asked, used) or _damage(
            asked, used, [peer for peer in peers if peer.name == call.name and peer is not call]
        ):
            evidence = f"{call.label} did not run as the model asked: {what}"
            yield Result(CHECK, call, INPUT, "fail", evidence, mismatch=what)


def _dropped(run: Run, call: Step, asked: dict[str, Any], used: dict[str, Any]) -> str | None:
    """Only an argument of the tool's schema counts, since a framework takes out its own. A span may omit long texts."""
    schema = run.argument_schema(call)
    fields = schema.get("properties") if type(schema) is dict else None
    lost = [key for key in asked if key not in used and asked[key] and type(fields) is dict and key in fields]
    lost = [key for key in lost if not names_prose(key) and len(as_text(asked[key])) <= MAX_DROPPED_CHARS]
    return "an argument was left out" if lost and used.keys() < asked.keys() else None


def _damage(asked: dict[str, Any], used: dict[str, Any], peers: list[Step]) -> str | None:
    if how := changed_id(asked, used):
        return f"an id {how}"
    differing = [(value, used[key]) for key, value in asked.items() if key in used and not equal(value, used[key])]
    if differing and any(peer.request and decode(peer.request.call.content) == used for peer in peers):
        return "it has the arguments of another call"
    for key, value in asked.items():
        if key not in used or equal(value, used[key]):
            continue
        # Applications clamp page sizes and timeouts.
        if number(value) is not None and number(used[key]) is not None and (is_money(key) or names_an_id(key)):
            return "an amount or an id is another number"
        if _is_a_day(value) and _is_a_day(used[key]):
            return "a date is another day"
        if type(value) is str and type(used[key]) is str and is_distinctive(value) and value.startswith(used[key]):
            return "an id was cut short" if used[key] and value[len(used[key])].isalnum() else None
    return None


def _is_a_day(value: Any) -> bool:
    """A time of day may have been moved into another zone."""
    return type(value) is str and (when := moment(value)) is not None and when.minute is None
