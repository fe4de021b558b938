"""Real Redis servers with replicas, under Sentinel, and as a Cluster.

Each set-up has `directives` for `nginx(redis=...)`, `servers` (those that hold data)
and `primaries`. A server that was killed comes back with its own `start()`.
"""

import contextlib

from .process import wait_until
from .redis import RedisError

SLOTS = 16384

# Without it a primary waits 5 s for more replicas before it sends its data.
QUICK_SYNC = "repl-diskless-sync-delay 0\n"


def info(server, section):
    lines = server.call("INFO", section).splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)


def is_primary(server):
    with contextlib.suppress(OSError, RedisError):
        return server.process.running and server.call("ROLE")[0] == "master"
    return False


def wait_replicas(primary, count):
    wait_until(
        lambda: primary.call("INFO", "replication").count("state=online") >= count,
        f"{count} replicas of {primary.address}",
    )


def replica_of(lab, primary, config=""):
    """Starts a replica, and returns it once it has the primary's data."""
    known = int(info(primary, "replication")["connected_slaves"])
    primary.call("CONFIG", "SET", *QUICK_SYNC.split())
    replica = lab.redis(f"{QUICK_SYNC}replicaof 127.0.0.1 {primary.port}\n{config}")
    wait_replicas(primary, known + 1)

    # After the sync, writes flow only once the replica has next reported in.
    primary.call("PUBLISH", "sync", "")
    offset = int(info(primary, "replication")["master_repl_offset"])
    wait_until(lambda: int(info(replica, "replication")["slave_repl_offset"]) >= offset, "the sync")
    return replica


def _servers(servers):
    return " ".join(f"server {server.address};" for server in servers)


class Sentinel:
    """A primary and its replicas, watched by three Sentinels."""

    NAME = "chats"

    def __init__(self, lab, replicas=2, down_after=1000, host="127.0.0.1"):
        primary = lab.redis(QUICK_SYNC)
        self.servers = [primary, *(replica_of(lab, primary) for _ in range(replicas))]
        config = f"""appendonly no
            sentinel resolve-hostnames yes
            sentinel announce-hostnames yes
            sentinel monitor {self.NAME} {host} {primary.port} 2
            sentinel down-after-milliseconds {self.NAME} {down_after}
            sentinel failover-timeout {self.NAME} {2 * down_after}"""
        self.sentinels = [lab.redis(config, start=False) for _ in range(3)]
        self.directives = f"sentinel {self.NAME}; {_servers(self.sentinels)}"

        for sentinel in self.sentinels:
            self.start_sentinel(sentinel)
        for sentinel in self.sentinels:
            wait_until(lambda s=sentinel: self._knows_all(s), "the Sentinels to meet")

    def start_sentinel(self, sentinel):
        sentinel.start("--sentinel")
        for period in ("INFO-PERIOD", "PING-PERIOD", "PUBLISH-PERIOD", "ASK-PERIOD"):
            sentinel.call("SENTINEL", "DEBUG", period, 250)
        # A Sentinel that was short of CPU does nothing for this long.
        sentinel.call("SENTINEL", "DEBUG", "TILT-PERIOD", 500)

    @property
    def primary(self):
        port = int(self._ask("GET-MASTER-ADDR-BY-NAME")[1])
        return next(server for server in self.servers if server.port == port)

    @property
    def primaries(self):
        return [self.primary]

    def fail_over(self, primary=None, crash=False):
        """Replaces the primary, which is killed or left running. Returns the new one."""
        old = primary or self.primary
        if crash:
            old.kill()
        else:
            wait_until(self._ask_to_fail_over, "a Sentinel to begin the failover")
        wait_until(lambda: self.primary is not old, "a new primary")
        return self.primary

    def _ask(self, what):
        sentinel = next(s for s in self.sentinels if s.process.running)
        return sentinel.call("SENTINEL", what, self.NAME)

    def _ask_to_fail_over(self):
        with contextlib.suppress(RedisError):
            return self._ask("FAILOVER")

    def _knows_all(self, sentinel):
        peers = sentinel.call("SENTINEL", "SENTINELS", self.NAME)
        replicas = sentinel.call("SENTINEL", "REPLICAS", self.NAME)
        linked = [r for r in replicas if r[r.index("master-link-status") + 1] == "ok"]
        return len(peers) == 2 and len(linked) == len(self.servers) - 1


