"""The store as one more destination of the service."""

import json
import sqlite3
from contextlib import closing

import pytest
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord

from firstfault.issues.store import writing
from firstfault.pipeline.buffer.database import Database
from firstfault.pipeline.buffer.store_queue import StoreQueue
from firstfault.pipeline.telemetry.metrics import Metrics
from tests.issues.harness import WEEK_SETTINGS, as_request, counted, planted
from tests.pipeline.harness.backend import eventually
from tests.pipeline.harness.traffic import attributes, logs_request


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr("firstfault.pipeline.keep.keeper.LINGER_SECONDS", 0.02)


def get(service, path):
    return json.loads(service.http("GET", path).body)


def judged_and_stored(service, seconds=400):
    service.wait(seconds)
    eventually(lambda: not service.metric("open_traces") and not service.metric("store_queued_entries"))


def test_counts_are_exact_after_resends_and_after_late_spans_change_verdicts(serve, stories):
    some = [story for number, story in enumerate(stories) if story.cause or number % 20 == 0]
    service = serve(**WEEK_SETTINGS)
    service.send(b"".join(as_request(story, lambda span: "execute_tool" not in span["name"]) for story in some))
    judged_and_stored(service)
    assert counted(get(service, "/api/issues")) != planted(stories)
    for _ in range(2):
        service.send(b"".join(map(as_request, some)))
        judged_and_stored(service, 10)
        assert counted(get(service, "/api/issues")) == planted(stories)


def evaluation(name, trace_id="", **values):
    values = {f"gen_ai.evaluation.score.{key}" if key != "session" else "session.id": v for key, v in values.items()}
    named = attributes({"gen_ai.evaluation.name": name, **values})
    return LogRecord(event_name="gen_ai.evaluation.result", trace_id=bytes.fromhex(trace_id), attributes=named)


def test_an_evaluation_record_days_later_is_feedback_with_no_span_id_and_is_still_passed_on(
    serve, week, stories, backend
):
    one, two, three, four = [story for story in stories if story.liked is None][:4]
    service = serve(**week)
    records = logs_request(
        evaluation("helpfulness", one.trace_id, label="thumbs_down"),
        evaluation("user_feedback", session=f"chat_{two.seed}", value=0.0),
        evaluation("user_feedback", three.trace_id, value=1),
        evaluation("toxicity", four.trace_id, value=0.0),
    )
    service.send(records, signal="logs")
    judged_and_stored(service)
    said = [get(service, f"/api/runs/{story.trace_id}")["feedback"] for story in (one, two, three, four)]
    assert said == ["disliked", "disliked", "liked", None]
    assert backend.taken["logs"] == [records]


def test_while_the_store_is_unusable_spans_flow_and_its_entries_outlast_a_restart(serve, stories, backend, tmp_path):
    (store := tmp_path / "issues.sqlite").write_text("no database\n" * 100)
    faulty = [story for story in stories if story.cause]
    service = serve(**WEEK_SETTINGS, store=str(store))
    service.send(b"".join(map(as_request, faulty)))
    service.wait(10)
    assert len(backend.verdicts(len(faulty))) == service.metric("store_queued_entries") == len(faulty)
    assert [service.http("GET", path).status for path in ("/readyz", "/")] == [200, 503]
    assert service.metric("store_failures")
    service.stop()
    store.unlink()
    judged_and_stored(service := serve(**WEEK_SETTINGS, store=str(store)), 0)
    assert counted(get(service, "/api/issues")) == planted(stories)


@pytest.mark.slow
def test_a_store_that_another_process_has_locked_delays_no_span(serve, stories, backend, week):
    with closing(sqlite3.connect(week["store"], isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        service = serve(**WEEK_SETTINGS, **week)
        service.send(as_request(stories[0]))
        service.wait(10)
        assert (len(backend.verdicts()), service.metric("store_queued_entries")) == (1, 1)
        assert service.http("GET", "/").status == 200
    eventually(lambda: service.metric("store_written_entries") == 1)


@pytest.mark.slow
def test_an_entry_that_trips_a_fault_of_ours_is_dropped_alone(serve, stories, monkeypatch):
    first, *others = [story for story in stories if story.cause]
    add_runs = writing.add_runs

    def fussy(connection, entries, *rest):
        assert first.trace_id not in [entry.trace.hex() for entry in entries]
        return add_runs(connection, entries, *rest)

    monkeypatch.setattr(writing, "add_runs", fussy)
    service = serve(**WEEK_SETTINGS)
    service.send(b"".join(map(as_request, [first, *others])))
    judged_and_stored(service)
    assert service.metric("store_dropped_entries", reason="error") == 1
    assert counted(get(service, "/api/issues")) == planted(others)


def test_with_the_store_off_nothing_is_kept_and_there_is_no_page(serve):
    service = serve(store="off")
    assert service.http("GET", "/").status == 404
    assert list(service.data_dir.glob("issues*")) == []


def test_a_full_queue_gives_up_its_oldest_entries_counts_them_and_holds_back_commits_only_while_it_moves(tmp_path):
    with closing(Database(tmp_path, fsync=False)) as database:
        queue = StoreQueue(database, 8 * 1000, metrics := Metrics())
        for number in range(30):
            with database.transaction():
                queue.append([bytes([number])] * 99, 0)
        assert [data[-1] for data in queue.peek()[1]] == list(range(21, 30))
        assert (
            metrics.registry.get_sample_value("firstfault_store_dropped_entries_total", {"reason": "shed"}) == 21 * 99
        )
        assert StoreQueue(database, 8 * 1000, metrics).backlog() == queue.backlog() == 9 * 99
        assert not queue.holds_back(queue.end)
        queue.is_moving = True
        assert (queue.holds_back(queue.end), queue.holds_back(queue.position)) == (True, False)
