from pathlib import Path

import pytest

from tests.pipeline.conftest import backend, command, serve  # noqa: F401

BUILD_SECONDS = 3000
"""The first test that needs a program builds it."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.ecosystem)
            item.add_marker(pytest.mark.timeout(BUILD_SECONDS))
