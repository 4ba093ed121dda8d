"""Compile the .proto files here into the descriptor set that the package loads.

A descriptor set, unlike generated code, does not tie users to the protobuf release that built it.
"""

from pathlib import Path

from grpc_tools import protoc

HERE = Path(__file__).parent
TARGET = HERE.parent / "service" / "firstfault" / "otlp" / "views.binpb"


def compile_views(target: Path) -> None:
    sources = sorted(path.name for path in HERE.glob("*.proto"))
    if protoc.main(["protoc", f"-I{HERE}", f"--descriptor_set_out={target}", *sources]):
        raise SystemExit("protoc failed")


if __name__ == "__main__":
    compile_views(TARGET)
