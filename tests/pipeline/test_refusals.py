"""Nothing is given up for what may be the backend's own trouble."""

import itertools
import random
import time

import pytest

from firstfault.pipeline.export.pace import Pace
from tests.pipeline.harness.backend import DOWN, Reply, eventually
from tests.pipeline.harness.destinations import BAD, dead_letters, numbers_in, verdicts
from tests.pipeline.harness.traffic import logs_request

REFUSED = Reply(400, "INVALID_ARGUMENT")
NO_ROUTE = Reply(404, "UNIMPLEMENTED")


def record(text):
    return logs_request({"body": {"string_value": text}})


@pytest.mark.parametrize(
    ("transport", "reply"),
    [
        ("grpc", Reply(429, "RESOURCE_EXHAUSTED")),
        ("grpc", Reply(400, "FAILED_PRECONDITION")),
        ("http", Reply(413)),
        ("http", Reply(422)),
        ("http", Reply(507)),
    ],
)
def test_a_backend_that_worked_and_now_takes_only_empty_requests_gets_few_calls_and_later_everything(
    serve, backend, transport, reply
):
    service = serve(export=[backend.url(transport)], max_backoff=0.01)
    service.send(verdicts([1]))
    service.drained()
    backend.respond = lambda _, body: reply if body else Reply()
    service.send(verdicts(range(2, 82)))
    eventually(lambda: service.metric("export_retries") >= 10)
    assert backend.attempts <= 4 * service.metric("export_retries") + 10
    backend.respond = lambda *_: Reply()
    service.drained()
    assert (numbers_in(*backend.taken["traces"]), service.metric("dropped_items")) == (set(range(1, 82)), 0)


@pytest.mark.slow
@pytest.mark.parametrize("turns", ["xo", "xxo", "xxxxo", "xxxxxxo", "xxxxxxxooo"])
def test_a_balancer_with_bad_replicas_loses_nothing(serve, backend, turns):
    replies = itertools.cycle([REFUSED if turn == "x" else Reply() for turn in turns])
    backend.respond = lambda *_: next(replies)
    service = serve(max_backoff=0.001)
    for first in range(1, 61, 6):
        service.send(verdicts([first]), verdicts(range(first + 1, first + 6)))
        service.drained()
    assert (numbers_in(*backend.taken["traces"]), service.metric("dropped_items")) == (set(range(1, 61)), 0)


def test_many_bad_items_among_outages_are_all_found_and_no_good_one_goes_with_them(serve, backend):
    dice, bad = random.Random(0), {*range(1, 31), 45, 60}
    backend.respond = lambda _, body: DOWN if dice.random() < 0.2 else REFUSED if BAD.encode() in body else Reply()
    service = serve(max_backoff=0.001, fsync=False)
    service.send(b"".join(verdicts([number], BAD if number in bad else "") for number in range(1, 61)))
    service.drained()
    assert (numbers_in(*backend.taken["traces"]), len(dead_letters(service))) == (set(range(1, 61)) - bad, len(bad))
    assert service.unaccounted(backend.http_url) == 0


def test_a_batch_that_has_become_too_old_for_the_backend_does_not_hold_up_newer_ones(serve, backend):
    service = serve(max_backoff=0.01)
    service.send(verdicts([1], "stale"))
    service.drained()
    backend.respond = lambda _, body: REFUSED if b"stale" in body else Reply()
    service.send(verdicts(range(2, 12), "stale"))
    eventually(lambda: service.metric("export_retries") >= 3)
    assert service.metric("dropped_items") == 0
    service.send(verdicts([100]))
    service.drained()
    assert (numbers_in(*backend.taken["traces"]), len(dead_letters(service))) == ({1, 100}, 10)


def test_a_single_item_that_needs_longer_than_the_timeout_is_given_longer(serve, backend):
    backend.respond = lambda *_: time.sleep(0.3) or Reply()
    service = serve(export=[{"url": backend.grpc_url, "timeout": 0.2}])
    service.send(verdicts([1]))
    service.drained()
    assert (service.metric("exported_items"), service.metric("dropped_items")) == (1, 0)


def test_requests_grow_back_to_their_full_size_after_timeouts():
    pace = Pace(max_bytes=3_500_000, timeout=30, max_backoff=30)
    for _ in range(12):
        pace.note_timeout(int(pace.request_bytes), alone=False)
    assert pace.request_bytes < 1000
    for _ in range(13):
        pace.note_success(int(pace.request_bytes), 0.1)
    assert pace.request_bytes == 3_500_000


@pytest.mark.parametrize(("transport", "reply"), [("grpc", NO_ROUTE), ("http", NO_ROUTE), ("http", Reply(302))])
def test_logs_wait_for_a_route_that_has_worked_even_across_a_restart(serve, backend, transport, reply):
    settings = {"export": [backend.url(transport)], "max_backoff": 0.01}
    service = serve(**settings)
    service.send(record("first"), signal="logs")
    service.drained()
    backend.respond = lambda signal, _: reply if signal == "logs" else Reply()
    service.stop()
    service = serve(**settings)
    service.send(record("second"), signal="logs")
    eventually(lambda: service.metric("export_retries") >= 10)
    backend.respond = lambda *_: Reply()
    service.drained()
    assert backend.taken["logs"] == [record("first"), record("second")]


def test_logs_wait_while_a_backend_that_is_new_to_us_has_no_route_at_all(serve, backend):
    backend.respond = lambda *_: NO_ROUTE
    service = serve(max_backoff=0.01)
    service.send(record("first"), signal="logs")
    eventually(lambda: service.metric("export_retries") >= 10)
    backend.respond = lambda *_: Reply()
    service.drained()
    assert backend.taken["logs"] == [record("first")]


def test_logs_whose_route_has_been_gone_for_an_hour_are_dead_letters_until_it_is_back(serve, backend):
    service = serve(max_backoff=0.01)
    service.send(record("first"), signal="logs")
    service.drained()
    backend.respond = lambda signal, _: NO_ROUTE if signal == "logs" else Reply()
    service.send(record("second"), signal="logs")
    eventually(lambda: service.metric("export_retries"))
    service.wait(3600)
    assert ["second" in str(letter) for letter in dead_letters(service)] == [True]
    backend.respond = lambda *_: Reply()
    service.send(record("third"), signal="logs")
    service.drained()
    assert backend.taken["logs"] == [record("first"), record("third")]
    assert service.unaccounted(backend.http_url, "logs") == 0
