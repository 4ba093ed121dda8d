"""From events to messages, and their delivery."""

import json

import pytest

from firstfault.config.loading import load_config
from firstfault.config.service import AlertRoute
from firstfault.errors import ConfigError
from firstfault.issues.alerts.pacing import DIGEST_INTERVAL, MAX_SINGLES
from firstfault.issues.alerts.routes import read_routes
from firstfault.issues.store import mailbox
from firstfault.issues.times import HOUR, MINUTE
from firstfault.issues.views import Links
from tests.issues.harness import NOW, SECRET, run
from tests.pipeline.harness.backend import Reply, eventually
from tests.pipeline.harness.traffic import request, tool_span

LINKS = Links("https://issues.example.com", "https://traces.example.com/?id={trace_id}&a=|")
HOOK, PAYMENTS = ROUTES = read_routes(
    [
        AlertRoute(webhook="http://127.0.0.1/all", secret=SECRET),
        AlertRoute(slack="http://127.0.0.1/payments", owners=("pay*",)),
    ]
)


def claim(store, now, route=HOOK):
    with store.writing() as connection:
        mailbox.route_events(connection, ROUTES, 10_000, now)
        mailbox.compose(connection, route, LINKS, now)
        return mailbox.claim(connection, route, now)


def told(store, now=NOW + MINUTE, route=HOOK):
    bodies = []
    while message := claim(store, now, route):
        bodies.append(json.loads(message.body))
        with store.writing() as connection:
            mailbox.report_back(connection, message, None)
    return bodies


def subjects(bodies):
    return sorted((body["type"], body["data"]["issue"]["id"]) for body in bodies)


def test_each_event_is_told_once_to_the_routes_of_its_owner(store):
    store.add([run(1, "a", owner="payments"), run(2, "b"), run(3, "b")], NOW)
    assert told(store, NOW + 5000) == []
    assert subjects(told(store)) == [("issue.new", "a"), ("issue.new", "b")]
    assert [body["text"] for body in told(store, route=PAYMENTS)] == ["New issue: pay failed a"]
    store.change_state("b", "resolve", "", NOW + HOUR)
    store.add([run(4, "a", "b", release="2.0"), run(5, "b", release="2.0")], NOW + HOUR)
    assert subjects(told(store, NOW + 2 * HOUR)) == [("issue.regressed", "b")]
    assert told(store, NOW + 3 * HOUR) == []


def test_an_issue_that_is_muted_or_disproved_while_it_waits_is_not_told_unless_it_returns(store):
    store.add([run(1, "a"), run(2, "b")], NOW)
    store.change_state("a", "mute", "", NOW)
    store.add([run(2, spans=6)], NOW)
    assert told(store) == []
    store.add([run(3, "a", "b")], NOW + HOUR)
    assert subjects(told(store, NOW + 2 * HOUR)) == [("issue.new", "b")]


def test_a_storm_is_a_digest_and_what_follows_waits_for_the_next(store):
    store.add([run(number, f"i{number}", owner="payments") for number in range(MAX_SINGLES + 7)], NOW)
    (digest,), (slack,) = told(store), told(store, route=PAYMENTS)
    assert (digest["type"], digest["data"]["count"]) == ("issue.digest", MAX_SINGLES + 7)
    assert (slack["text"], slack["blocks"][-2]["text"]["text"]) == ("15 alerts: 15 new", "and 5 more")
    store.add([run(100, "late")], NOW + MINUTE)
    assert told(store, NOW + 2 * MINUTE) == []
    assert subjects(told(store, NOW + MINUTE + DIGEST_INTERVAL)) == [("issue.new", "late")]


def test_a_message_whose_sender_died_goes_to_another_under_the_same_id(store):
    store.add([run(1, "a")], NOW)
    first = claim(store, NOW + MINUTE)
    assert claim(store, NOW + MINUTE + mailbox.LEASE - 1) is None
    assert claim(store, NOW + MINUTE + mailbox.LEASE)[:2] == first[:2]


