"""Entries written by hand, the made-up week, and a receiver of alerts."""

import json
from base64 import b64encode
from collections import Counter
from typing import NamedTuple

import msgspec
from standardwebhooks import Webhook

from firstfault.cli import demo_week
from firstfault.issues.entries import Feedback, RunEntry, encode
from firstfault.issues.identity import Cause
from firstfault.issues.store import details, listing
from firstfault.issues.times import DAY
from firstfault.issues.views import Selection
from firstfault.otlp.transcode import to_protobuf
from firstfault.rules.registry import BUILT_IN
from tests.pipeline.harness.backend import Backend, Reply

NOW = 2_000_000_000_000
"""Where the clock of a service in this process stands."""
KEY = "a key that the replicas share"
SECRET = "whsec_" + b64encode(bytes(range(32))).decode()
OTHER_RULES = [rule.check.id for rule in BUILT_IN if rule.check.id != "failed_span"]
WEEK_SETTINGS = {
    "contracts": [demo_week.CONTRACT],
    "disabled_rules": OTHER_RULES,
    "contrast_attributes": list(demo_week.ATTRIBUTES),
}
TITLES = {
    demo_week.OVERPAID: "issue_refund: input.amount is 100 times lookup_order's total",
    demo_week.PARTIAL: "issue_refund: input.amount is in the user's words",
    demo_week.TIMEOUT: "lookup_order failed with TimeoutError",
    demo_week.WRONG_ID: "lookup_order: input.order_id is the value of another field, user.id",
    demo_week.UNAPPROVED: "issue_refund: no earlier tool request_approval succeeded",
}


def trace(number):
    return (number + 1).to_bytes(16)


def run(number, *issues, started=NOW - DAY, release="1.0", user=None, session=None, owner="team", **more):
    """An entry whose issues have the given ids, and checks of the same names."""
    causes = [Cause(name, name, "tool pay", "", owner, "block") for name in issues]
    traits = encode([("release", release), *more.pop("traits", {}).items()])
    user, session = (value and value.encode().ljust(8) for value in (user, session))
    verdict, spans = "failed" if issues else "passed", more.pop("spans", 5)
    checks = encode([("contract fail", name) for name in issues])
    place = "shop", "helper", release
    return RunEntry(trace(number), started, *place, verdict, spans, user, session, traits, checks, causes, **more)


def verdict(target, liked, source="thumbs"):
    return Feedback(trace(target) if type(target) is int else target.encode().ljust(8), source.encode(), liked)


def issues_in(store, state="all", **filters):
    with store.reading() as connection:
        return {issue.id: issue for issue in listing.listing(connection, Selection(state, **filters), NOW).issues}


def detail(store, issue_id):
    with store.reading() as connection:
        return details.issue_detail(connection, issue_id, NOW, show_values=False)


def events(store, issue_id):
    return [event.kind for event in reversed(detail(store, issue_id).history)]


def write_week(path, stories):
    path.write_bytes(msgspec.json.Encoder().encode_lines(list(map(demo_week.request_of, stories))))
    return path


def as_request(story, keep=lambda span: True):
    request = demo_week.request_of(story)
    group = request["resourceSpans"][0]["scopeSpans"][0]
    group["spans"] = list(filter(keep, group["spans"]))
    return to_protobuf("traces", msgspec.json.encode(request))


def planted(stories):
    """What the issues must be, from the stories alone: by title, the runs, users, first release and releases."""
    truth = {}
    for cause, title in TITLES.items():
        if own := [story for story in stories if story.cause == cause]:
            releases = Counter(story.release for story in own)
            truth[title] = len(own), len({story.user for story in own}), min(releases), dict(releases)
    return truth


def counted(issues):
    """The same of the issues in JSON."""
    by_release = [{one["release"]: one["runs"] for one in issue["releases"] if one["runs"]} for issue in issues]
    return {i["title"]: (i["runs"], i["users"], i["first_release"], r) for i, r in zip(issues, by_release, strict=True)}


class Delivery(NamedTuple):
    headers: dict
    body: bytes

    def verified(self):
        return Webhook(SECRET).verify(self.body, self.headers)

    def json(self):
        return json.loads(self.body)


class Inbox(Backend):
    """It answers with `replies` first, and keeps every attempt."""

    def __init__(self, *replies):
        super().__init__(keep=lambda *_: None)
        self.replies, self.got = list(replies), []
        self.webhook, self.slack = {"webhook": self.http_url, "secret": SECRET}, {"slack": self.http_url}

    def _receive(self, signal, body, headers):
        self.got.append(Delivery(dict(headers), body))
        return self.replies.pop(0) if self.replies else Reply()
