"""Memory was recalled for another user than the run's.

The run's user is `user.id` or the like, on a span around the call. A tool or retrieval whose name speaks of memory was
asked for, or returned, entries under another user id of the same form. An id that the user, the instructions or an
earlier result gave is healthy, as when staff look up a customer. Needs recorded arguments or results.
"""

from collections.abc import Iterator
from typing import Any

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Outcome, Result
from firstfault.run.replies import vantage_of
from firstfault.run.run import Run
from firstfault.run.step import RETRIEVAL, TOOL
from firstfault.values.content import leaves, maps_in
from firstfault.values.english.acts import recalls_memory
from firstfault.values.english.names import vocabulary, words
from firstfault.values.statements import id_format

CHECK = Check(id="foreign_memory", category="state_error", recoverable=False)
_USER_KEYS = ("user.id", "enduser.id", "gen_ai.user.id", "langfuse.user.id", "user_id", "ai.telemetry.metadata.userId")
_OWNERS = (["user", "id"], ["userid"], ["user"], ["actor", "id"], ["owner", "id"], ["owner"], ["namespace"])
_SHARED = vocabulary(
    "agent all assistant default facts global memories org preferences public shared system team user users"
)


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    for call in (*run.all(TOOL), *run.all(RETRIEVAL)):
        if not recalls_memory(call.name) or not call.succeeded or call.role.effect == "write":
            continue
        user = next((str(one) for key in _USER_KEYS if type(one := run.context(call, key)) in (str, int)), None)
        owners = [one for one in _owners([call.input, call.output]) if user and one != user and _alike(one, user)]
        vantage = vantage_of(run, call)
        if any(run.origins.was_given(owner, vantage) is False for owner in owners):
            evidence = f"{call.label} recalled entries of another user than the run's"
            assumption = f"{call.shown_name} holds each user's own memory"
            outcome: Outcome = "unknown" if run.gaps else "fail"
            yield Result(CHECK, call, OUTPUT, outcome, evidence, assumption=assumption)


def _owners(values: list[Any]) -> Iterator[str]:
    for entry in maps_in(values):
        fields = [inner for key, inner in entry.items() if words(str(key)) in _OWNERS]
        yield from [str(owner) for owner in leaves(fields) if type(owner) in (str, int)]


def _alike(owner: str, user: str) -> bool:
    """A hashed user id, or a shared owner such as `system`, is not of the same form."""
    has_digits = any(map(str.isdigit, owner)) == any(map(str.isdigit, user))
    return (
        id_format(owner).removeprefix("long ") == id_format(user).removeprefix("long ")
        and has_digits
        and owner.lower() not in _SHARED
    )
