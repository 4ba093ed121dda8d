"""`firstfault demo`."""

import asyncio
import gzip
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from firstfault.cli.serve import quieten_grpc
from firstfault.otlp.transcode import to_protobuf
from firstfault.pipeline.config import Config
from firstfault.pipeline.protocol import grpc_method

_DATA = Path(str(files("firstfault") / "demo"))
_SECONDS = 120
_RUNS = {
    "healthy": "A healthy run.",
    "wrong-argument": "Every span is green, but two checks fail. One is the cause, and the other only its symptom.",
    "approval-mismatch": "All green again, but the agent refunds more than was approved.",
}
_NEXT = """\
To check your own agent, run

  firstfault serve

and start the agent with OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4317 (gRPC) or :4318 (HTTP).
The built-in rules need no set-up. Add your own with --contracts; the demo's are in
{contracts}"""


@click.command()
def demo() -> None:
    """Send three recorded agent runs through the service."""
    quieten_grpc()
    with TemporaryDirectory(prefix="firstfault-demo-") as directory:
        asyncio.run(_demo(directory))
    click.echo(_NEXT.format(contracts=_DATA / "support.yaml"))


async def _demo(directory: str) -> None:
    import grpc

    from firstfault.pipeline.service import Service

    config = Config(
        contracts=str(_DATA / "support.yaml"), data_dir=directory, grpc="127.0.0.1:0", http="127.0.0.1:0", settle=0
    )
    verdicts: asyncio.Queue[str] = asyncio.Queue()
    service = Service(config, printer=verdicts.put_nowait)
    async with service.running(), asyncio.timeout(_SECONDS):
        address = service.addresses["grpc"]
        click.echo(f"Sending recorded runs of a refund agent to the service, by OTLP/gRPC at {address}.\n")
        async with grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            export: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(grpc_method("traces"))
            for number, (name, story) in enumerate(_RUNS.items(), 1):
                click.secho(f"{number}. {story}\n", bold=True)
                request = to_protobuf("traces", gzip.decompress((_DATA / f"{name}.json.gz").read_bytes()))
                await export(request)
                click.echo(await verdicts.get())
