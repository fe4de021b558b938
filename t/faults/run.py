"""One run: the fleet, its users, and faults at even steps between their turns."""

import contextlib
import queue
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from harness import wait_until

from .archive import Archive, read_back, revisit
from .clients import Client, Conversation, converse
from .evidence import Evidence, Fault
from .nodes import Daemon
from .pressure import Pressure, Visitor
from .stores import STORES
from .team import CROWD, GREEDY, LEASE, USERS, Team

NODES = 3
SENDERS = 30
NODE_FAULTS = ["reload", "upgrade", "kill_worker", "kill_node", "freeze_worker"]
NODE_FAULTS += ["cut_off_from_redis", "cut_off"]

# How often each kind of fault comes. The first faults of a run are one of each kind.
KINDS = {
    "node": 18,
    "redis": 5,
    "archive": 3,
    "both": 1,
    "fleet": 1,
    "overload": 1,
    "greedy_user": 1,
}

# A slot or a budget's hold that nobody renews is kept this long, and found within a second.
LAPSE = LEASE + 3 + 1


class Run:
    def __init__(self, lab, redis, seed, patience):
        self.evidence = Evidence()
        self._seed = seed
        self._store = STORES[redis](lab)
        self._store.admit_nodes()

        team = Team(lab, seed, self.evidence)
        config = {"redis": f"{self._store.directives} timeout 2s;", **team.config}
        self._archive = Archive(lab)
        config = self._archive.added_to(config)
        ports = [server.port for server in self._store.setup.servers]
        self.nodes = [Daemon(lab, team.model.url, ports, **config).start() for _ in range(NODES)]
        self._visitors = [Visitor(node, self.evidence) for node in self.nodes]

        endpoints = [node.endpoint for node in self.nodes]
        self._clients = {
            user: Client(endpoints, user, self.evidence, patience)
            for user in (*USERS, *CROWD, GREEDY)
        }
        self._pressure = Pressure(
            lambda node, user: Client([node.endpoint], user, self.evidence, patience), seed
        )
        targets = (self._store, self._archive, *self.nodes)
        self._locks = {target: threading.Lock() for target in targets}

    def play(self, turns, faults):
        tasks, dice = queue.Queue(), random.Random(self._seed)
        names = (f"t{n}" for n in range(turns))

        def leave(conversation):
            jobs.append(returners.submit(self._revisit, conversation))

        with (
            ThreadPoolExecutor(SENDERS) as returners,
            ThreadPoolExecutor(SENDERS + len(self._locks)) as pool,
        ):
            jobs = [
                pool.submit(converse, self._client(n), self._seed, iter(tasks.get, None), leave)
                for n in range(SENDERS)
            ]
            try:
                for n in range(faults):
                    name, targets, fault = self._choose(n, dice)
                    for target in targets:
                        self._locks[target].acquire()

                    # The fault strikes while its share of the turns is under way.
                    for _ in range(turns * (n + 1) // faults - turns * n // faults):
                        tasks.put(next(names))
                    self._wait_taken(tasks, jobs)
                    time.sleep(dice.uniform(0, 0.15))
                    own_dice = random.Random(dice.random())
                    jobs.append(pool.submit(self._inject, name, targets, fault, own_dice))

                for name in names:
                    tasks.put(name)
            finally:
                for _ in range(SENDERS):
                    tasks.put(None)
        for job in jobs:
            job.result()

    def gather(self):
        """Reads what is left once all is quiet, then deletes the workspaces and reads again."""
        time.sleep(LAPSE)

        # A lapsed hold is removed by the next turn that needs a budget.
        last = Conversation(self._client(0), self._seed)
        last.take_turn("last")
        last.close()
        last.onlooker.join()

        # The checker names the chats that never moved.
        with contextlib.suppress(AssertionError):
            wait_until(lambda: not any(s.keys("*:last_used") for s in self._store.setup.primaries))
        self.evidence.archived = self._store.contents()

        for chat in self.evidence.chats:
            if not chat.deleted:
                read_back(self._clients[chat.user], chat)
        self.evidence.at_rest = self._store.contents()

        for client in self._clients.values():
            client.insist("DELETE", "/workspaces/default", refusals=[404])
        time.sleep(1)
        self.evidence.leftovers = self._archive.leftovers(self._store.setup.primaries)
        self.evidence.emptied = self._store.contents()

        for visitor in self._visitors:
            visitor.leave()
        for node in self.nodes:
            node.quit()
            self.evidence.surprises += node.problems()

    def _revisit(self, conversation):
        conversation.onlooker.join()
        revisit(self._clients[conversation.chat.user], conversation.chat, self._seed)

    def _client(self, number):
        return self._clients[USERS[number % len(USERS)]]

    def _choose(self, number, dice):
        """Returns a fault's name, what it needs to itself, and its function."""
        node, store = dice.choice(self.nodes), self._store
        kind = dice.choices(list(KINDS), list(KINDS.values()))[0]
        if number < len(KINDS):
            kind = list(KINDS)[number]

        if kind == "node":
            name = dice.choice(NODE_FAULTS)
            return name, [node], getattr(node, name)
        if kind == "redis":
            fault = dice.choice(store.faults)
            return fault.__name__, [store], fault
        if kind == "archive":
            fault = partial(self._archive.kill, meanwhile=node.kill_worker)
            return "kill_archive_and_worker", [self._archive, node], fault
        if kind == "fleet":
            return "restart_fleet", self.nodes, self._restart_fleet
        if kind != "both":
            return kind, [node], partial(getattr(self._pressure, kind), node)

        # The node dies with whatever it has not been able to commit.
        def kill_both(dice):
            store.kill_redis(dice, meanwhile=node.kill)
            node.start()

        return "kill_redis_and_node", [store, node], kill_both

    def _restart_fleet(self, dice):
        """Every lease has run out when the first worker comes back."""
        for node in self.nodes:
            node.allow_log(r"open socket #|aborting")  # from an old worker that was still draining
            node.quit(signal.SIGTERM)
        time.sleep(dice.uniform(1, 2) * LEASE)
        for node in self.nodes:
            node.start()

    def _inject(self, name, targets, fault, dice):
        began = time.monotonic()
        try:
            fault(dice)
            struck = [node.endpoint for node in self.nodes if node in targets]
            self.evidence.faults.append(Fault(name, began, time.monotonic(), struck))
        finally:
            for target in targets:
                self._locks[target].release()

    @staticmethod
    def _wait_taken(tasks, jobs):
        while not tasks.empty():
            time.sleep(0.01)
            for job in jobs:
                if job.done():
                    job.result()
