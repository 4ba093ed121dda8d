"""From events to messages, and who sends each. It is all in the store, so it holds across restarts and replicas."""

import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from firstfault.issues.alerts.bodies import Alert, slack_body, webhook_body
from firstfault.issues.alerts.pacing import WINDOW, plan
from firstfault.issues.alerts.routes import Route
from firstfault.issues.states import ACTIVE
from firstfault.issues.store import bulk
from firstfault.issues.store.listing import ISSUES, described
from firstfault.issues.store.tables import events, issues, messages, notices
from firstfault.issues.times import DAY, MINUTE, as_datetime
from firstfault.issues.views import Links

STALE = DAY
"""What could not be told within this time is no news any more."""
LEASE = MINUTE
"""A message whose sender has not reported back by then goes to another. It is longer than an attempt may take."""


class Message(NamedTuple):
    id: str
    body: bytes
    made: int
    attempts: int


def has_work(connection: Connection, route: Route, now: int) -> bool:
    """Returns whether it is worth taking the write lock."""
    queries = (
        select(events.c.number).where(events.c.untold),
        select(notices.c.event).where(notices.c.route == route.name),
        _unsent(route).where(messages.c.due <= now),
    )
    return any(connection.execute(query.limit(1)).first() for query in queries)


def route_events(connection: Connection, routes: Sequence[Route], wait: int, now: int) -> None:
    """Once the oldest untold event has waited, gives each route a notice of all that concern its owners."""
    query = select(events.c.number, events.c.time, events.c.kind, issues.c.owner, issues.c.runs_ever)
    untold = connection.execute(
        query.join_from(events, issues, events.c.issue == issues.c.number).where(events.c.untold)
    ).all()
    if not untold or now - min(event.time for event in untold) < wait:
        return
    news = [event for event in untold if event.runs_ever and now - event.time < STALE]
    bulk.insert(connection, notices, [(to.name, one.number) for one in news for to in routes if one.owner in to.owners])
    # A late span has disproved these, so the issue is new again if it ever returns.
    for chunk in bulk.chunks([event.number for event in untold if event.kind == "new" and not event.runs_ever]):
        connection.execute(events.delete().where(events.c.number.in_(chunk)))
    connection.execute(events.update().where(events.c.untold), {"untold": False})


def compose(connection: Connection, route: Route, links: Links, now: int) -> None:
    """Turns a route's notices into messages, unless a storm has them wait for the next digest."""
    own = notices.c.route == route.name
    waiting = connection.execute(select(events).where(events.c.number.in_(select(notices.c.event).where(own)))).all()
    recent = select(messages.c.made, messages.c.is_digest).where(messages.c.route == route.name)
    earlier = [(one.made, one.is_digest) for one in connection.execute(recent.where(messages.c.made > now - WINDOW))]
    # While a route is down, its events gather here, so that it gets a digest and not a flood when it is back.
    is_behind = connection.execute(_unsent(route).limit(1)).first() is not None
    if not waiting or is_behind or (how := plan(len(waiting), earlier, now)) == "wait":
        return
    alerts = _alerts(connection, sorted(waiting, key=lambda event: event.number), now)
    is_digest = how == "digest" and bool(alerts)
    write = webhook_body if route.secret else slack_body
    bodies = [
        write(part, links, is_digest=is_digest) for part in ([alerts] if is_digest else [[one] for one in alerts])
    ]
    made = [(f"msg_{uuid.uuid4().hex}", route.name, body, is_digest, now, now, 0, False) for body in bodies]
    bulk.insert(connection, messages, made)
    connection.execute(notices.delete().where(own))


def _alerts(connection: Connection, waiting: Sequence[Any], now: int) -> list[Alert]:
    """Returns the alerts whose issues nobody has muted or resolved in the meantime."""
    active = ISSUES.where(issues.c.state.in_(ACTIVE))
    found = bulk.among(connection, active, issues.c.number, {event.issue for event in waiting})
    views = dict(zip([row.number for row in found], described(connection, found, now), strict=True))
    return [Alert(one.kind, as_datetime(one.time), one.note, views[one.issue]) for one in waiting if one.issue in views]


def claim(connection: Connection, route: Route, now: int) -> Message | None:
    """Returns the route's next message, which is then ours to send. A route has one sender at a time."""
    found = connection.execute(_unsent(route).order_by(messages.c.due.desc(), messages.c.id).limit(1)).first()
    if found is None or found.due > now:
        return None
    _update(connection, found.id, due=now + LEASE, attempts=found.attempts + 1)
    return Message(found.id, found.body, found.made, found.attempts + 1)


def report_back(connection: Connection, message: Message, retry_at: int | None) -> None:
    """Without `retry_at`, the message is done with."""
    _update(connection, message.id, **({"done": True, "body": b""} if retry_at is None else {"due": retry_at}))


def _unsent(route: Route) -> Any:
    return select(messages).where(messages.c.route == route.name, ~messages.c.done)


def _update(connection: Connection, message_id: str, **values: object) -> None:
    connection.execute(messages.update().where(messages.c.id == message_id), values)
