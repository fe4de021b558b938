"""The Dockerfile and deploy/, as far as they run without a registry, Docker or a cluster."""

import json
import os
import re
import shutil
import ssl
import subprocess
import tarfile

import httpx
import pytest
import yaml

from harness import ROOT, wait_until
from harness.installing import bootstrap, run
from harness.process import Process

pytestmark = [pytest.mark.container, pytest.mark.timeout(1800)]

WORK = ROOT / "build/container"
STORAGE = ["--root", WORK / "storage", "--runroot", WORK / "run"]
PODMAN = [
    "podman",
    *STORAGE,
    "--runtime=runc",
    "--cgroup-manager=cgroupfs",
    "--events-backend=none",
]
BUILD = ["buildah", *STORAGE, "build", "--layers", "--format=docker", "--pull=never"]
BUILD += [
    "--isolation=chroot",
    f"--volume={ssl.get_default_verify_paths().cafile}:/run/machine-ca.crt",
]

IMAGES = {"nginx": "atp-nginx", "pool": "atp-pool", "valkey": "atp-test-valkey"}
PODMANS_OPTIONS = {"systempaths=unconfined": "unmask=ALL"}

CHART = {"title": "Sales", "bars": [{"label": "May", "value": 3}]}


@pytest.fixture(scope="module")
def images():
    if "atp-test-debian" not in run(*PODMAN, "images"):
        debian = bootstrap(WORK, "trixie")
        run("tar", "--create", "--file", WORK / "debian.tar", "--directory", debian, ".")
        run(
            *PODMAN,
            "import",
            "--change=ENV PATH=/usr/sbin:/usr/bin",
            WORK / "debian.tar",
            "atp-test-debian",
        )
        (WORK / "debian.tar").unlink()

    for name in ("nginx", "node", "valkey"):
        run(*BUILD, f"--target={name}", f"--tag=atp-test-{name}", ROOT / "t/container")

    with tarfile.open(WORK / "nginx.tar.gz", "w:gz") as archive:
        archive.add(run(ROOT / "scripts/nginx-source", "trixie").strip(), "nginx")

    options = [
        "--build-arg=NGINX_IMAGE=atp-test-nginx",
        "--build-arg=NODE_IMAGE=atp-test-node",
        "--build-arg=NGINX_SOURCE=file:///run/nginx.tar.gz",
        f"--volume={WORK}/nginx.tar.gz:/run/nginx.tar.gz",
    ]
    run(*BUILD, *options, "--tag=atp-nginx", ROOT)
    run(*BUILD, *options, "--tag=atp-pool", "--target=pool", ROOT)


@pytest.fixture
def deploy(lab):
    """A copy of deploy/, with the secrets that the manual has its reader make."""
    home = lab.directory("home")
    shutil.copytree(ROOT / "deploy", home / "deploy", ignore=shutil.ignore_patterns("secrets"))
    steps = re.search(
        r"^install -d.*?(?=^```)", (ROOT / "docs/containers.md").read_text(), re.M | re.S
    )
    run("sh", "-ec", steps[0], cwd=home, env={**os.environ, "OPENAI_API_KEY": "a-model-key"})
    return home / "deploy"


