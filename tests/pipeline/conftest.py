import pytest

from tests.pipeline.harness.backend import Backend
from tests.pipeline.harness.services import InProcess, Process
from tests.support.corpus import SUPPORT_CONTRACT


@pytest.fixture
def backend():
    with Backend() as running:
        yield running


@pytest.fixture
def serve(tmp_path, backend):
    """Starts the service in this process. It exports to `backend` and has the support contract, unless told."""
    started = []

    def start(**settings):
        defaults = {"export": [backend.http_url], "contracts": [str(SUPPORT_CONTRACT)], "data_dir": tmp_path / "data"}
        started.append(InProcess(**defaults | settings))
        return started[-1]

    yield start
    for service in started:
        service.stop()


@pytest.fixture
def command(tmp_path):
    """Starts `firstfault serve`. Call `ready()` to wait for it."""
    started = []

    def start(*arguments, **environment):
        started.append(Process(tmp_path, *arguments, environment=environment))
        return started[-1]

    yield start
    for service in started:
        service.kill()
