"""The pytest plugin. Every pytest run in an environment loads it, so it imports the rest only for a test that asks."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from firstfault.testing.traces import AgentTraces


@pytest.fixture
def agent_traces() -> Iterator["AgentTraces"]:
    """The spans that end during this test. `agent_traces.assert_passes("contracts/")` judges them."""
    from firstfault.testing.traces import capturing

    with capturing() as traces:
        yield traces
