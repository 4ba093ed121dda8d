"""Read the Dockerfiles and the files in deploy/."""

import json
import shlex

from ruamel.yaml import YAML

from tests.support.corpus import ROOT

DEPLOY = ROOT / "deploy"
DOCKERFILE = ROOT / "Dockerfile"
ALERTS = DEPLOY / "monitoring" / "alerts.yaml"


def load(path):
    return YAML(typ="safe").load(path)


def instructions(dockerfile, kind):
    """The argument of each instruction of one kind."""
    lines = dockerfile.read_text().replace("\\\n", " ").splitlines()
    return [line.removeprefix(kind).strip() for line in lines if line.startswith(f"{kind} ")]


def image_environment():
    return dict(pair.split("=") for line in instructions(DOCKERFILE, "ENV") for pair in shlex.split(line))


def manifest(kind, name):
    found = [each for path in (DEPLOY / "kubernetes").iterdir() for each in YAML(typ="safe").load_all(path)]
    (one,) = [each for each in found if (each["kind"], each["metadata"]["name"]) == (kind, name)]
    return one


def container(name):
    (one,) = manifest("StatefulSet", name)["spec"]["template"]["spec"]["containers"]
    return one | {"env": {each["name"]: each["value"] for each in one["env"]}}


def alert_rules():
    return [rule for group in load(ALERTS)["groups"] for rule in group["rules"]]


def dashboard_queries():
    panels = json.loads((DEPLOY / "monitoring" / "dashboard.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel.get("targets", [])]
