"""Run another program for the length of a test."""

import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil

from tests.pipeline.harness.services import clean_environment


def free_ports(count):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


def listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


@contextmanager
def running(command, log, ready, seconds=180, **environment):
    """Yields the process once `ready()` is true. Its output goes to the file `log`."""
    with log.open("ab") as output:
        process = psutil.Popen(
            [*map(str, command)], stdout=output, stderr=subprocess.STDOUT, env=clean_environment(**environment)
        )
    try:
        deadline = time.monotonic() + seconds
        while not ready():
            assert process.poll() is None, f"{command[0]} ended:\n{log.read_text(errors='replace')[-4000:]}"
            assert time.monotonic() < deadline, f"{command[0]} is silent:\n{log.read_text(errors='replace')[-4000:]}"
            time.sleep(0.1)
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()
