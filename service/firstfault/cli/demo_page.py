"""`firstfault demo --serve`: the page, over a made-up week. The runs are judged and stored as real ones are."""

import socket
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec

from firstfault.cli import demo_week
from firstfault.cli.analysis_options import analyser_of
from firstfault.cli.demo_week import Story
from firstfault.cli.ui import DEFAULT_ADDRESS, show_page
from firstfault.config.service import Config, split_address
from firstfault.issues import times
from firstfault.issues.entries import Entry, Feedback
from firstfault.issues.location import FILE_NAME, locate
from firstfault.issues.recorder import Recorder
from firstfault.issues.store.store import Store
from firstfault.otlp.json import decode
from firstfault.otlp.span import Trace

RUNS = 5000
_TRIAGE = {
    demo_week.PARTIAL: ("mute", "A false alarm: the customer asked for a partial refund."),
    demo_week.UNAPPROVED: ("resolve", "2.4.0 enforces the approval in code."),
}


def show_week() -> None:
    with TemporaryDirectory(prefix="firstfault-demo-") as folder:
        config = week_config(Path(folder))
        click.echo(f"Judging a made-up week of a refund agent: {RUNS:,} runs of three releases, of which one is bad.")
        store_week(config, list(demo_week.stories(RUNS, times.current())))
        click.echo(f"In another terminal, try: firstfault issues --store {config.store}")
        show_page(config, _free_address())


def week_config(folder: Path) -> Config:
    return Config(contracts=demo_week.CONTRACT, contrast_attributes=demo_week.ATTRIBUTES, store=str(folder / FILE_NAME))


def store_week(config: Config, stories: Sequence[Story]) -> None:
    """Stores the runs hour by hour with their feedback, and then does what someone on call would have done."""
    analyser, issue_ids = analyser_of(config), {}
    with Store(locate(config), create=True) as store:
        recorder, source = Recorder(config, store.pseudonyms), store.pseudonyms.source("thumbs")
        for _, period in groupby(stories, key=lambda story: story.started // times.HOUR):
            entries: list[Entry] = []
            for story in period:
                spans, _ = decode(msgspec.json.encode(demo_week.request_of(story)))
                analysis = analyser.analyse(Trace(story.trace_id, spans))
                assert analysis.run
                entries.append(entry := recorder.entry(analysis.report, analysis.run))
                entries += [] if story.liked is None else [Feedback(entry.trace, source, story.liked)]
                if story.cause and entry.causes:
                    issue_ids[story.cause] = entry.causes[0].id
            store.add(entries, story.started)
        for cause in _TRIAGE.keys() & issue_ids.keys():
            store.change_state(issue_ids[cause], *_TRIAGE[cause], stories[-1].started - 3 * times.DAY)


def _free_address() -> str:
    """Returns the usual address or, if it is taken, one with any port."""
    host, port = split_address(DEFAULT_ADDRESS)
    try:
        socket.create_server((host, port)).close()
    except OSError:
        return f"{host}:0"
    return DEFAULT_ADDRESS
