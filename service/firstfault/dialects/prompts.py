"""Read a prompt without reading again what the one before it held.

Each prompt of an agent repeats the last and adds to it, so to parse them all in full would take quadratic time. The
repeat is recognised in its recorded form, and its messages are shared. Any other prompt is read whole.
"""

from functools import lru_cache
from typing import Any

from firstfault.dialects.messages import flattened_keys, read_keys, read_messages
from firstfault.run.messages import Messages, Transcript
from firstfault.run.step import Step
from firstfault.values.content import DROPPED, Missing, decode


def read_prompt(step: Step, recorded: Any) -> Messages:
    """Returns the messages of a list, or of JSON text."""
    before = _earlier(step)
    if before and (rest := _rest(before.recorded, recorded)) and not isinstance(added := read_messages(rest), Missing):
        return _keep(step, recorded, added, before)
    return _keep(step, recorded, read_messages(recorded), None)


def read_flattened_prompt(step: Step, prefix: str, skipped: frozenset[str] = frozenset()) -> Messages:
    """Returns the messages of attributes such as `prefix.0.role`."""
    if step.span.dropped_attributes:
        return DROPPED
    attributes, before = step.span.attributes, _earlier(step)
    keys = flattened_keys(attributes, prefix)
    recorded = dict(zip(keys, map(attributes.wire.__getitem__, keys), strict=True))
    if before and type(before.recorded) is dict and before.recorded.items() <= recorded.items():
        fresh = sorted(recorded.keys() - before.recorded.keys())
        # A new key may also add to an old message.
        places = {prefix + key[len(prefix) :].partition(".")[0] + "." for key in fresh}
        is_appended = places == {f"{prefix}{before.length + more}." for more in range(len(places))}
        if is_appended and not isinstance(added := read_keys(attributes, fresh, prefix, skipped), Missing):
            return _keep(step, recorded, added, before, before.length + len(places))
    length = len({key[len(prefix) :].partition(".")[0] for key in keys})
    return _keep(step, recorded, read_keys(attributes, keys, prefix, skipped), None, length)


def _earlier(step: Step) -> Transcript | None:
    return step.previous_model.transcript if step.previous_model else None


def _rest(earlier: Any, recorded: Any) -> Any:
    """Returns the items that a list has after all those of an earlier one, or None."""
    if type(earlier) is str and type(recorded) is str and earlier.startswith("[") and earlier.endswith("]"):
        end = len(earlier) - 1
        return (
            f"[{recorded[end + 1 :]}" if recorded[end : end + 1] == "," and recorded.startswith(earlier[:end]) else None
        )
    if type(earlier) is list and type(recorded) is list and recorded[: len(earlier)] == earlier:
        return recorded[len(earlier) :]
    return None


def _keep(step: Step, recorded: Any, added: Messages, before: Transcript | None, length: int = 0) -> Messages:
    if isinstance(added, Missing):
        return added
    messages = [*before.messages, *added] if before else added
    step.transcript, step.carried = Transcript(recorded, messages, length), len(messages) - len(added)
    if step.previous_model:
        step.previous_model.transcript = None  # Only the latest is needed, and a long run's copies add up.
    return messages


def instructions_in(recorded: Any) -> str:
    """Returns the text of instructions that were recorded as text, or as parts."""
    return _instructions_in_text(recorded) if type(recorded) is str else _text_of_parts(recorded)


# An application sends the same instructions with every call.
@lru_cache(maxsize=32)
def _instructions_in_text(recorded: str) -> str:
    parts = decode(recorded) if recorded.startswith(("[", "{")) else recorded
    return _text_of_parts(parts) or ("" if type(parts) is list else recorded)


def _text_of_parts(parts: Any) -> str:
    if type(parts) is dict:
        parts = parts.get("parts", [parts])
    listed = parts if type(parts) is list else [parts]
    texts = [part.get("content") or part.get("text") if type(part) is dict else part for part in listed]
    return "\n".join([text for text in texts if type(text) is str])
