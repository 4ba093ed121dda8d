"""One name for each setting, and a clear error for each mistake."""

import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from firstfault import ConfigError
from firstfault.cli.main import main
from firstfault.config.loading import load_config
from firstfault.config.service import Config, Destination
from firstfault.pipeline.telemetry.metrics import Metrics
from tests.pipeline.harness.services import FIRSTFAULT, clean_environment
from tests.support.corpus import ROOT, TRACES

EXAMPLE = ROOT / "config" / "firstfault.yaml"


def test_a_flag_wins_over_a_variable_which_wins_over_the_file(contract):
    path = contract("settle: 1\nidle: 10\nworkers: 3\nexport: grpc://a:1")
    variables = {"FIRSTFAULT_SETTLE": "2", "FIRSTFAULT_IDLE": "20", "FIRSTFAULT_FSYNC": "false", "FIRSTFAULT_PORT": "x"}
    config = load_config(path, {"settle": "2.5"}, variables | {"FIRSTFAULT_EXPORT": "grpc://b:1, http://c"})
    assert (config.settle, config.idle, config.workers, config.fsync) == (2.5, 20, 3, False)
    assert [destination.url for destination in config.destinations] == ["grpc://b:1", "http://c"]


def test_by_default_it_listens_on_loopback_and_ignores_the_otel_variables():
    config = load_config(None, {}, {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4317"})
    assert (config.grpc, config.http, config.admin, config.destinations) == (
        "127.0.0.1:4317",
        "127.0.0.1:4318",
        "off",
        [],
    )


def test_paths_in_the_file_are_relative_to_it(contract, tmp_path):
    path = contract("contracts: rules\ndata_dir: d\nexport: ['file:out.jsonl', 'file:///abs']\ntoken: ${file:t}")
    config = load_config(path, {}, {})
    assert (config.contract_paths, config.data_dir) == ((f"{tmp_path}/rules",), f"{tmp_path}/d")
    assert [str(destination.file) for destination in config.destinations] == [f"{tmp_path}/out.jsonl", "/abs"]
    assert config.token == f"${{file:{tmp_path}/t}}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("setle: 3", "2: unknown key 'setle'; did you mean 'settle'"),
        ("mode: steam", "2: 'mode' cannot be 'steam'; did you mean 'stream'"),
        ("workers: 0", "2: 'workers': expected `int` >= 1"),
        ("grpc: localhost", "2: grpc: 'localhost' is not HOST:PORT"),
        ("idle: 2", "2: idle: it must be at least settle"),
        ("export: [jaeger:4317]", "2: export: an export URL is http://"),
        ("export: [{url: 'ftp://user:hunter2@x'}]", "2: 'export': an export URL is http://"),
        ("export: [{url: 'http://x', optinal: true}]", "2: unknown key 'optinal'; did you mean 'optional'"),
        ("export: ['http://x', 'http://x']", "2: export: two destinations are called the same"),
        ("tls_cert_file: a.pem", "2: tls_cert_file: TLS needs both"),
    ],
)
def test_a_mistake_in_the_file_is_named_with_its_line(contract, text, message):
    path = contract(f"# first line\n{text}")
    with pytest.raises(ConfigError, match=re.escape(f"{path}:{message}")) as caught:
        load_config(path, {}, {})
    assert "hunter2" not in str(caught.value)


def test_a_bad_flag_or_variable_is_named():
    with pytest.raises(ConfigError, match="FIRSTFAULT_WORKERS: expected `int`"):
        load_config(None, {}, {"FIRSTFAULT_WORKERS": "many"})
    with pytest.raises(ConfigError, match="--settle: expected `float` >= 0"):
        load_config(None, {"settle": "-1"}, {})


def test_validate_checks_everything_and_starts_nothing(tmp_path):
    def validate(*arguments):
        command = [*FIRSTFAULT, "serve", "--validate", "--config", EXAMPLE, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True)

    good, bad = validate(), validate("--contracts", "absent.yaml")
    assert (good.returncode, good.stdout[:7], bad.returncode) == (0, "valid: ", 2)
    assert "absent.yaml: No such file" in bad.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("transport", ["grpc", "http"])
def test_a_port_in_use_stops_the_start(serve, tmp_path, transport):
    address = serve().addresses[transport]
    with pytest.raises(ConfigError, match=f"{transport}: cannot listen on {address}"):
        serve(data_dir=tmp_path / "second", **{transport: address})


def test_check_reads_the_services_config_file():
    result = CliRunner().invoke(
        main, ["check", "--config", str(EXAMPLE), str(TRACES / "maf-latest/stale-state.jsonl.gz")]
    )
    assert (result.exit_code, "order-is-the-customers" in result.output) == (4, True)


def test_the_config_imports_no_server_library():
    program = "import sys, firstfault.cli.analysis_options; print({'grpc', 'aiohttp', 'sqlite3'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_the_example_file_works_with_every_setting_uncommented(tmp_path):
    (tmp_path / "all.yaml").write_text(re.sub(r"^# (?=[a-z_]+:|  )", "", EXAMPLE.read_text(), flags=re.MULTILINE))
    config = load_config(tmp_path / "all.yaml", {}, {})
    assert len(config.destinations) == 2
    for name in "mode grpc http data_dir disk_budget_mib settle idle retention await_end workers".split():
        assert getattr(config, name) == getattr(Config(), name)


def test_every_setting_and_metric_is_in_the_manual():
    settings = (ROOT / "docs" / "reference" / "configuration.md").read_text()
    operations = (ROOT / "docs" / "operate" / "operations.md").read_text()
    assert [
        key for key in (*Config.__struct_fields__, *Destination.__struct_fields__) if f"`{key}`" not in settings
    ] == []
    names = [family.name.removeprefix("firstfault_") for family in Metrics().registry.collect()]
    assert [name for name in names if not name.startswith("process_") and f"`{name}" not in operations] == []


@pytest.mark.parametrize(
    ("text", "variables", "words"),
    [
        ("", {"FIRSTFAULT_STRIP_CONTENTS": "true"}, "did you mean FIRSTFAULT_STRIP_CONTENT"),
        ("", {"FIRSTFAULT_TOKEN": ""}, "FIRSTFAULT_TOKEN is empty"),
        ("token:", {}, ":1: 'token' is empty"),
        ("grpc: 'off'\nhttp: 'off'", {}, "both off"),
        ("grpc: 127.0.0.1:4318", {}, "a port of their own"),
    ],
)
def test_a_slip_that_would_leave_the_service_open_or_deaf_is_an_error(contract, text, variables, words):
    with pytest.raises(ConfigError, match=words):
        load_config(contract(text), {}, variables)


def test_the_variables_that_kubernetes_makes_of_a_services_name_are_ignored():
    names = ("PORT", "SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_GRPC", "PORT_4317_TCP_ADDR")
    assert load_config(None, {}, {f"FIRSTFAULT_{name}": "x" for name in names}) == Config()
