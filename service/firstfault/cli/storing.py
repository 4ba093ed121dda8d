"""`check --store`: keep the runs as they are judged."""

from collections.abc import Iterable, Iterator

import msgspec

from firstfault.cli.main import complain
from firstfault.cli.outcome import Problems
from firstfault.config.service import Config
from firstfault.engine.analysis import Analyser, Analysis
from firstfault.errors import StoreError
from firstfault.issues import times
from firstfault.issues.entries import Entry
from firstfault.issues.feedback import feedback_in
from firstfault.issues.location import locate
from firstfault.issues.recorder import Recorder
from firstfault.issues.store.store import Store
from firstfault.model.phrases import count
from firstfault.otlp.span import Trace

BATCH = 1000
"""Each is a transaction, between which a service that shares the store gets its turn."""


def stored(traces: Iterable[Trace], analyser: Analyser, place: str, problems: Problems) -> Iterator[Analysis]:
    """Returns the analyses, each of which is stored too. Raises at once if the store cannot be used."""
    assert isinstance(analyser.settings, Config)
    config = msgspec.structs.replace(analyser.settings, store=place)
    (location := locate(config)).require_key()
    writer = _Writer(Store(location, create=True), config, problems)

    def analyses() -> Iterator[Analysis]:
        with writer.store:
            for trace in traces:
                writer.add(trace, analysis := analyser.analyse(trace))
                yield analysis
            writer.finish()

    return analyses()


class _Writer:
    """If the store fails on the way, that is said once, and the checking goes on."""

    def __init__(self, store: Store, config: Config, problems: Problems) -> None:
        self.store, self._days, self._problems = store, config.store_days, problems
        self._recorder = Recorder(config, store.pseudonyms)
        self._entries: list[Entry] = []
        self._too_old, self._has_failed = 0, False

    def add(self, trace: Trace, analysis: Analysis) -> None:
        if analysis.run and analysis.report.judged:
            self._entries.append(self._recorder.entry(analysis.report, analysis.run))
        self._entries += filter(None, [feedback_in(log, self.store.pseudonyms) for log in trace.logs])
        if len(self._entries) >= BATCH:
            self._write()

    def finish(self) -> None:
        self._write(tidy=True)
        if self._too_old:
            complain(f"{count(self._too_old, 'run')} not stored, being over {self._days} days older than the newest")

    def _write(self, *, tidy: bool = False) -> None:
        entries, self._entries = self._entries, []
        if self._has_failed:
            return
        try:
            self._too_old += self.store.add(entries, times.current()).too_old
            while tidy and self.store.expire_some(self._days, times.current()):
                pass
        except StoreError as error:
            self._has_failed = True
            self._problems(error)
