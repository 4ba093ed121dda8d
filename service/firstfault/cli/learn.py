"""`firstfault learn`."""

import difflib
import shutil
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from firstfault.cli.analysis_options import with_config
from firstfault.cli.main import complain
from firstfault.cli.outcome import Problems, keep_apart, write
from firstfault.config.settings import Settings
from firstfault.errors import ConfigError
from firstfault.files.baselines import load_baseline
from firstfault.files.progress import Bar
from firstfault.learn import learning
from firstfault.learn.sampling import Workflow
from firstfault.learn.summary import summary
from firstfault.render.terminal import printable


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--output",
    type=click.Path(path_type=Path, dir_okay=False),
    required=True,
    metavar="FILE",
    help="The contract file. If it exists, your edits, comments and deletions in it are kept.",
)
@click.option("--dry-run", is_flag=True, help="Print the difference, and write nothing.")
@click.option("--all-outliers", is_flag=True, help="List every run that broke the pattern.")
@with_config([])
def learn(files: tuple[str, ...], output: Path, dry_run: bool, all_outliers: bool, config: Settings) -> None:
    """Write contracts from healthy runs.

    Up to a tenth of the runs may be faulty. A baseline for anomalies is saved beside the contract file.
    """
    baseline = output.with_suffix(".baseline.json")
    keep_apart([output, baseline], files)
    present, problems = _present(output), Problems()
    others = load_baseline(baseline).workflows if present.strip() and baseline.is_file() else {}
    with problems.gather(files) as traces:
        learned = learning.learn(traces, output, present, config, _watch)
    if not dry_run:  # Before any printing, which ends the command if its reader has gone.
        _replace(output, learned.text.encode())
        measured = msgspec.structs.replace(learned.baseline, workflows=others | learned.baseline.workflows)
        _replace(baseline, msgspec.json.format(msgspec.json.encode(measured)) + b"\n")
    for lesson in learned.lessons:
        for line in summary(lesson, first_time=not present.strip(), all_outliers=all_outliers):
            click.echo(printable(line))
    if dry_run:
        for line in difflib.unified_diff(
            present.splitlines(), learned.text.splitlines(), str(output), "learned", lineterm=""
        ):
            click.echo(printable(line))
    else:
        complain(f"wrote {output} and {baseline}. Review the checks, then pass --contracts {output} to check or serve")
    problems.exit()


def _present(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig") if path.is_file() else ""
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise ConfigError(f"{path}: `learn` can only add to a file in UTF-8; save it as that") from error


def _watch(workflows: list[Workflow]) -> Iterator[Workflow]:
    with Bar("Learning", len(workflows), wanted=True) as bar:
        for workflow in workflows:
            yield workflow
            bar.advance(1)


def _replace(path: Path, data: bytes) -> None:
    """In one step, so that a full disk cannot cost a reviewer's edits and `serve` never loads half a file."""
    if not path.is_file():
        write(path, data)
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name}.new")
    write(draft, data)
    shutil.copymode(target, draft)
    draft.replace(target)
