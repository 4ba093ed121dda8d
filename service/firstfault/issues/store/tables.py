"""The tables, as they are in the current format. To change them, see formats.py."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, MetaData, Table, Text, UniqueConstraint
from sqlalchemy.types import TypeEngine

from firstfault.issues.rows import DISLIKED

metadata = MetaData()


def _table(name: str, key: str, /, *, clustered: bool = False, **columns: type[TypeEngine[Any]]) -> Table:
    """`key` names the primary key's columns. A lone `number` is given by the database. Only a hash may be null."""
    made = [
        Column(column, kind, primary_key=column in key.split(), nullable=column.endswith("_hash"))
        for column, kind in columns.items()
    ]
    return Table(f"firstfault_{name}", metadata, *made, sqlite_with_rowid=not clustered)


facts = _table("facts", "name", name=Text, value=Text)

workflows = _table("workflows", "number", number=Integer, name=Text, service=Text)
releases = _table(
    "releases", "number", number=Integer, name=Text, service=Text, first_run=BigInteger, last_run=BigInteger
)
terms = _table("terms", "number", number=Integer, name=Text, facet=Text)
for _names, _scope in ((workflows, "service"), (releases, "service"), (terms, "facet")):
    _names.append_constraint(UniqueConstraint("name", _scope))

# The columns are those of `Row`, in its order.
runs = _table(
    "runs",
    "trace",
    trace=LargeBinary,
    started=BigInteger,
    workflow=Integer,
    release=Integer,
    verdict=Text,
    spans=Integer,
    user_hash=LargeBinary,
    session_hash=LargeBinary,
    traits=LargeBinary,
    checks=LargeBinary,
    issues=LargeBinary,
    opinion=Integer,
)
_in_session, _disliked = runs.c.session_hash.is_not(None), runs.c.opinion == DISLIKED
Index("firstfault_runs_by_session", runs.c.session_hash, sqlite_where=_in_session, postgresql_where=_in_session)
Index("firstfault_disliked_runs", runs.c.workflow, runs.c.started, sqlite_where=_disliked, postgresql_where=_disliked)

# One for each issue of each run.
hits = _table(
    "hits",
    "issue started trace",
    clustered=True,
    issue=Integer,
    started=BigInteger,
    trace=LargeBinary,
    release=Integer,
    user_hash=LargeBinary,
)
tallies = _table(
    "tallies",
    "kind subject term hour",
    clustered=True,
    kind=Integer,
    subject=Integer,
    term=Integer,
    hour=Integer,
    runs=BigInteger,
)
issues = _table(
    "issues",
    "number",
    number=Integer,
    id=Text,
    workflow=Integer,
    check_id=Text,
    step=Text,
    mismatch=Text,
    owner=Text,
    severity=Text,
    runs_ever=BigInteger,
    first_seen=BigInteger,
    last_seen=BigInteger,
    state=Text,
    reason=Text,
    changed=BigInteger,
    last_known_release=Integer,
    awaits_release=Boolean,
    spiked=BigInteger,
)
issues.append_constraint(UniqueConstraint("id"))
examples = _table("examples", "issue trace", issue=Integer, trace=LargeBinary, started=BigInteger, body=LargeBinary)
feedback = _table(
    "feedback", "target source", clustered=True, target=LargeBinary, source=LargeBinary, liked=Boolean, time=BigInteger
)

# An event that alerts is `untold` until each route has a notice of it. A notice is deleted when it joins a message.
events = _table(
    "events", "number", number=Integer, issue=Integer, kind=Text, time=BigInteger, note=Text, untold=Boolean
)
Index("firstfault_events_by_issue", events.c.issue)
notices = _table("notices", "route event", route=Text, event=Integer)
messages = _table(
    "messages",
    "id",
    id=Text,
    route=Text,
    body=LargeBinary,
    is_digest=Boolean,
    made=BigInteger,
    due=BigInteger,
    attempts=Integer,
    done=Boolean,
)
