"""A worker process. It answers the pickled messages on its stdin, and ends when stdin does.

There may be many workers, so nothing that this imports should load the service's network or storage libraries.
"""

import gc
import os
import pickle
import signal
import struct
import sys
from typing import NamedTuple

from firstfault.config.service import Config
from firstfault.config.yamlfile import YamlFile
from firstfault.contracts.loading import compile_contracts
from firstfault.engine.analysis import Analyser
from firstfault.investigation.baseline import Baseline
from firstfault.issues.pseudonyms import Pseudonyms
from firstfault.pipeline.judge.job import Job, Judge
from firstfault.pipeline.telemetry import logs

LENGTH = struct.Struct("!Q")


class Terms(NamedTuple):
    """What traces are judged against, as it was read."""

    contract_files: list[YamlFile]
    baseline: Baseline | None

    def analyser(self, config: Config) -> Analyser:
        return Analyser(
            [one for file in self.contract_files for one in compile_contracts(file)], config, baseline=self.baseline
        )


class Setup(NamedTuple):
    """The first message, and one after each reload. Every other message is a list of jobs."""

    config: Config
    terms: Terms
    with_text: bool
    pseudonyms: Pseudonyms | None


def frame(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data


def main() -> None:
    # These reach a whole process group. It is for the service to decide when we stop.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A library that prints must not break the framing.
    gc.set_threshold(5000)
    try:
        while len(header := requests.read(LENGTH.size)) == LENGTH.size:
            message: Setup | list[Job] = pickle.loads(requests.read(LENGTH.unpack(header)[0]))
            if isinstance(message, Setup):
                config = message.config
                logs.configure(config.log_format)
                analyser = message.terms.analyser(config)
                judge = Judge(analyser, config, with_text=message.with_text, pseudonyms=message.pseudonyms)
                gc.freeze()
                replies.write(frame(None))
            else:
                _die_after(2 * config.judge_timeout)
                replies.write(frame([judge.judge(job) for job in message]))
                _die_after(0)
            replies.flush()
    except (BrokenPipeError, EOFError, pickle.UnpicklingError):
        os._exit(1)  # The service was killed in mid-message.


def _die_after(cpu_seconds: float) -> None:
    """The service kills a stalled worker. This is for one whose service has itself been killed."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
