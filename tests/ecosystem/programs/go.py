"""Build a Go program that lies beside this file. Its go.mod and go.sum pin every module."""

from pathlib import Path

from tests.ecosystem.programs.cache import cached
from tests.ecosystem.programs.steps import recipe_of, step


def built(name):
    source = Path(__file__).parent / name

    def build(folder):
        step("go", "build", "-mod=readonly", "-buildvcs=false", "-ldflags=-s -w", "-o", folder / name, cwd=source)

    return cached(name, recipe_of(source), build) / name
