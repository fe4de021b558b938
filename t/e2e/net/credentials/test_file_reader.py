"""The process that reads key files, and its spare, as an operator meets them."""

import itertools
import os
import pwd
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import wait_until
from harness.nginx import BINARY, MODULE, NO_LEAK_CHECK
from harness.process import alive, listening, stat

CONFIG = {"model": "key_file model.key;", "files": {"model.key": "first"}}
KEYS = (f"key-{number}" for number in itertools.count())


def started(log):
    return [int(pid) for pid in re.findall(r"start key file reader (\d+)", log)]


def session(first):
    """The live processes that have come from this reader, by title."""
    pids = [int(path.name) for path in Path("/proc").glob("[0-9]*")]
    own = [pid for pid in pids if (fields := stat(pid)) and int(fields[3]) == first]
    return {title: pid for pid in own if alive(pid) and (title := title_of(pid))}


def title_of(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_text().strip("\0 ").removeprefix("nginx: ")
    except OSError:
        return None


def pair(first):
    """The reader and its spare."""

    def both():
        found = session(first)
        pids = found.get("key file reader"), found.get("spare key file reader")
        return all(pids) and pids

    return wait_until(both, "a reader and its spare")


def follows_a_change(node, model):
    chat = node.chat()
    (node.dir / "model.key").write_text(key := next(KEYS))
    wait_until(lambda: chat.ask() and model.requests[-1].headers["Authorization"].endswith(key))


class Daemon:
    """An nginx that is started as an init script does, and found by its pid file."""

    def __init__(self, lab, node, user=None):
        self.dir = node.dir
        self.argv = [BINARY, "-p", f"{node.dir}/", "-c", "nginx.conf", "-e", "daemon.log"]
        self.options = {"env": os.environ | NO_LEAK_CHECK, "user": user, "timeout": 20}
        self.masters = []
        lab.cleanup(self.stop)

        node.test()
        conf = node.dir / "nginx.conf"
        text = conf.read_text().replace("daemon off;", "").replace("log stderr", "log daemon.log")
        if user:
            text = text.replace(str(MODULE), shutil.copy(MODULE, node.dir))
            node.dir.parent.chmod(0o711)
            for path in [node.dir, *node.dir.rglob("*")]:
                os.chown(path, user, -1)
        conf.write_text(text)

    @property
    def log(self):
        return (self.dir / "daemon.log").read_text()

    def run(self, *words):
        """Whoever reads the command's output must not be kept waiting."""
        subprocess.run([*self.argv, *words], capture_output=True, check=True, **self.options)

    def next_master(self):
        def new():
            path = self.dir / "nginx.pid"
            text = path.read_text() if path.exists() else ""
            return text and int(text) not in self.masters and int(text)

        self.masters.append(master := wait_until(new, "a new master"))
        wait_until(lambda: re.search(rf" {master}#\d+: start worker process ", self.log))
        return master

    def stop(self):
        for master in filter(alive, self.masters):
            os.kill(master, signal.SIGTERM)
        wait_until(lambda: not any(map(alive, self.masters)))


def test_there_is_none_without_a_key_file(node):
    assert not started(node.log)


def test_it_holds_nothing_and_ends_with_its_configuration(nginx, model):
    size = 7 * 1024 * 1024
    node = nginx(http=f"limit_conn_zone $uri zone=other:{size};", **CONFIG)

    def has_zone(pid):
        spans = re.findall(r"^(\w+)-(\w+) rw-s", Path(f"/proc/{pid}/maps").read_text(), re.M)
        return size in [int(end, 16) - int(start, 16) for start, end in spans]

    assert has_zone(node.process.pid)
    node.reload(http="")
    first, second = started(node.log)

    wait_until(lambda: not session(first))
    for pid in pair(second):
        held = [os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir()]
        assert all(name.startswith("pipe:") for name in held) and not has_zone(pid)
    follows_a_change(node, model)

    node.stop()
    wait_until(lambda: not session(second))


def test_whichever_is_killed_is_replaced(nginx, model):
    node = nginx(**CONFIG)
    (first,) = started(node.log)
    node.allow_log(f"process {first} exited on signal 9")

    for which in (0, 1, 0):
        os.kill(killed := pair(first)[which], signal.SIGKILL)
        node.wait_gone([killed])

    pair(first)
    follows_a_change(node, model)

    node.stop()
    wait_until(lambda: not session(first))


def test_a_reload_that_fails_leaves_it_alone(nginx, model):
    node = nginx(**CONFIG)
    node.allow_log("unknown directive")
    with (node.dir / "nginx.conf").open("a") as conf:
        conf.write("mistake;")

    node.signal(signal.SIGHUP)
    node.wait_log("unknown directive")

    follows_a_change(node, model)
    assert len(started(node.log)) == 1


def test_it_serves_the_workers_of_a_killed_master_and_ends_with_them(nginx, model):
    node = nginx(**CONFIG)
    (first,), (worker,) = started(node.log), node.workers

    node.signal(signal.SIGKILL)
    try:
        follows_a_change(node, model)
    finally:
        os.kill(worker, signal.SIGTERM)

    wait_until(lambda: not session(first))


def test_a_daemon_keeps_it_through_an_upgrade_that_is_taken_back(lab, nginx, model):
    node = nginx(start=False, **CONFIG)
    daemon = Daemon(lab, node)
    daemon.run("-t")
    assert not started(daemon.log)
    daemon.run()
    old = daemon.next_master()
    daemon.run("-s", "reopen")
    (first,) = started(daemon.log)

    os.kill(old, signal.SIGUSR2)
    new = daemon.next_master()
    os.kill(old, signal.SIGWINCH)
    wait_until(lambda: re.search(rf" {old}#\d+: worker process \d+ exited", daemon.log))
    follows_a_change(node, model)

    os.kill(new, signal.SIGTERM)
    wait_until(lambda: not alive(new) and not session(started(daemon.log)[1]))
    follows_a_change(node, model)

    daemon.stop()
    wait_until(lambda: not session(first))
    assert not listening(node.port) and "[alert]" not in daemon.log


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already run without root")
def test_a_master_needs_no_root(lab, nginx, model):
    node = nginx(start=False, **CONFIG)
    nobody = pwd.getpwnam("nobody").pw_uid
    daemon = Daemon(lab, node, nobody)
    daemon.run()
    daemon.next_master()

    follows_a_change(node, model)

    assert {Path(f"/proc/{pid}").stat().st_uid for pid in pair(*started(daemon.log))} == {nobody}
