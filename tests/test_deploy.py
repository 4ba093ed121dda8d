"""The deployment files name only what exists, and agree with each other. tests/ecosystem runs them."""

import re
import shlex
import shutil
import tomllib

import pytest
from click.testing import CliRunner

from firstfault.cli.main import main
from firstfault.config.loading import load_config
from firstfault.config.service import Config
from firstfault.pipeline.telemetry.metrics import Metrics
from tests.pipeline.conftest import backend, serve  # noqa: F401
from tests.pipeline.harness.backend import eventually
from tests.support.corpus import ROOT, SUPPORT_CONTRACT
from tests.support.deployment import (
    DEPLOY,
    DOCKERFILE,
    alert_rules,
    container,
    dashboard_queries,
    image_environment,
    instructions,
    load,
    manifest,
)

FILES = [
    DOCKERFILE,
    *sorted(path for path in DEPLOY.rglob("*") if path.is_file()),
    ROOT / "docs" / "operate" / "deployment.md",
]
TEXT = "\n".join(re.sub(r"\\\n#?", "", path.read_text()) for path in FILES)  # With continued lines joined.


def test_every_variable_is_a_setting():
    named = {name.lower() for name in re.findall(r"(?<!\w)FIRSTFAULT_(\w+)", TEXT)}
    assert named
    assert named <= {*Config.__struct_fields__, "config"}


@pytest.mark.parametrize("line", sorted({*re.findall(r"^[# ]*firstfault ((?:serve|check) [^#\n]*)", TEXT, re.M)}))
def test_every_command_has_only_flags_that_exist(line):
    result = CliRunner().invoke(main, [*shlex.split(line), "--help"])
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("query", [*dashboard_queries(), *(rule["expr"] for rule in alert_rules())])
def test_a_query_names_only_metrics_and_labels_that_exist(query):
    metrics = Metrics()
    known = {"up": set(), "process_cpu_seconds_total": set(), "process_resident_memory_bytes": set()}
    for metric in vars(metrics).values():
        for family in metric.describe() if metric is not metrics.registry else ():
            known[family.name + "_total" * (family.type == "counter")] = set(metric._labelnames)
    named = set(re.findall(r"\b(?:firstfault_\w+|process_\w+|up\b)", query))
    grouped_by = set(re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query))))
    assert named
    assert named <= known.keys()
    for name in named:
        selectors = " ".join(re.findall(rf"\b{name}{{(.*?)}}", query))
        assert {*re.findall(r'(\w+)(?:=|!=|=~)"', selectors), *grouped_by} <= known[name] | {"job", "instance"}


def test_every_alert_is_in_the_manual():
    page = (ROOT / "docs" / "operate" / "deployment.md").read_text()
    assert sorted(re.findall(r"^\| `((?:Firstfault|Agent)\w+)`", page, re.M)) == sorted(
        r["alert"] for r in alert_rules()
    )


def test_the_image_installs_every_extra():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert f'".[{",".join(extras)}]"' in instructions(DOCKERFILE, "RUN")[0]


def test_the_pod_is_probed_where_the_service_listens_and_its_volume_outgrows_the_budget(serve):  # noqa: F811
    pod = container("firstfault")
    config = load_config(None, {}, image_environment() | pod["env"])
    ports = {port["name"]: f"0.0.0.0:{port['containerPort']}" for port in pod["ports"]}
    assert ports == {"otlp-grpc": config.grpc, "otlp-http": config.http, "admin": config.admin}
    service = serve(admin="127.0.0.1:0")
    for probe in (pod[f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness")):
        assert service.http("GET", probe["path"], listener=probe["port"]).status == 200

    mounts = {mount["name"]: mount["mountPath"] for mount in pod["volumeMounts"]}
    (claim,) = manifest("StatefulSet", "firstfault")["spec"]["volumeClaimTemplates"]
    assert config.data_dir.startswith(mounts[claim["metadata"]["name"]])
    assert config.contracts == (mounts["contracts"],)
    size = int(claim["spec"]["resources"]["requests"]["storage"].removesuffix("Gi")) * 1024
    assert size > 1.1 * (config.disk_budget_mib + config.dead_letter_mib)


def test_the_collector_pod_lists_every_replica_and_sets_only_variables_that_its_config_reads():
    pod, spec = container("firstfault-collector"), manifest("StatefulSet", "firstfault")["spec"]
    assert manifest("Service", spec["serviceName"])["spec"]["clusterIP"] == "None"
    assert load(pod["env"]["REPLICAS"]) == [
        f"firstfault-{n}.{spec['serviceName']}:4317" for n in range(spec["replicas"])
    ]
    config = DEPLOY / "collector" / pod["args"][0].rpartition("/")[2]
    assert set(re.findall(r"\$\{env:(\w+)", config.read_text())) == pod["env"].keys()


def test_contracts_reload_when_kubernetes_swaps_a_config_map(serve, tmp_path):  # noqa: F811
    """Each file is a link through `..data`, which is a link to the present version's folder."""
    (mount := tmp_path / "contracts").mkdir()

    def publish(version):
        (mount / f"..{version}").mkdir()
        text = SUPPORT_CONTRACT.read_text().replace("version: 1", f"version: {version}")
        (mount / f"..{version}" / "support.yaml").write_text(text)
        (mount / "..data_tmp").symlink_to(f"..{version}")
        (mount / "..data_tmp").replace(mount / "..data")

    publish(1)
    (mount / "support.yaml").symlink_to("..data/support.yaml")
    service = serve(contracts=[str(mount)])
    publish(2)
    shutil.rmtree(mount / "..1")
    eventually(lambda: b'contract="support@2"' in service.http("GET", "/metrics").body)