def start(lab, name, compose, network):
    """Runs a service as the Compose file describes it, and returns its container's id."""
    service = compose["services"][name]
    options = [f"--network={network}", "--read-only-tmpfs=false"]
    options += ["--read-only"] * service["read_only"]
    options += [f"--tmpfs={path}" for path in service["tmpfs"]]
    options += [f"--cap-drop={capability}" for capability in service["cap_drop"]]
    options += [f"--security-opt={PODMANS_OPTIONS.get(o, o)}" for o in service["security_opt"]]
    options += [f"--user={service['user']}"] if "user" in service else []
    options += [f"--stop-signal={service.get('stop_signal', 'SIGTERM')}"]
    options += [
        f"--ulimit=nofile={service.get('ulimits', {}).get('nofile', 4096)}",
        "--ulimit=nproc=4096",
    ]

    if "mem_limit" in service:
        options += [f"--memory={service['mem_limit']}", f"--pids-limit={service['pids_limit']}"]
    hosts = lab.directory("etc") / "hosts"
    hosts.write_text(f"127.0.0.1 localhost {' '.join(compose['services'])}\n")
    options += ["--no-hosts", f"--volume={hosts}:/etc/hosts:ro"]

    for volume in service.get("volumes", []):
        source = f"{volume['source']}:" if volume["type"] == "bind" else ""
        options.append(f"--volume={source}{volume['target']}")
    for secret in service["secrets"]:
        options.append(
            f"--volume={compose['secrets'][secret['source']]['file']}:{secret['target']}:ro"
        )

    command = [word.replace("$$", "$") for word in service["command"] or []]
    container = run(*PODMAN, "run", "--detach", *options, IMAGES[name], *command).strip()
    lab.cleanup(run, *PODMAN, "rm", "--force", "--time=0", "--volumes", container)
    lab.cleanup(lambda: print(name, logs(container)))
    return container


def logs(container):
    done = subprocess.run([*PODMAN, "logs", container], capture_output=True, text=True)
    return done.stdout + done.stderr


def inspect(container, field):
    return run(*PODMAN, "inspect", f"--format={{{{.State.{field}}}}}", container).strip()


def test_the_services_run_a_turn_with_a_package_and_drain(images, deploy, lab):
    configuration = deploy / "nginx.conf"
    text, found = re.subn(
        r"https://api\.\S+/v1", "http://127.0.0.1:9000/v1", configuration.read_text()
    )
    assert found == 1
    configuration.write_text(text)

    resolved = run("docker-compose", "--file", deploy / "compose.yaml", "config", "--format=json")
    compose = json.loads(resolved)

    valkey = start(lab, "valkey", compose, "none")
    pool = start(lab, "pool", compose, f"container:{valkey}")
    wait_until(lambda: "serving 1 package" in logs(pool), "the pool")
    nginx = start(lab, "nginx", compose, f"container:{valkey}")

    beside = ["nsenter", "--net", f"--target={inspect(valkey, 'Pid')}"]
    rules = [
        {"after": "bar-chart", "reply": ["{result}", {"pause": 10}, " That is all."]},
        {"reply": [{"call": "bar-chart", "args": CHART}]},
    ]
    (deploy / "replies.json").write_text(json.dumps(rules))
    argv = [
        *beside,
        "python3",
        "-m",
        "scripted_model",
        "--port",
        "9000",
        "--script",
        deploy / "replies.json",
    ]
    model = Process(argv, deploy / "model.log", env={**os.environ, "PYTHONPATH": ROOT / "scripts"})
    lab.cleanup(model.kill)

    key = (deploy / "secrets/atp.keys").read_text().split()[0]
    curl = [*beside, "curl", "--silent", "--show-error", "--fail", "--no-buffer", "--noproxy", "*"]
    curl += ["--retry", "20", "--retry-delay", "1", "--retry-connrefused"]
    curl += ["--header", f"Authorization: Bearer {key}"]

    run(*curl, "--no-fail", "http://127.0.0.1:9000/")
    run(*curl, "http://127.0.0.1:9113/alive")
    wait_until(lambda: json.loads(run(*curl, "http://127.0.0.1:9113/status"))["status"] == "ok")
    run(*PODMAN, "exec", nginx, *compose["services"]["nginx"]["healthcheck"]["test"][1:])
    assert "<!doctype html>" in run(*curl, "http://127.0.0.1:8080/").lower()

    api = "http://127.0.0.1:8080/api/v1"
    chat = re.search(r"cht_\w+", run(*curl, "--json", "{}", f"{api}/workspaces/default/chats"))[0]
    message = ["--json", '{"message": "Draw it."}', "--header", "Accept: text/event-stream"]
    stream = Process([*curl, *message, f"{api}/atp/v3/chats/{chat}/messages"], deploy / "stream")
    lab.cleanup(stream.kill)

    wait_until(lambda: "agent.text.delta" in stream.log, "the answer to begin")
    assert "turn.completed" not in stream.log
    audit = run(*PODMAN, "exec", nginx, "cat", "/var/log/atp/audit.log")
    assert [json.loads(line)["tool"] for line in audit.splitlines()] == ["bar-chart"] * 2
    run(*PODMAN, "stop", "--time=60", nginx)
    stream.wait_exit()

    events = [json.loads(data) for data in re.findall(r"^data: (.*)", stream.log, re.M)]
    assert "agent.artifact" in [event["type"] for event in events]
    assert events[-1]["type"] == "turn.completed"
    assert re.fullmatch(r"Drew chart\.svg.* That is all\.", events[-1]["ext"]["answer"], re.S)
    assert inspect(nginx, "ExitCode") == "0"
    assert not re.search(r"\[(error|crit|alert|emerg)\]", logs(nginx))

    run(*PODMAN, "stop", "--time=60", pool, valkey)
    assert (inspect(pool, "ExitCode"), inspect(valkey, "ExitCode")) == ("0", "0")


