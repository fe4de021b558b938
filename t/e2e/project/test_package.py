"""The last commit, installed in each of the ways that docs/operations.md gives."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

import harness.nginx
from harness import ROOT
from harness.installing import bootstrap, run

pytestmark = [pytest.mark.package, pytest.mark.timeout(1800)]

WORK = ROOT / "build/package"
APT = "DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends"


def inside(system, script, *namespaces):
    """Runs a script in that Debian. Whatever it mounts or starts ends with it."""
    unshare = ["unshare", "--pid", "--kill-child", f"--mount-proc={system}/proc", *namespaces]
    proxies = {name: value for name, value in os.environ.items() if "_proxy" in name}
    env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", **proxies}
    return run(*unshare, "chroot", system, "bash", "-ec", script, env=env)


def clone(target):
    run("git", "-c", "safe.directory=*", "clone", "--quiet", f"file://{ROOT}", target)
    return target


@pytest.fixture
def scratch():
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as directory:
        yield Path(directory)


@pytest.fixture
def new_debian(scratch):
    """Copies a minimal system of this one's release, in which no service starts."""
    base = bootstrap(WORK)

    def copy(name):
        system = scratch / name
        run("cp", "-a", base, system)
        shutil.copy("/etc/hosts", system / "etc")
        (system / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
        (system / "usr/sbin/policy-rc.d").chmod(0o755)
        (system / "etc/dpkg/dpkg.cfg.d/quick").write_text("force-unsafe-io\n")
        inside(system, f"{APT} update")
        return system

    return copy


def test_the_package_runs_a_turn_in_debians_nginx(new_debian):
    builder, server = new_debian("builder"), new_debian("server")
    clone(builder / "usr/src/atp")
    inside(builder, f"cd /usr/src/atp; {APT} build-dep ./; dpkg-buildpackage -b -us -uc")
    [package] = builder.glob("usr/src/libnginx-mod-http-atp_*.deb")
    shutil.copy(package, server / "tmp/atp.deb")

    # Alone at first, so that nothing else brings what it forgot to depend on.
    inside(server, f"{APT} install /tmp/atp.deb; ls /usr/share/zoneinfo/UTC")
    inside(server, "nginx -t", "--net")
    inside(server, f"{APT} install redis-server python3 curl iproute2")
    stream = inside(server, (ROOT / "t/package/installed.sh").read_text(), "--net")

    last = json.loads(stream.rpartition("\ndata: ")[2])
    assert (last["type"], last["ext"]["answer"]) == ("turn.completed", "You said: Hello")

    inside(server, f"{APT} purge libnginx-mod-http-atp")
    assert not list((server / "etc/nginx/modules-enabled").iterdir())


@pytest.mark.parametrize("way", ["--add-dynamic-module", "--add-module"])
def test_a_build_from_source_runs_a_turn(scratch, nginx, monkeypatch, way):
    source = scratch / "nginx"
    shutil.copytree(run(ROOT / "scripts/nginx-source").strip(), source)
    options = ["--with-compat", "--with-http_ssl_module"] if "dynamic" in way else []

    run("./configure", *options, f"{way}={clone(scratch / 'atp')}", cwd=source)
    run("make", f"-j{os.cpu_count()}", cwd=source)

    module = source / "objs/ngx_http_atp_module.so" if "dynamic" in way else None
    monkeypatch.setattr(harness.nginx, "BINARY", source / "objs/nginx")
    monkeypatch.setattr(harness.nginx, "MODULE", module)
    node = nginx()

    assert node.chat().ask("Hello").text == "You said: Hello"
    node.api("nobody").get("/workspaces", status=401)
