"""Generate the JSON Schemas of the reports from their models, here and in the package."""

import ast
import inspect
import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec

from firstfault.accuracy import model as accuracy
from firstfault.model import investigation
from firstfault.model import report as model

HERE = Path(__file__).parent
FOLDERS = (HERE, HERE.parent / "service" / "firstfault" / "schemas")
MODELS = {"report.schema.json": model.Report, "accuracy.schema.json": accuracy.AccuracyReport}


def generate(root: type) -> str:
    schema = msgspec.json.schema(root)
    definitions = schema["$defs"]
    for module in (model, investigation, accuracy):
        for node in ast.parse(inspect.getsource(module)).body:
            if isinstance(node, ast.ClassDef) and node.name in definitions:
                _describe_fields(node, definitions[node.name]["properties"])
    top = definitions[root.__name__]
    top["properties"]["schema_version"] = {"const": top["properties"]["schema_version"]["default"]}
    top["required"].insert(0, "schema_version")
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
    return json.dumps(schema, indent=2, sort_keys=True) + "\n"


def _describe_fields(struct: ast.ClassDef, properties: dict[str, Any]) -> None:
    """Python discards the docstring under a field, so it is read from the source."""
    for field, following in pairwise(struct.body):
        if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr):
            properties[field.target.id]["description"] = ast.literal_eval(following.value)


if __name__ == "__main__":
    for folder in FOLDERS:
        for name, root in MODELS.items():
            (folder / name).write_text(generate(root), encoding="utf-8")