@pytest.fixture
def kubectl(lab):
    """For an API server with no nodes, which judges objects and runs nothing."""
    home = lab.directory("kubernetes")
    port = lab.port()
    clients, peers = (f"http://127.0.0.1:{number}" for number in (port, lab.port()))
    options = [f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"]
    options += [f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"]
    lab.spawn(
        ["etcd", f"--data-dir={home}/etcd", f"--initial-cluster=default={peers}", *options], port
    )

    port = lab.port()
    issued = lab.authority.issue()
    (home / "tokens").write_text("a-token,admin,admin,system:masters\n")
    options = [f"--etcd-servers={clients}", f"--token-auth-file={home}/tokens"]
    options += [
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        f"--secure-port={port}",
    ]
    options += ["--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24"]
    options += [f"--tls-cert-file={issued.cert}", f"--tls-private-key-file={issued.key}"]
    options += [f"--service-account-key-file={issued.cert}"]
    options += [f"--service-account-signing-key-file={issued.key}"]
    lab.spawn(["kube-apiserver", "--service-account-issuer=test", *options], port, timeout=120)

    server = f"https://127.0.0.1:{port}"
    client = httpx.Client(
        verify=lab.authority.client_context(), headers={"Authorization": "Bearer a-token"}
    )
    lab.cleanup(client.close)
    wait_until(lambda: client.get(f"{server}/readyz", timeout=60).is_success, "the API server", 120)

    argv = ["kubectl", f"--server={server}", "--token=a-token", f"--cache-dir={home}/cache"]
    argv += [f"--certificate-authority={lab.authority.cert}", "--kubeconfig=/dev/null"]
    return lambda *words: subprocess.run([*argv, *words], capture_output=True, text=True)


def test_an_api_server_takes_the_manifests(deploy, kubectl):
    kubectl("create", "namespace", "atp", "--save-config")
    kubectl("label", "namespace", "atp", "pod-security.kubernetes.io/warn=restricted")

    done = kubectl("apply", "--validate=strict", "--kustomize", deploy)

    assert done.returncode == 0, done.stderr
    (warning,) = done.stderr.splitlines()
    assert "PodSecurity" in warning and 'container "pool"' in warning

    pod = yaml.safe_load(kubectl("get", "-n", "atp", "deployment/nginx", "-o", "yaml").stdout)
    pod = pod["spec"]["template"]["spec"]
    pause = int(pod["containers"][0]["lifecycle"]["preStop"]["exec"]["command"][1])
    drain = int(re.search(r"atp_drain_time +(\d+)m", (deploy / "nginx.conf").read_text())[1]) * 60
    assert pod["terminationGracePeriodSeconds"] > pause + drain

    manifest = deploy / "kubernetes/nginx.yaml"
    manifest.write_text(manifest.read_text().replace("livenessProbe", "livenesProbe"))
    assert "livenesProbe" in kubectl("apply", "--validate=strict", "--kustomize", deploy).stderr
