"""The one suite that every kind of destination must pass, and the stand-ins that it runs against.

A stand-in has the `export` entry that leads to it, `arrived()`, `mend()`, and a method for each way to misbehave.
"""

import json
import time

import pytest

from firstfault import read_traces
from tests.pipeline.harness.backend import DOWN, Backend, Reply, eventually
from tests.pipeline.harness.traffic import request, span, spans_in

BAD = "poison"


def verdicts(numbers, text="x" * 1500):
    """Our own kind of span, which every channel carries and nothing judges. Its trace id is its number."""
    values = {"firstfault.verdict": "passed", "output.value": text}
    return request(*[span(number.to_bytes(16), number, values=values) for number in numbers], scope="firstfault")


def numbers_in(*requests):
    return {int.from_bytes(each.trace_id) for each in spans_in(*requests)}


def dead_letters(service):
    paths = sorted((service.data_dir / "dead-letters").glob("*"))
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


class StandIn:
    signal = "traces"
    bad_text = BAD
    timeout = 30

    def __getattr__(self, name):
        if name in ("throttle", "refuse_one", "slow_down"):
            pytest.skip("this kind of destination cannot do that")
        raise AttributeError(name)


class Otlp(StandIn):
    def __init__(self, backend: Backend, url):
        self._backend, self.export = backend, {"url": url}
        self.mend()

    def _answer(self, respond):
        self._backend.respond = lambda _, body: respond(body)

    def arrived(self):
        return numbers_in(*self._backend.taken["traces"])

    def mend(self):
        self._answer(lambda _: Reply())

    def go_down(self):
        self._answer(lambda _: DOWN)

    def refuse_all(self):
        self._answer(lambda _: Reply(400, "INVALID_ARGUMENT"))

    def refuse_one(self):
        self._answer(lambda body: Reply(400, "INVALID_ARGUMENT") if BAD.encode() in body else Reply())

    def throttle(self):
        """A bucket of bytes that each call refills a little, and no word on how long to wait."""
        bucket = [0]

        def respond(body):
            bucket[0] = min(bucket[0] + 1500, 12_000)
            if len(body) > bucket[0]:
                return Reply(429, "RESOURCE_EXHAUSTED")
            bucket[0] -= len(body)
            return Reply()

        self._answer(respond)

    def slow_down(self):
        """Returns a `timeout` within which it takes only small requests."""
        self._answer(lambda body: time.sleep(0.4) or DOWN if len(body) > 15_000 else Reply())
        return 0.25


class PhoenixSpans(Otlp):
    def __init__(self, backend):
        backend.taken |= {"span_annotations": [], "trace_annotations": []}
        super().__init__(backend, f"phoenix+{backend.http_url}")

    def _answer(self, respond):
        def by_route(route, body):
            return respond(body) if route.endswith(self.signal) else Reply()

        self._backend.respond = by_route


class PhoenixAnnotations(PhoenixSpans):
    signal = "annotations"

    def arrived(self):
        bodies = self._backend.taken["trace_annotations"]
        return {int(each["trace_id"], 16) for body in bodies for each in json.loads(body)["data"]}


class File(StandIn):
    def __init__(self, folder):
        self._folder, self.export = folder, {"url": f"file:{folder / 'otlp.jsonl'}"}

    def arrived(self):
        return {int(trace.trace_id, 16) for trace in read_traces([self._folder])}

    def go_down(self):
        self._folder.touch()  # Nothing can be written below a file.

    refuse_all = go_down

    def mend(self):
        if self._folder.is_file():
            self._folder.unlink()


class EveryDestination:
    """A subclass provides the fixture `destination`."""

    @pytest.fixture
    def start(self, serve, destination):
        def started(timeout=destination.timeout, **settings):
            export = destination.export | {"name": "it", "timeout": timeout}
            return serve(export=[export], max_backoff=0.01, **settings)

        return started

    @staticmethod
    def assert_all_arrive(service, destination, numbers, dead=0):
        service.drained()
        assert destination.arrived() == set(numbers)
        assert (service.metric("dropped_items"), len(dead_letters(service))) == (dead, dead)
        assert service.unaccounted("it") == 0

    def test_all_that_is_sent_arrives(self, start, destination):
        service = start()
        service.send(verdicts(range(1, 21)), verdicts(range(21, 41)))
        self.assert_all_arrive(service, destination, range(1, 41))

    def test_throttling_loses_nothing(self, start, destination):
        destination.throttle()
        service = start()
        service.send(verdicts(range(1, 31)))
        self.assert_all_arrive(service, destination, range(1, 31))

    @pytest.mark.parametrize("count", [1, 40])
    def test_a_refusal_of_everything_loses_nothing(self, start, destination, count):
        destination.refuse_all()
        service = start()
        service.send(verdicts(range(1, count + 1)))
        eventually(lambda: service.metric("export_retries", signal=destination.signal) >= 12)
        destination.mend()
        self.assert_all_arrive(service, destination, range(1, count + 1))

    @pytest.mark.parametrize("alone", [False, True], ids=["among others", "before any other"])
    def test_one_bad_item_costs_only_itself(self, start, destination, alone):
        destination.refuse_one()
        service, bad = start(), verdicts([99], destination.bad_text)
        if alone:
            service.send(bad)
            eventually(lambda: service.metric("export_retries", signal=destination.signal) >= 2)
            assert service.metric("dropped_items") == 0
        service.send(verdicts(range(1, 9)) + (b"" if alone else bad) + verdicts(range(9, 21)))
        self.assert_all_arrive(service, destination, range(1, 21), dead=1)

    def test_a_slow_backend_drains(self, start, destination):
        service = start(timeout=destination.slow_down())
        service.send(verdicts(range(1, 26)))
        self.assert_all_arrive(service, destination, range(1, 26))

    def test_after_an_outage_with_a_restart_in_it_everything_arrives(self, start, destination):
        destination.go_down()
        try:
            service = start()
            service.send(verdicts(range(1, 21)))
            eventually(lambda: service.metric("export_retries", signal=destination.signal))
            service.stop()
            service = start()
            service.send(verdicts(range(21, 41)))
        finally:
            destination.mend()
        self.assert_all_arrive(service, destination, range(1, 41))
