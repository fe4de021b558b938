"""Redis in its three set-ups, and the faults that befall each.

A fault returns once the set-up is whole again, so that no two servers fail together.
"""

import time

from harness import wait_until
from harness.redis_setups import Cluster, Sentinel, info, is_primary

from .network import HUB, partition
from .team import LEASE


def wait_for_servers(condition, what):
    def holds():
        try:
            return condition()
        except ConnectionError:  # a Sentinel drops the clients of a server that it redirects
            return False

    wait_until(holds, what, timeout=60)


class Store:
    def admit_nodes(self):
        """Redis takes only 127.0.0.1 for loopback. Nothing outside the run can reach it."""
        for server in self.setup.servers:
            server.call("CONFIG", "SET", "protected-mode", "no")
            server.call("CONFIG", "REWRITE")

    def contents(self):
        """Every key without its prefix, with its fields if it is a hash."""
        found = {}
        for server in self.setup.primaries:
            for key in server.keys():
                flat = server.call("HGETALL", key) if server.call("TYPE", key) == "hash" else []
                found[key.removeprefix("atp:")] = dict(zip(flat[::2], flat[1::2], strict=True))
        return found

    def cut_connections(self, dice):
        primary = dice.choice(self.setup.primaries)
        primary.call("SCRIPT", "FLUSH")
        for kind in ("normal", "pubsub"):
            primary.call("CLIENT", "KILL", "TYPE", kind)


class Single(Store):
    def __init__(self, lab):
        self.server = lab.redis()
        self.setup, self.primaries, self.servers = self, [self.server], [self.server]
        self.directives = f"server {self.server.address};"
        self.faults = [self.restart_redis, self.kill_redis, self.freeze_redis, self.cut_connections]

    def restart_redis(self, dice):
        self.server.stop()
        time.sleep(dice.uniform(0, 2) * LEASE)
        self.server.start()

    def kill_redis(self, dice, meanwhile=lambda: None):
        self.server.kill()
        time.sleep(dice.uniform(0.2, 2) * LEASE)
        meanwhile()
        self.server.start()

    def freeze_redis(self, dice):
        self.server.freeze()
        time.sleep(dice.uniform(0.5, 3) * LEASE)
        self.server.thaw()


class Replicated(Store):
    def kill_redis(self, dice, meanwhile=lambda: None):
        old = dice.choice(self.setup.primaries)
        self.setup.fail_over(old, crash=True)
        meanwhile()
        old.start()
        self.wait_whole()

    def restart_replica(self, dice):
        replica = dice.choice([s for s in self.setup.servers if not is_primary(s)])
        replica.kill()
        time.sleep(dice.uniform(0, LEASE))
        replica.start()
        self.wait_whole()

    def wait_whole(self):
        def whole():
            primaries = self.setup.primaries
            online = sum(s.call("INFO", "replication").count("state=online") for s in primaries)
            links = [info(s, "replication").get("master_link_status") for s in self.setup.servers]
            return len(primaries) == self.shards and (
                online == links.count("up") == len(self.setup.servers) - self.shards
            )

        wait_for_servers(whole, "every replica to be in step")


class Watched(Replicated):
    shards = 1

    def __init__(self, lab):
        self.setup = Sentinel(lab)
        self.directives = self.setup.directives
        self.faults = [
            self.kill_redis,
            self.freeze_redis,
            self.cut_off_primary,
            self.restart_replica,
            self.cut_connections,
        ]

    def freeze_redis(self, dice):
        """The old primary wakes once its replicas have left it, and still takes writes."""
        old = self.setup.primary
        old.freeze()
        self._wait_deserted(old)
        old.thaw()
        self.wait_whole()

    def cut_off_primary(self, dice):
        """nginx still reaches it, while its replicas and the Sentinels do not."""
        old = self.setup.primary
        with partition(HUB, [old.port]):
            self._wait_deserted(old)
        wait_until(lambda: not is_primary(old), "the old primary to step down", timeout=60)
        self.wait_whole()

    def _wait_deserted(self, old):
        others = [server for server in self.setup.servers if server is not old]
        wait_for_servers(
            lambda: all(info(s, "replication").get("master_port") != str(old.port) for s in others),
            "the replicas to leave",
        )

    def wait_whole(self):
        super().wait_whole()
        wait_until(lambda: self.setup.primary.call("ROLE")[0] == "master", "the Sentinels")


class Sharded(Replicated):
    shards = 3

    def __init__(self, lab):
        self.setup = Cluster(lab)
        self.directives = self.setup.directives
        self.faults = [
            self.kill_redis,
            self.switch_primary,
            self.move_slot,
            self.move_slot,
            self.restart_replica,
            self.cut_connections,
        ]

    def switch_primary(self, dice):
        self.setup.fail_over(dice.choice(self.setup.primaries))
        self.wait_whole()

    def move_slot(self, dice):
        busy = self.setup.keys("*:journal") or ["{c0}"]
        key = dice.choice([dice.choice(busy), dice.choice(["{budgets}", "{slots}"])])
        with self.setup.moving(self.setup.slot(key)):
            time.sleep(dice.uniform(0, LEASE))

    def wait_whole(self):
        super().wait_whole()
        self.setup.wait_ok()
        wait_until(
            lambda: not any("fail" in s.call("CLUSTER", "NODES") for s in self.setup.servers),
            "the Cluster to trust every member",
        )


STORES = {"single": Single, "sentinel": Watched, "cluster": Sharded}
