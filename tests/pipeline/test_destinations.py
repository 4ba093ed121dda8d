"""The shared suite, for each kind of destination that needs no other program. Kafka's is in tests/ecosystem."""

import pytest

from tests.pipeline.harness.destinations import EveryDestination, File, Otlp, PhoenixAnnotations, PhoenixSpans

STAND_INS = {
    "grpc": lambda backend, _: Otlp(backend, backend.grpc_url),
    "http": lambda backend, _: Otlp(backend, backend.http_url),
    "phoenix": lambda backend, _: PhoenixSpans(backend),
    "annotations": lambda backend, _: PhoenixAnnotations(backend),
    "file": lambda _, folder: File(folder / "out"),
}


class TestDestination(EveryDestination):
    # Phoenix takes its spans through the sender for HTTP, so the quick suite can leave that out.
    @pytest.fixture(params=["grpc", "http", pytest.param("phoenix", marks=pytest.mark.slow), "annotations", "file"])
    def destination(self, request, backend, tmp_path):
        return STAND_INS[request.param](backend, tmp_path)
