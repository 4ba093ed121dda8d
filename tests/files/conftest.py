import pytest

from firstfault import read_traces


@pytest.fixture
def read(tmp_path):
    """Reads bytes as a file. Returns its traces, and the problems with the file's name as `FILE`."""

    def read(data):
        path = tmp_path / "input"
        path.write_bytes(data)
        problems = []
        traces = list(read_traces(path, lambda error: problems.append(str(error).replace(str(path), "FILE"))))
        return traces, problems

    return read