def test_old_events_are_not_told_when_alerts_are_switched_on(store):
    store.add([run(1, "a")], NOW)
    assert told(store, NOW + mailbox.STALE) == []


def test_names_stay_text_in_slack(store):
    store.add([run(1, "<!channel> *a* <https://evil.example|b> @here", owner="pay<@U1>", release="<!everyone>")], NOW)
    (body,) = told(store, route=PAYMENTS)
    *sections, links = body["blocks"]
    assert {block["text"]["type"] for block in sections} == {"plain_text"}
    assert (body["mrkdwn"], "<" in json.dumps([body["text"], sections])) == (False, False)
    assert "&lt;!channel&gt; *a*" in body["text"]
    line = links["elements"][0]["text"]
    assert (line.count("<"), line.count("|"), line.count(">")) == (2, 2, 2)


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        ("{webhook: 'http://127.0.0.1/hunter2'}", "needs a 'secret'"),
        ("{webhook: 'http://127.0.0.1/', secret: hunter2}", "whsec_"),
        ("{slack: hunter2}", "must start with http"),
        ("{slack: '${env:UNSET_HOOK}'}", "not set"),
        ("{slack: 'http://127.0.0.1/hunter2'}, {slack: 'http://127.0.0.1/hunter2'}", "earlier one"),
        ("{slack: 'http://127.0.0.1/', owner: payments}", "owners"),
    ],
)
def test_a_wrong_route_is_refused_without_showing_its_secret(tmp_path, route, cause):
    (path := tmp_path / "config.yaml").write_text(f"alerts: [{route}]")
    with pytest.raises(ConfigError, match=cause) as refusal:
        read_routes(load_config(path, {}, {}).alerts)
    assert "hunter2" not in str(refusal.value)


def fail_a_run(service, number, tool):
    service.send(request(tool_span(bytes([number]) * 16, 1, name=tool, status={"code": 2})))


def passing_time(service, condition):
    def tick():
        service.now += 2
        return condition()

    eventually(tick)


@pytest.fixture
def _quick(monkeypatch):
    monkeypatch.setattr("firstfault.pipeline.keep.notifier.POLL_SECONDS", 0.02)
    monkeypatch.setattr("firstfault.pipeline.keep.keeper.LINGER_SECONDS", 0.02)


@pytest.mark.usefixtures("_quick")
def test_a_signed_alert_is_tried_again_when_asked_and_not_repeated_after_a_restart(serve, inbox):
    inbox.replies = [Reply(429, headers=(("Retry-After", "30"),))]
    settings = {"alerts": [inbox.webhook], "settle": 0, "ui_url": "https://issues.example.com"}
    fail_a_run(service := serve(**settings), 1, "pay")
    passing_time(service, lambda: inbox.got)
    refused_at = service.now
    passing_time(service, lambda: service.metric("alerts", result="sent"))
    assert service.now - refused_at >= 28
    service.stop()
    service = serve(**settings, now=service.now + 3600)
    fail_a_run(service, 2, "pay")
    fail_a_run(service, 3, "ship")
    passing_time(service, lambda: service.metric("alerts", result="sent"))
    first, again, other = inbox.got
    assert first.headers["webhook-id"] == again.headers["webhook-id"] != other.headers["webhook-id"]
    data = [delivery.verified()["data"] for delivery in inbox.got]
    assert [one["issue"]["step"] for one in data] == ["tool pay", "tool pay", "tool ship"]
    assert data[0]["url"] == f"https://issues.example.com/issues/{data[0]['issue']['id']}"


@pytest.mark.slow
@pytest.mark.usefixtures("_quick")
def test_an_alert_that_is_refused_for_good_is_counted_and_holds_up_no_other(serve, inbox):
    inbox.replies = [Reply(400)]
    service = serve(alerts=[inbox.slack], settle=0)
    fail_a_run(service, 1, "pay")
    fail_a_run(service, 2, "ship")
    passing_time(service, lambda: service.metric("alerts", result="sent"))
    assert (service.metric("alerts", result="dropped"), len(inbox.got)) == (1, 2)
    assert "webhook-signature" not in inbox.got[0].headers