class Cluster:
    """Three primaries, each with that many replicas."""

    def __init__(self, lab, replicas=1, node_timeout=1500, config=""):
        buses = [lab.port() for _ in range(3 * (1 + replicas))]
        self.servers = [
            lab.redis(
                f"""{QUICK_SYNC}cluster-enabled yes
                cluster-port {bus}
                cluster-node-timeout {node_timeout}
                cluster-replica-validity-factor 0
                cluster-allow-replica-migration no
                {config}"""
            )
            for bus in buses
        ]
        self._ids = {server: server.call("CLUSTER", "MYID") for server in self.servers}
        primaries = self.servers[:3]
        self.directives = f"cluster; replicas {min(replicas, 1)}; {_servers(primaries[:1])}"

        for n, server in enumerate(self.servers):
            server.call("CLUSTER", "SET-CONFIG-EPOCH", n + 1)
        for n, server in enumerate(primaries):
            server.call("CLUSTER", "ADDSLOTSRANGE", n * SLOTS // 3, (n + 1) * SLOTS // 3 - 1)
        for n, server in enumerate(self.servers):
            for other, bus in zip(self.servers[:n], buses, strict=False):
                server.call("CLUSTER", "MEET", "127.0.0.1", other.port, bus)
        self._wait_all(lambda server: "handshake" not in server.call("CLUSTER", "NODES"))

        for n, server in enumerate(self.servers[3:]):
            server.call("CLUSTER", "REPLICATE", self._ids[primaries[n % 3]])
        for server in primaries:
            wait_replicas(server, replicas)
        self._wait_all(lambda s: s.call("CLUSTER", "NODES").count("slave") == 3 * replicas)
        self.wait_ok()

    def wait_ok(self):
        self._wait_all(lambda server: "cluster_state:ok" in server.call("CLUSTER", "INFO"))

    @property
    def primaries(self):
        return [server for server in self.servers if is_primary(server)]

    def slot(self, key):
        return self.primaries[0].call("CLUSTER", "KEYSLOT", key)

    def owner(self, slot):
        ranges = self.primaries[0].call("CLUSTER", "SLOTS")
        port = next(owner[1] for first, last, owner, *_ in ranges if first <= slot <= last)
        return next(server for server in self.servers if server.port == port)

    def keys(self, pattern="*"):
        return sorted(key for server in self.primaries for key in server.keys(pattern))

    def fail_over(self, primary, crash=False):
        """Replaces that primary, which is killed or left running. Returns the new one."""
        port = int(primary.call("ROLE")[2][0][1])
        heir = next(server for server in self.servers if server.port == port)
        if crash:
            primary.kill()
        else:
            heir.call("CLUSTER", "FAILOVER")
        wait_until(lambda: is_primary(heir), "a new primary")
        self.wait_ok()
        return heir

    @contextlib.contextmanager
    def moving(self, slot, first=""):
        """Moves a slot to another primary. Inside the block, half of its keys have gone.

        Those with `first` in their names go first, and the others in the server's own order.
        """
        # A server takes a slot by raising its epoch, which is safe only if it knows the others'.
        wait_until(self._settled, "the Cluster to agree on its epochs and slots")
        source = self.owner(slot)
        others = [server for server in self.primaries if server is not source]
        target = others[0]

        def migrate(count):
            keys = source.call("CLUSTER", "GETKEYSINSLOT", slot, 1_000_000 if first else count)
            if keys := sorted(keys, key=lambda key: first not in key)[:count]:
                source.call("MIGRATE", "127.0.0.1", target.port, "", 0, 5000, "KEYS", *keys)
            return keys

        target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", self._ids[source])
        source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", self._ids[target])
        migrate(source.call("CLUSTER", "COUNTKEYSINSLOT", slot) // 2)
        yield
        while migrate(100):
            pass
        for server in (target, source, *others[1:]):
            server.call("CLUSTER", "SETSLOT", slot, "NODE", self._ids[target])

    def _settled(self):
        def view(server):
            rows = [row.split() for row in server.call("CLUSTER", "NODES").splitlines()]
            return frozenset((row[0], row[6], *row[8:]) for row in rows if "master" in row[2])

        first, *others = map(view, self.primaries)
        return {first} == set(others) and len({row[1] for row in first}) == len(first)

    def _wait_all(self, condition):
        wait_until(
            lambda: all(condition(server) for server in self.servers if server.process.running),
            "the Cluster to agree",
        )
