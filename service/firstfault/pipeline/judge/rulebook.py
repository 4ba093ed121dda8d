"""The contracts and baseline in force. Workers get them as they were read, so a later bad edit cannot reach them."""

import asyncio
from contextlib import suppress

from firstfault.config.service import Config
from firstfault.contracts.loading import contract_files, read_contract_files
from firstfault.engine.analysis import Analyser
from firstfault.errors import ConfigError, FirstfaultError
from firstfault.files.baselines import load_baseline
from firstfault.pipeline.judge.worker import Terms
from firstfault.pipeline.telemetry import logs
from firstfault.pipeline.telemetry.metrics import Metrics

POLL_SECONDS = 1


class Rulebook:
    def __init__(self, config: Config, metrics: Metrics) -> None:
        """Raises ConfigError."""
        self._config, self._metrics = config, metrics
        self._asked = asyncio.Event()
        self._seen = self._stamp()
        self._adopt(*self._load())

    def ask_for_reload(self) -> None:
        self._asked.set()

    async def watch(self) -> None:
        previous = self._seen
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), POLL_SECONDS)
            stamp = self._stamp()
            # A file that is being written may be valid and yet lack checks, so wait until it has stopped changing.
            if self._asked.is_set() or self._seen != stamp == previous:
                self._asked.clear()
                self._seen = stamp
                await self._reload()
            previous = stamp

    async def _reload(self) -> None:
        try:
            self._adopt(*await asyncio.to_thread(self._load))
        except Exception as error:
            problem = str(error) if isinstance(error, FirstfaultError) else logs.describe(error)
            logs.error("the contracts were not reloaded, and the old ones stay in force", problem=problem)
            self._metrics.reloads.labels("failed").inc()
        else:
            logs.info("contracts reloaded", contracts=[contract.label for contract in self.analyser.contracts])
            self._metrics.reloads.labels("succeeded").inc()

    def _load(self) -> tuple[Terms, Analyser]:
        config = self._config
        files = read_contract_files(config.contract_paths)
        terms = Terms(files, load_baseline(config.baseline, config) if config.baseline else None)
        return terms, terms.analyser(config)

    def _adopt(self, terms: Terms, analyser: Analyser) -> None:
        self.terms, self.analyser = terms, analyser
        for contract in analyser.contracts:
            for clause in contract.clauses:
                for outcome in ("pass", "fail", "unknown"):  # At zero, so that a check that matches nothing shows.
                    self._metrics.outcomes.labels(clause.check.id, contract.label, clause.check.version, outcome)

    def _stamp(self) -> object:
        try:
            stats = {path: path.stat() for path in contract_files(self._config.contract_paths)}
        except (OSError, ConfigError) as error:
            return str(error)
        return [(path, stat.st_ino, stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()]
