"""`firstfault demo`."""

import asyncio
import gzip
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from firstfault.cli.serve import quieten_grpc
from firstfault.config.service import Config
from firstfault.config.settings import Settings
from firstfault.files.traces import read_traces
from firstfault.learn.learning import learn
from firstfault.otlp.transcode import to_protobuf
from firstfault.pipeline.protocol import grpc_method

_DATA = Path(str(files("firstfault") / "demo"))
_SECONDS = 120
_WITH_NO_SET_UP = {
    "swapped-results": "1. Every span is green, but the loop gave the model each call's result under the other's id.",
    "false-test-claim": "2. A coding agent says that the tests pass.",
}
_WITH_WRITTEN_CONTRACT = {
    "healthy": "3. A healthy run.",
    "wrong-argument": "4. Every span is green, but two checks fail. One is the cause, and the other only its symptom.",
    "approval-mismatch": "5. All green again, but the agent refunds more than was approved.",
}
_WITH_LEARNED_CONTRACT = {
    "answer-mismatch": "6. All green, but the agent tells the customer another amount than it paid."
}
_NEXT = """\
To check your own agent, run

  firstfault serve

and start the agent with OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4317 (gRPC) or :4318 (HTTP).
The built-in rules need no set-up. Once it has seen some runs,

  firstfault learn firstfault-data/export --output contracts.yaml

writes contracts to pass with --contracts. The written one of this demo is
{contracts}"""


@click.command()
@click.option("--serve", is_flag=True, help="Instead, leave the page open on a week of runs with a bad release in it.")
def demo(serve: bool) -> None:
    """Send recorded agent runs through the service: with no set-up, a written contract and a learned one."""
    if serve:
        from firstfault.cli.demo_page import show_week

        show_week()
        return
    quieten_grpc()
    with TemporaryDirectory(prefix="firstfault-demo-") as directory:
        asyncio.run(_demo(Path(directory)))
    click.echo(_NEXT.format(contracts=_DATA / "support.yaml"))


async def _demo(directory: Path) -> None:
    click.echo("First with no set-up.\n")
    await _send(_WITH_NO_SET_UP, (), directory / "rules")
    click.echo("Now a refund agent, with a contract that its team wrote.\n")
    await _send(_WITH_WRITTEN_CONTRACT, (_DATA / "support.yaml",), directory / "written")
    contracts = directory / "learned.yaml"
    learned = learn(lambda: read_traces(_DATA / "yesterday.jsonl.gz"), contracts, "", Settings())
    contracts.write_text(learned.text, encoding="utf-8")
    proposal = learned.lessons[0].proposal
    click.echo(
        f"Now with no written contract: `learn` has made {len(proposal.checks)} checks "
        f"from {proposal.workflow.runs} healthy runs.\n"
    )
    await _send(_WITH_LEARNED_CONTRACT, (contracts,), directory / "learned")


async def _send(runs: dict[str, str], contracts: tuple[Path, ...], data_dir: Path) -> None:
    import grpc

    from firstfault.pipeline.service import Service

    config = Config(
        contracts=tuple(map(str, contracts)), data_dir=str(data_dir), grpc="127.0.0.1:0", http="127.0.0.1:0", settle=0
    )
    verdicts: asyncio.Queue[str] = asyncio.Queue()
    service = Service(config, printer=verdicts.put_nowait)
    async with service.running(), asyncio.timeout(_SECONDS):
        address = service.addresses["grpc"]
        click.echo(f"Sending recorded runs to the service, by OTLP/gRPC at {address}.\n")
        async with grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            export: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(grpc_method("traces"))
            for name, story in runs.items():
                click.secho(f"{story}\n", bold=True)
                await export(to_protobuf("traces", gzip.decompress((_DATA / f"{name}.json.gz").read_bytes())))
                click.echo(await verdicts.get())
