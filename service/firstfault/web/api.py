"""The JSON API."""

import msgspec

from firstfault.errors import InputError
from firstfault.files.limits import MAX_LISTED_PROBLEMS
from firstfault.issues.feedback import read_feedback
from firstfault.issues.store import details, listing
from firstfault.issues.store.bulk import chunks
from firstfault.pipeline.protocol import JSON
from firstfault.web.exchange import Reply, Visit


class _Change(msgspec.Struct, forbid_unknown_fields=True):
    reason: str = ""
    next_release: bool = False


def _json(value: object) -> Reply:
    return Reply(msgspec.json.encode(value), JSON)


def issue_list(visit: Visit) -> Reply:
    selection = visit.selection()
    with visit.store.reading() as connection:
        return _json(listing.listing(connection, selection, visit.now).issues)


def issue(visit: Visit, prefix: str) -> Reply:
    with visit.store.reading() as connection:
        return _json(details.issue_detail(connection, prefix, visit.now, show_values=visit.config.show_values))


def run(visit: Visit, prefix: str) -> Reply:
    with visit.store.reading() as connection:
        return _json(details.run_detail(connection, prefix, visit.now, show_values=visit.config.show_values))


def change(visit: Visit, prefix: str, action: str) -> Reply:
    try:
        asked = msgspec.json.decode(visit.body or b"{}", type=_Change)
    except ValueError as error:
        raise InputError(f"the body must be JSON, with at most a reason and next_release: {error}") from None
    next_release = action == "resolve" and asked.next_release
    return issue(visit, visit.store.change_state(prefix, action, asked.reason, visit.now, next_release=next_release))


def feedback(visit: Visit) -> Reply:
    """A bad item costs only itself. The reply does not say which runs are known, since senders may read nothing."""
    try:
        liked_from = float(visit.query["liked-from"]) if "liked-from" in visit.query else None
    except ValueError:
        raise InputError("liked-from must be a number") from None
    bad: list[str] = []
    pseudonyms = visit.store.pseudonyms
    given = read_feedback(
        visit.body, pseudonyms, lambda line, problem: bad.append(f"item {line}: {problem}"), liked_from
    )
    if not given:
        raise InputError(bad[0] if bad else "the body holds no feedback")
    for chunk in chunks(given):
        visit.store.add(chunk, visit.now)
    return _json({"accepted": len(given), "rejected": len(bad), "problems": bad[:MAX_LISTED_PROBLEMS]})
