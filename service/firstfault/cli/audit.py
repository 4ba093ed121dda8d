"""`firstfault audit`."""

import json
import sys
from pathlib import Path

import click
import msgspec

from firstfault.cli.main import EXIT_BAD_INPUT, complain
from firstfault.errors import nearest
from firstfault.localise import frontier
from firstfault.render.terminal import printable


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
def audit(files: tuple[str, ...]) -> None:
    """Print the frontier of ready-made check records.

    Each file is a JSON list of objects with check_id, span_id, outcome (pass, fail or unknown), owner, evidence
    and, if it has any, depends_on.
    """
    rejected = False
    for file in files:
        try:
            findings = frontier.audit(_records(Path(file)))
        except (OSError, ValueError, RecursionError) as error:
            complain(f"{file}: {error.strerror if isinstance(error, OSError) else error}")
            rejected = True
            continue
        lines = [f"TRACE {file}"]
        for found in findings:
            lines.append(f"FRONTIER {found.confidence} check={found.check_id} span={found.span_id} owner={found.owner}")
            lines.append(f"evidence={found.evidence}")
        click.echo("\n".join(map(printable, lines if findings else [*lines, "FRONTIER none"])))
    sys.exit(EXIT_BAD_INPUT if rejected else 0)


def _records(path: Path) -> list[frontier.CheckRecord]:
    # Numbers are read as text, since ids are often typed as numbers.
    rows = json.loads(path.read_bytes(), parse_int=str, parse_float=str)
    records = msgspec.convert(rows, list[frontier.CheckRecord])
    # Other keys are welcome. But a slip in this one would turn every symptom into a cause.
    for key in {key for row in rows if "depends_on" not in row for key in row}:
        if nearest(key.lower(), ["depends_on"]):
            raise ValueError(f"unknown key '{key}'; did you mean 'depends_on'?")
    return records
