"""Hand closed traces to worker processes, and survive whatever a trace does to one."""

import asyncio
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tenacity import AsyncRetrying, retry_if_exception_type, wait_fixed

from firstfault.config.service import Config
from firstfault.engine.undecided import Undecided
from firstfault.issues.pseudonyms import Pseudonyms
from firstfault.pipeline.buffer.buffer import JOB_BYTES, Buffer
from firstfault.pipeline.buffer.database import StorageError
from firstfault.pipeline.judge.job import Job, Judge, Ruling
from firstfault.pipeline.judge.rulebook import Rulebook
from firstfault.pipeline.judge.worker import LENGTH, Setup, frame
from firstfault.pipeline.telemetry import logs

TICK_SECONDS = 0.05
START_SECONDS = 120
# -P keeps the working directory off the import path.
COMMAND = (sys.executable, "-P", "-c", "from firstfault.pipeline.judge.worker import main; main()")
_LOST = (OSError, EOFError)  # TimeoutError is an OSError.

Printer = Callable[[str], None]
_LOG_AT_TRACES = {1: logs.info, 100: logs.warning, 10_000: logs.warning}
"""A check that has never been decided is logged when its step has run in this many traces."""


class _Worker:
    """One process, started when it is first needed and again after it is lost."""

    def __init__(self, config: Config, rulebook: Rulebook, pseudonyms: Pseudonyms | None, *, with_text: bool) -> None:
        self._pseudonyms = pseudonyms
        self._config, self._rulebook, self._with_text = config, rulebook, with_text
        self._process: asyncio.subprocess.Process | None = None
        self._terms: object = None
        self.busy = False

    async def judge(self, jobs: list[Job]) -> list[Ruling]:
        """Raises TimeoutError, or another of `_LOST` if the process died."""
        # A worker that cannot start is no trace's fault, so they wait for it.
        await AsyncRetrying(retry=retry_if_exception_type(_LOST), wait=wait_fixed(1), before_sleep=_not_started)(
            self._prepare
        )
        outcomes: list[Ruling] = await self._ask(jobs, self._config.judge_timeout)
        return outcomes

    async def _prepare(self) -> None:
        if self._process is None or self._process.returncode is not None:
            pipe = asyncio.subprocess.PIPE
            self._process = await asyncio.create_subprocess_exec(*COMMAND, stdin=pipe, stdout=pipe, limit=1 << 22)
            _widen(self._process)
            self._terms = None
        if self._terms is not (terms := self._rulebook.terms):
            await self._ask(Setup(self._config, terms, self._with_text, self._pseudonyms), START_SECONDS)
            self._terms = terms

    async def _ask(self, message: object, seconds: float) -> Any:
        process = self._process
        assert process and process.stdin and process.stdout  # noqa: PT018
        try:
            async with asyncio.timeout(seconds):
                process.stdin.write(frame(message))
                await process.stdin.drain()
                (length,) = LENGTH.unpack(await process.stdout.readexactly(LENGTH.size))
                return pickle.loads(await process.stdout.readexactly(length))
        except _LOST:
            await self.stop()
            raise

    async def stop(self) -> None:
        if process := self._process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
            self._process = None


def _widen(process: asyncio.subprocess.Process) -> None:
    """Let the pipe take a whole message, or each 64 KiB of it would wake both processes."""
    if sys.platform == "linux" and process.stdin:
        import fcntl

        with suppress(OSError, ValueError):  # The system may allow less, or the worker has died already.
            fcntl.fcntl(process.stdin.get_extra_info("pipe"), fcntl.F_SETPIPE_SZ, JOB_BYTES)


def _not_started(_: object) -> None:
    logs.error("a worker process did not start; trying again")


class Workers:
    def __init__(
        self, config: Config, rulebook: Rulebook, buffer: Buffer, printer: Printer | None, pseudonyms: Pseudonyms | None
    ) -> None:
        self._buffer, self._printer = buffer, printer
        self._workers = [
            _Worker(config, rulebook, pseudonyms, with_text=printer is not None) for _ in range(config.workers)
        ]
        self._undecided = Undecided()
        self._here = Judge(rulebook.analyser, config)
        """For the outcomes that need no analysis."""

    async def run_worker(self, number: int) -> None:
        """A worker takes traces only while those before it are busy, so a quiet service runs just one."""
        worker, preferred = self._workers[number], self._workers[:number]
        try:
            while True:
                jobs = self._buffer.take_closed() if all(other.busy for other in preferred) else []
                worker.busy = bool(jobs)  # Between two jobs too, or the next worker would sit out a tick.
                if jobs:
                    await self._handle(worker, jobs)
                await asyncio.sleep(0 if jobs else TICK_SECONDS)
        finally:
            await worker.stop()

    async def _handle(self, worker: _Worker, jobs: list[Job]) -> None:
        if ordinary := [job for job in jobs if not job.of_concern]:
            await self._record(ordinary, [self._here.release(job) for job in ordinary])
        if not (jobs := [job for job in jobs if job.of_concern]):
            return
        try:
            outcomes = await worker.judge(jobs)
        except _LOST as error:
            # One at a time, to find the culprit. A worker can also die by chance, so a crash is always tried twice.
            hopeless = len(jobs) == 1 and isinstance(error, TimeoutError)
            for job in sorted(jobs, key=lambda job: sum(len(part.data) for part in job.stored.fragments)):
                outcome = await self._give_up(job, error) if hopeless else await self._judge_alone(worker, job)
                await self._record([job], [outcome])
        else:
            await self._record(jobs, outcomes)

    async def _judge_alone(self, worker: _Worker, job: Job) -> Ruling:
        try:
            return (await worker.judge([job]))[0]
        except _LOST as error:
            return await self._give_up(job, error)

    async def _give_up(self, job: Job, error: Exception) -> Ruling:
        failure = "timeout" if isinstance(error, TimeoutError) else "crash"
        logs.error(
            "the analysis did not finish, so the verdict is unknown", trace_id=job.trace_id.hex(), reason=failure
        )
        return await asyncio.to_thread(self._here.give_up, job, failure)

    async def _record(self, jobs: list[Job], outcomes: list[Ruling]) -> None:
        async for attempt in AsyncRetrying(retry=retry_if_exception_type(StorageError), wait=wait_fixed(0.5)):
            with attempt:
                self._buffer.record(jobs, outcomes)
        for outcome in outcomes:
            self._warn_of_idle_checks(outcome)
        if self._printer and (texts := [outcome.text for outcome in outcomes if outcome.text]):
            self._printer("\n\n".join(texts) + "\n")

    def _warn_of_idle_checks(self, outcome: Ruling) -> None:
        self._undecided.add(outcome.decided, outcome.undecided)
        for check in outcome.undecided:
            if log := _LOG_AT_TRACES.get(self._undecided.runs[check]):
                log(self._undecided.problem(check), check=check)
