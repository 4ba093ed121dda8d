"""A week of 5,001 runs through real processes, with resends and revisions: on one replica, and on three."""

import json
import time
from contextlib import ExitStack

import msgspec
import pytest

from firstfault.cli import demo_week
from firstfault.issues import times
from tests.ecosystem.programs.postgres import PASSWORD, Postgres
from tests.issues.harness import KEY, TITLES, WEEK_SETTINGS, as_request, counted, planted
from tests.pipeline.harness.backend import eventually
from tests.pipeline.harness.services import Process


@pytest.fixture(scope="module")
def whole_week():
    return list(demo_week.stories(5001, times.current(), seed=2))


@pytest.fixture
def start(tmp_path, backend, inbox):
    def replica(name, **settings):
        common = {"export": [backend.http_url], "alerts": [inbox.webhook], "alert_wait": 1, "max_backoff": 1}
        (config := tmp_path / f"{name}.yaml").write_bytes(msgspec.json.encode(WEEK_SETTINGS | common | settings))
        service = Process(tmp_path / name, "--config", config, "--settle", 0.2, "--idle", 0.5, "--workers", 1)
        stack.callback(service.kill)
        return service.ready()

    with ExitStack() as stack:
        yield replica


def send(service, stories, *keep):
    for first in range(0, len(stories), 100):
        service.send(b"".join(as_request(story, *keep) for story in stories[first : first + 100]))


def is_no_call(span):
    return "execute_tool" not in span["name"]


def settled(*services):
    for service in services:
        service.emptied()
        eventually(lambda service=service: not service.metric("store_queued_entries"))


def assert_one_issue_and_alert_for_each_cause(service, stories, inbox):
    issues = json.loads(service.http("GET", "/api/issues?state=all").body)
    assert counted(issues) == planted(stories)
    assert len(issues) == len(TITLES)
    assert {sum(release["all_runs"] for release in issue["releases"]) for issue in issues} == {len(stories)}
    eventually(lambda: len(inbox.got) >= len(TITLES), 200)
    time.sleep(3)  # Every replica looks for work each second, so a repeat would have come by now.
    alerts = {delivery.headers["webhook-id"]: delivery.verified() for delivery in inbox.got}.values()
    assert len(inbox.got) <= len(alerts) + 1  # A kill in mid-send repeats that one message, under its own id.
    assert sorted((one["type"], one["data"]["issue"]["title"]) for one in alerts) == [
        ("issue.new", title) for title in sorted(TITLES.values())
    ]


@pytest.mark.slow
def test_a_week_gives_one_issue_and_one_alert_for_each_cause_with_exact_counts(start, whole_week, inbox):
    service = start("only")
    send(service, whole_week[::5], is_no_call)
    settled(service)
    send(service, whole_week)
    service.kill()
    send(service := start("only"), whole_week[::3])
    settled(service)
    assert_one_issue_and_alert_for_each_cause(service, whole_week, inbox)
    assert planted(whole_week)[TITLES[demo_week.OVERPAID]][2] == "2.5.0"


@pytest.mark.ecosystem
@pytest.mark.timeout(3000)
def test_three_replicas_give_the_counts_and_alerts_of_one_through_a_kill_and_an_outage(
    start, whole_week, inbox, backend, tmp_path
):
    (tmp_path / "postgres").mkdir()
    with ExitStack() as stack:
        stack.callback((server := Postgres(tmp_path / "postgres").start()).kill)
        shared = {"store": server.new_database(), "store_key": KEY}
        replicas = [start(name, **shared) for name in "abc"]
        early, late = whole_week[:3000], whole_week[3000:]
        for first in range(0, len(early), 300):  # They take turns, so all three meet each new issue at once.
            for number, replica in enumerate(replicas):
                send(replica, early[first + number : first + 300 : 3])
        replicas.pop().kill()
        send(replicas[0], early[2::3])  # Its disk is lost, and its traces are sent again to another.
        settled(*replicas)
        eventually(lambda: len(inbox.got) >= len(planted(early)), 200)
        time.sleep(1)

        server.kill()
        send(replicas[0], late[::2])
        send(replicas[1], late[1::2], is_no_call)
        replicas[1].kill()
        replicas[1] = start("b", **shared)
        send(replicas[1], late[1::2])
        for replica in replicas:
            replica.emptied()
        assert {span.trace_id.hex() for span in backend.verdicts()} == {story.trace_id for story in whole_week}
        assert sum(replica.metric("store_queued_entries") for replica in replicas) >= len(late)
        assert [replicas[0].http("GET", path).status for path in ("/readyz", "/")] == [200, 503]

        server.start()
        settled(*replicas)
        assert_one_issue_and_alert_for_each_cause(replicas[1], whole_week, inbox)
        issue = json.loads(replicas[0].http("GET", "/api/issues").body)[0]
        paths = "/?since=7d", f"/issues/{issue['id']}", f"/runs/{issue['examples'][0]}", "/checks", "/missed"
        assert {replicas[0].http("GET", path).status for path in paths} == {200}
        assert replicas[0].logged("the issue store is back")
        assert PASSWORD not in "".join(replicas[0].stderr)
