"""The image, the Compose file and the manifests, as far as they can be tried without a container engine."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import trustme

from tests.ecosystem.programs.packaged import from_conda
from tests.ecosystem.programs.running import free_ports, listening, running
from tests.ecosystem.programs.steps import step
from tests.pipeline.harness.services import clean_environment
from tests.support.corpus import ROOT
from tests.support.deployment import DEPLOY, DOCKERFILE, image_environment, instructions


@pytest.fixture
def services():
    compose = from_conda("docker-compose=5.5.1") / "docker-compose"
    printed = step(compose, "--file", DEPLOY / "compose.yaml", "config", "--format", "json", env=clean_environment())
    return json.loads(printed)["services"]


def test_compose_takes_the_file_and_publishes_only_on_loopback(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert services["firstfault"]["environment"]["FIRSTFAULT_EXPORT"] == "grpc://jaeger:4317"


def build(service, root):
    """Copies what the Dockerfile copies, and runs its first step, with `root` in place of the root directory."""
    context = Path(service["build"]["context"])
    dockerfile = context / service["build"]["dockerfile"]
    (work := root / "src").mkdir(parents=True)
    for *sources, target in (line.split() for line in instructions(dockerfile, "COPY") if "--from" not in line):
        for source in sources:
            if (ignore := context / ".dockerignore").exists():
                assert f"!{source}" in ignore.read_text().split()
            place = root / target[1:] if target.startswith("/") else work / target
            place.mkdir(parents=True, exist_ok=True)
            step("cp", "-R", f"{context / source}{'/.' * (context / source).is_dir()}", place)
    (root / "python").symlink_to(Path(sys.executable).resolve())
    command = instructions(dockerfile, "RUN")[0].replace("/opt/", f"{root}/opt/")
    step("sh", "-c", command, cwd=work, env=clean_environment(PATH=f"{root}:{os.defpath}"))
    shutil.rmtree(work)
    start = [
        word for kind in ("ENTRYPOINT", "CMD") for line in instructions(dockerfile, kind) for word in json.loads(line)
    ]
    return [word.replace("/opt/", f"{root}/opt/") for word in start]


def test_the_images_steps_give_a_service_that_is_healthy_and_finds_the_example_agents_fault(
    services, backend, tmp_path
):
    serve, agent = (build(services[name], tmp_path / name) for name in ("firstfault", "agent"))
    grpc, http, admin = free_ports(3)
    mounts = {volume["target"]: volume["source"] for volume in services["firstfault"]["volumes"]}
    environment = image_environment() | services["firstfault"]["environment"]
    assert environment["FIRSTFAULT_DATA_DIR"] in mounts
    environment |= {
        "PATH": f"{tmp_path}/firstfault{environment['PATH'].replace('$PATH', os.defpath)}",
        "FIRSTFAULT_GRPC": f"127.0.0.1:{grpc}",
        "FIRSTFAULT_HTTP": f"127.0.0.1:{http}",
        "FIRSTFAULT_ADMIN": f"127.0.0.1:{admin}",
        "FIRSTFAULT_DATA_DIR": str(tmp_path / "data"),
        "FIRSTFAULT_CONTRACTS": mounts[environment["FIRSTFAULT_CONTRACTS"]],
        "FIRSTFAULT_EXPORT": backend.grpc_url,
    }
    (check,) = instructions(DOCKERFILE, "HEALTHCHECK")
    probe = json.loads(check.partition("CMD")[2].replace("13133", str(admin)))

    def healthy():
        return subprocess.run(probe, env=environment, capture_output=True).returncode == 0

    assert not healthy()
    with running(serve, tmp_path / "log", lambda: listening(grpc) and healthy(), **environment) as service:
        step(*agent, env=clean_environment(OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{grpc}"))
        assert [span.name for span in backend.verdicts()] == ["verdict: failed"]
        assert [span.name for span in backend.spans("fault: ")] == ["fault: order-is-the-customers"]
        service.terminate()
        assert service.wait() == 0
    subprocess.run(["python", "-c", "import confluent_kafka"], env=environment, check=True)


@pytest.fixture
def kubectl(tmp_path):
    """A client of a real API server, which has no nodes."""
    programs = from_conda("kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16")
    store, peer, api = ports = free_ports(3)
    store_url, peer_url, _ = (f"http://127.0.0.1:{port}" for port in ports)
    (tmp_path / "tokens").write_text("token,admin,1,system:masters\n")
    trustme.CA().private_key_pem.write_to_path(key := tmp_path / "key")
    etcd = [
        programs / "etcd",
        f"--data-dir={tmp_path / 'etcd'}",
        f"--initial-cluster=default={peer_url}",
        *(f"--{flag}-client-urls={store_url}" for flag in ("listen", "advertise")),
        *(f"--{flag}-peer-urls={peer_url}" for flag in ("listen", "initial-advertise")),
    ]
    server = [
        programs / "kube-apiserver",
        f"--etcd-servers={store_url}",
        f"--secure-port={api}",
        *(f"--{flag}-address=127.0.0.1" for flag in ("bind", "advertise")),
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=192.0.2.0/24",
        f"--cert-dir={tmp_path}",
        f"--token-auth-file={tmp_path / 'tokens'}",
        "--service-account-issuer=test",
        *(f"--service-account-{flag}-file={key}" for flag in ("key", "signing-key")),
    ]

    def run(*arguments, text=None):
        access = [
            f"--server=https://127.0.0.1:{api}",
            "--token=token",
            f"--certificate-authority={tmp_path}/apiserver.crt",
        ]
        command = [programs / "kubectl", *access, *arguments]
        environment = clean_environment(HOME=str(tmp_path), KUBECONFIG=os.devnull)  # Never the user's own cluster.
        return subprocess.run(command, input=text, capture_output=True, text=True, env=environment, cwd=ROOT)

    with (
        running(etcd, tmp_path / "etcd.log", lambda: listening(store) and listening(peer)),
        running(server, tmp_path / "api.log", lambda: listening(api) and run("get", "--raw=/readyz").stdout == "ok"),
    ):
        yield run


def test_kubernetes_takes_the_manuals_steps_under_its_strictest_pod_security(kubectl):
    page = (ROOT / "docs" / "operate" / "deployment.md").read_text()
    steps = [line.split()[1:] for line in page.splitlines() if line.startswith("kubectl ")]
    assert kubectl("create", "namespace", "agents").returncode == 0
    assert kubectl("label", "namespace", "agents", "pod-security.kubernetes.io/warn=restricted").returncode == 0
    strictly = ["--namespace=agents", "--warnings-as-errors"]
    for arguments in steps:
        result = kubectl(*strictly, *arguments)
        assert result.returncode == 0, result.stderr

    made = json.loads(kubectl(*strictly, "get", "statefulsets,configmaps", "--output=json").stdout)["items"]
    pods = [each["spec"]["template"]["spec"] for each in made if each["kind"] == "StatefulSet"]
    wanted = {volume["configMap"]["name"] for pod in pods for volume in pod["volumes"] if "configMap" in volume}
    assert len(pods) == 2
    assert wanted <= {each["metadata"]["name"] for each in made if each["kind"] == "ConfigMap"}

    # The server does look: it refuses a slip of either kind.
    text = (DEPLOY / "kubernetes" / "firstfault.yaml").read_text()
    for slip, complaint in (("runAsNonRot: true", "unknown field"), ("runAsNonRoot: false", "PodSecurity")):
        assert complaint in kubectl(*strictly, "apply", "-f", "-", text=text.replace("runAsNonRoot: true", slip)).stderr
