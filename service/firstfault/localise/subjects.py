"""What a call is about, so that a retry can be told from a call about something else."""

from collections.abc import Collection, Hashable
from typing import Any

from firstfault.run.call_texts import error_text, programs_of
from firstfault.run.step import MODEL, Step
from firstfault.values.content import fingerprint
from firstfault.values.english import fields, tools
from firstfault.values.english.names import words
from firstfault.values.english.prose import OUTAGE, REJECTION
from firstfault.values.programs import is_correction, is_sql
from firstfault.values.statements import MAX_ID_CHARS, is_distinctive

UNKNOWN_SUBJECT = object()
_URL_KEYS = ("url.full", "http.url")


def subject(step: Step, keys: tuple[str, ...]) -> Hashable:
    """Returns a key that all attempts at one thing share. For a call, that is its values at `keys`."""
    if step.is_call:
        if keys and type(step.input) is not dict:
            return UNKNOWN_SUBJECT
        return tuple([fingerprint(step.input.get(key)) for key in keys])
    if step.kind is MODEL:
        return step.agent or step.parent
    return step.parent, fingerprint(step.input), *[step.span.attributes.text(key) for key in _URL_KEYS]


def subject_keys(step: Step, wrong: Collection[Hashable] = (), *, only_reads: bool) -> tuple[str, ...]:
    """Returns the arguments that a retry has to keep. `wrong` are the fingerprints of values that a check rejected.

    A call keeps all but its prose, programs, quantities, flags and per-attempt keys. One that only reads may be
    rephrased more freely: if it has ids, it keeps just those.
    """
    if not step.is_call or type(step.input) is not dict:
        return ()
    arguments: dict[str, Any] = step.input
    # A program is corrected after an error in it. After an outage, another program is another job.
    programs = () if OUTAGE.search(error_text(step)) else programs_of(step)
    keys = [key for key in sorted(arguments) if arguments[key] is not None and not fields.is_per_attempt(key)]
    keys = [key for key in keys if key not in programs]
    ids = [key for key in keys if is_id(key, arguments[key])]
    keys = ids if only_reads and ids else [key for key in keys if key in ids or not _is_free(key, arguments[key])]
    return tuple([key for key in keys if not wrong or fingerprint(arguments[key]) not in wrong])


def does_the_same_job(failed: Step, later: Step) -> bool:
    """Whether each command, query or piece of code of the later call is a correction of the failed call's."""
    ours = programs_of(failed) if failed.is_call else {}
    if not ours or type(later.input) not in (dict, str):
        return True
    theirs, error = programs_of(later), error_text(failed)
    return all(
        is_correction(text, theirs.get(key, ""), error, shell=tools.takes_a_command(failed.name, key))
        for key, text in ours.items()
    )


def blamed_keys(step: Step, keys: tuple[str, ...]) -> set[str]:
    """Returns those of `keys` that the step's error says were wrong, and which a retry may therefore correct.

    "Order A cannot be refunded" does not invite order B. So an id counts only if it was rejected as unknown or
    invalid, or if the tool is named after another id, which stays.
    """
    error = error_text(step)
    if not error or OUTAGE.search(error):
        return set()
    arguments, said = step.input, _stems(error)
    ids = {key for key in keys if is_id(key, arguments[key])}
    main = {key for key in ids if _stems(key) & _stems(step.name)}
    blamed = {key for key in keys if said & _stems(key) or f"'{key}'" in error or f'"{key}"' in error}
    # An id's prefix says what it is, and errors use that word.
    blamed |= {key for key in ids if type(arguments[key]) is str and said & _stems(arguments[key][:MAX_ID_CHARS])}
    if REJECTION.search(error):
        return blamed - main or blamed or set(keys)
    return blamed - (main or ids)


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words(text) if word not in fields.ID_WORDS and len(word) > 2}


def is_id(key: str, value: Any) -> bool:
    if len(words(key)) == 1 and (fields.names_prose(key) or fields.names_a_program(key)):
        return False
    is_date = type(value) is str and value[:4].isdigit() and value[4:5] == "-"
    return fields.names_an_id(key) or (type(value) is str and is_distinctive(value) and not is_date)


def _is_free(key: str, value: Any) -> bool:
    if fields.names_prose(key):
        return not (type(value) is str and is_sql(value))
    return type(value) is bool or type(value) is float or fields.names_a_setting(key)
