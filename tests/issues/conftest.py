import pytest

from firstfault.cli import demo_page, demo_week
from firstfault.config.service import Config
from firstfault.issues import times
from firstfault.issues.location import locate
from firstfault.issues.store.store import Store
from tests.ecosystem.programs.postgres import Postgres
from tests.issues.harness import KEY, WEEK_SETTINGS, Inbox
from tests.pipeline.conftest import backend, command, serve  # noqa: F401


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    server = Postgres(tmp_path_factory.mktemp("postgres")).start()
    yield server
    server.kill()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=[pytest.mark.ecosystem, pytest.mark.timeout(3000)])])
def new_location(request, tmp_path_factory):
    """Gives the place of a new store, in each database."""

    def make():
        is_file = request.param == "sqlite"
        place = (
            tmp_path_factory.mktemp("store") / "issues"
            if is_file
            else request.getfixturevalue("postgres").new_database()
        )
        return locate(Config(store=str(place), store_key=KEY))

    return make


@pytest.fixture
def store(new_location):
    with Store(new_location(), create=True) as opened:
        yield opened


@pytest.fixture
def inbox():
    with Inbox() as running:
        yield running


@pytest.fixture(scope="session")
def stories():
    """A short week, with most of its healthy runs left out."""
    return [one for n, one in enumerate(demo_week.stories(1200, times.current())) if one.cause or n % 7 == 0]


@pytest.fixture(scope="session")
def stored_week(tmp_path_factory, stories):
    folder = tmp_path_factory.mktemp("week")
    demo_page.store_week(Config(store=str(folder / "issues.sqlite"), store_key=KEY, **WEEK_SETTINGS), stories)
    return folder / "issues.sqlite"


@pytest.fixture
def week(stored_week, tmp_path):
    """The settings for a copy of the demo's week, which a test may change."""
    (copy := tmp_path / "week.sqlite").write_bytes(stored_week.read_bytes())
    return {"store": str(copy), "store_key": KEY}
