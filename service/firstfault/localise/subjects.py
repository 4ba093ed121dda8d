"""What a call is about, so that a retry can be told from a call about something else."""

import re
from collections.abc import Collection, Hashable
from typing import Any

from firstfault.run.errors_in_results import only_reads
from firstfault.run.lineage import MAX_ID_CHARS, is_distinctive
from firstfault.run.step import RETRIEVAL, Step
from firstfault.values.content import fingerprint, leaves
from firstfault.values.names import words

MAX_NAME_WORDS = 3
MAX_ERROR_CHARS = 2000

_ID_WORDS = frozenset("code guid id ids key no number ref reference sku uuid".split())
_ONLY_READ = frozenset("describe fetch find get inspect look lookup query read retrieve search show view".split())
"""Whatever such a tool returns, it has only reported it."""
_PER_ATTEMPT_WORDS = frozenset("approval attempt correlation idempotency nonce request token trace".split())
_PROSE_WORDS = frozenset(
    """
    body comment content description instructions keywords message note notes prompt q query question reason search
    subject summary task term text thought title
    """.split()
)
_PROGRAM_WORDS = frozenset("cmd code command expression script sql statement".split())
_QUANTITY_WORDS = frozenset(
    "amount count days limit max min offset page percent price qty quantity seconds size timeout total".split()
)
_OUTAGE = re.compile(
    r"time[d ]*out|deadline|connect|unavailable|unreachable|rate.?limit|overload|gateway|server error"
    r"|\b(?:down|429|50[0234])\b",
    re.IGNORECASE,
)
_REJECTION = re.compile(r"not[ _-]?found|no such|does not exist|unknown|invalid|malformed", re.IGNORECASE)


def is_lookup(step: Step) -> bool:
    """Whether a call changes nothing. Its name must say so, and its result must not be a receipt."""
    return step.kind is RETRIEVAL or (only_reads(step.name) and not _is_receipt(step))


def _is_receipt(step: Step) -> bool:
    """`list_item` acts if it returns `"status": "listed"`, `"listed": true` or one new `listing_id`."""
    verb, result = words(step.name)[0], step.output
    if type(result) is not dict or verb in _ONLY_READ or not only_reads(verb):
        return False
    done = {f"{verb}ed", f"{verb}d", "created"}
    given = set(map(fingerprint, leaves(step.input)))
    for key, value in result.items():
        named = words(key)
        is_done = (value is True and done.intersection(named)) or (
            key in ("status", "state") and type(value) is str and done.intersection(words(value))
        )
        is_new = names_an_id(key) and named[0] in (verb, f"{verb}ing") and fingerprint(value) not in given
        if is_done or is_new:
            return True
    return False


def subject_keys(step: Step, wrong: Collection[Hashable] = ()) -> tuple[str, ...]:
    """The arguments that a retry has to keep. `wrong` are the fingerprints of values that a check has rejected.

    An action keeps all but its prose, quantities, flags and per-attempt keys. A lookup may be rephrased more freely:
    it keeps its ids or, if it has none, its short names, such as a city.
    """
    arguments: dict[str, Any] = step.input
    named = {key: words(key) or [key] for key in sorted(arguments) if arguments[key] is not None}
    keys = [key for key in named if not is_per_attempt(key)]
    ids = [key for key in keys if _is_id(named[key], arguments[key])]
    if is_lookup(step):
        keys = ids or [key for key in keys if _is_name(named[key], arguments[key])]
    else:
        # Code is corrected after an error in it. After an outage, other code is another job.
        free = _PROSE_WORDS if _OUTAGE.search(_error_text(step)) else _PROSE_WORDS | _PROGRAM_WORDS
        keys = [k for k in keys if k in ids or not (named[k][-1] in free or _is_setting(named[k], arguments[k]))]
    return tuple([key for key in keys if not wrong or fingerprint(arguments[key]) not in wrong])


def blamed_keys(step: Step, keys: tuple[str, ...]) -> set[str]:
    """Those of `keys` that the step's error says were wrong, and which a retry may therefore correct.

    "Order A cannot be refunded" does not invite order B. So an id counts only if it was rejected as unknown or
    invalid, or if the tool is named after another id, which stays.
    """
    error = _error_text(step)
    if not error or _OUTAGE.search(error):
        return set()
    arguments, said = step.input, _stems(error)
    ids = {key for key in keys if _is_id(words(key) or [key], arguments[key])}
    main = {key for key in ids if _stems(key) & _stems(step.name)}
    blamed = {key for key in keys if said & _stems(key)}
    # An id's prefix says what it is, and errors use that word.
    blamed |= {key for key in ids if type(arguments[key]) is str and said & _stems(arguments[key][:MAX_ID_CHARS])}
    if _REJECTION.search(error):
        return blamed - main or blamed or set(keys)
    return blamed - (main or ids)


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words(text) if word not in _ID_WORDS and len(word) > 2}


def _error_text(step: Step) -> str:
    if step.succeeded:
        return ""
    raised = [event.attributes.get("exception.message") for event in step.span.events]
    said = [step.error, step.span.status_message, *raised, *leaves(step.output)]
    return " ".join([text for text in said if type(text) is str])[:MAX_ERROR_CHARS]


def names_an_id(field: str) -> bool:
    return not _ID_WORDS.isdisjoint(words(field)[-1:])


def names_prose(field: str) -> bool:
    return not _PROSE_WORDS.isdisjoint(words(field)[-1:])


def is_per_attempt(field: str) -> bool:
    """Whether an argument may differ between two attempts at the same thing."""
    return not _PER_ATTEMPT_WORDS.isdisjoint(words(field))


def _is_id(key: list[str], value: Any) -> bool:
    if len(key) == 1 and (key[0] in _PROSE_WORDS or key[0] in _PROGRAM_WORDS):
        return False
    is_date = type(value) is str and value[:4].isdigit() and value[4:5] == "-"
    return key[-1] in _ID_WORDS or (type(value) is str and is_distinctive(value) and not is_date)


def _is_name(key: list[str], value: Any) -> bool:
    is_text = key[-1] in _PROSE_WORDS or key[-1] in _PROGRAM_WORDS
    return type(value) is str and not is_text and len(value.split()) <= MAX_NAME_WORDS


def _is_setting(key: list[str], value: Any) -> bool:
    return type(value) is bool or type(value) is float or not _QUANTITY_WORDS.isdisjoint(key)
