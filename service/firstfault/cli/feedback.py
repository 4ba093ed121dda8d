"""`firstfault feedback`."""

import click

from firstfault.cli.analysis_options import with_config
from firstfault.cli.issues import STORE_SETTINGS, opened
from firstfault.cli.outcome import Problems
from firstfault.config.service import MIB, Config
from firstfault.errors import InputError
from firstfault.files.limits import MAX_LISTED_PROBLEMS
from firstfault.issues import times
from firstfault.issues.entries import Feedback
from firstfault.issues.feedback import read_feedback
from firstfault.issues.pseudonyms import Pseudonyms
from firstfault.issues.wording import many

MAX_FILE_MIB = 64


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@with_config(STORE_SETTINGS)
@click.option(
    "--liked-from", type=float, metavar="SCORE", help="The lowest good score, if they do not run from 0 to 1."
)
def feedback(files: tuple[str, ...], config: Config, liked_from: float | None) -> None:
    """Store people's or graders' verdicts on runs.

    A FILE is CSV or JSON lines, or - for standard input. Each row has a trace_id or a session_id, and a label such
    as up or down, or a score.
    """
    from firstfault.issues.store.bulk import chunks

    problems, given = Problems(), []
    with opened(config) as store:
        for path in files:
            try:
                given += _read(path, store.pseudonyms, problems, liked_from)
            except InputError as error:
                problems(InputError(f"{path}: {error}"))
        matched = sum(store.add(chunk, times.current()).matched for chunk in chunks(given))
    disliked = sum(not one.liked for one in given)
    click.echo(f"{many(len(given), 'verdict')} stored: {len(given) - disliked:,} liked, {disliked:,} disliked")
    if matched < len(given):
        click.echo(f"{len(given) - matched:,} of them match no stored run, and will count if one comes")
    problems.exit()


def _read(path: str, pseudonyms: Pseudonyms, problems: Problems, liked_from: float | None) -> list[Feedback]:
    try:
        with click.open_file(path, "rb") as file:
            data = file.read(MAX_FILE_MIB * MIB + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    if len(data) > MAX_FILE_MIB * MIB:
        raise InputError(f"it has over {MAX_FILE_MIB} MiB; split it")
    bad: list[str] = []
    found = read_feedback(data, pseudonyms, lambda line, problem: bad.append(f"{line}: {problem}"), liked_from)
    for problem in bad[:MAX_LISTED_PROBLEMS]:
        problems(InputError(f"{path}:{problem}"))
    if len(bad) > MAX_LISTED_PROBLEMS:
        problems(InputError(f"{path}: and {many(len(bad) - MAX_LISTED_PROBLEMS, 'more bad line')}"))
    return found
