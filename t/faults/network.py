"""A network namespace for each nginx, and partitions between them and the rest.

The run has a namespace of its own, where its clients, Redis, the model and the tools stay on
127.0.0.1. The links use addresses of the loopback range too, so no server needs another one.
"""

import contextlib
import itertools
import os
import subprocess
import sys

from harness import wait_until
from harness.process import Process

INSIDE = "ATP_FAULTS_NAMESPACE"
HUB = "127.0.0.1"
ROUTE_LOOPBACK = "echo 1 > /proc/sys/net/ipv4/conf/all/route_localnet"

numbers = itertools.count(1)


def shell(script, *prefix):
    subprocess.run([*prefix, "sh", "-ec", script], check=True)


def isolate():
    """Starts this program again in a new namespace, so that no rule can touch the machine's."""
    if INSIDE not in os.environ:
        unprivileged = ["--map-current-user", "--keep-caps"] * (os.geteuid() != 0)
        argv = ["unshare", "--net", *unprivileged, *sys.orig_argv]
        os.execvpe("unshare", argv, {**os.environ, INSIDE: "1"})

    shell(f"""{ROUTE_LOOPBACK}; ip link set lo up
        ip address flush dev lo; ip address add {HUB}/32 dev lo""")


class Host:
    """`enter` goes before a command that is to run there."""

    def __init__(self, lab):
        number = next(numbers)
        self.address, gateway = f"127.{number}.0.2", f"127.{number}.0.1"

        argv = ["unshare", "--net", "sh", "-c", "echo ready; exec sleep infinity"]
        holder = Process(argv, lab.directory("host") / "output.log")
        lab.cleanup(holder.kill)
        wait_until(lambda: "ready" in holder.log, "a network namespace")
        self.enter = ["nsenter", "--net", "--target", str(holder.pid)]

        shell(f"""ip link add host{number} type veth peer name hub netns {holder.pid}
            ip address add {gateway}/24 dev host{number} scope link; ip link set host{number} up""")
        shell(
            f"""{ROUTE_LOOPBACK}; ip address add {self.address}/24 dev hub scope link
            ip link set hub up; ip route add {HUB} via {gateway} src {self.address}""",
            *self.enter,
        )


@contextlib.contextmanager
def partition(address, ports=None, replies_only=False):
    """Drops, without a word to either side, what passes between that address and those ports."""
    table = f"partition{next(numbers)}"
    listed = f"{{ {', '.join(map(str, ports))} }}" if ports else "1-65535"
    requests = "" if replies_only else f"ip saddr {address} tcp dport {listed} drop"
    rules = f"""table ip {table} {{
        chain arriving {{
            type filter hook input priority 0
            {requests}
        }}
        chain leaving {{
            type filter hook output priority 0
            ip daddr {address} tcp sport {listed} drop
        }}
    }}"""
    subprocess.run(["nft", "-f", "-"], input=rules + "\n", text=True, check=True)
    try:
        yield
    finally:
        subprocess.run(["nft", "delete", "table", "ip", table], check=True)
