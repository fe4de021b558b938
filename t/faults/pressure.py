"""Users who take all that a node has, and a visitor to another site on it."""

import contextlib
import itertools
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from .clients import Conversation, converse
from .evidence import Refusal
from .team import CONNECTIONS, CROWD, GREEDY, LEASE, WIDE, WORKERS

SITE = 'location = /site { return 200 "welcome"; }'
VISIT_PAUSE = 0.02
VISIT_TIMEOUT = 10

TURNS_EACH = 3
GREEDY_TURNS = 20


class Visitor(threading.Thread):
    """Asks one node for a page of the other site, again and again, on a new connection."""

    def __init__(self, node, evidence):
        super().__init__(daemon=True)
        self._node = node
        self._evidence = evidence
        self._leaving = threading.Event()
        self.start()

    def run(self):
        while not self._leaving.wait(VISIT_PAUSE):
            began = time.monotonic()
            try:
                with socket.create_connection(self._node.endpoint, VISIT_TIMEOUT) as sock:
                    sock.sendall(b"GET /site HTTP/1.0\r\n\r\n")
                    page = b"".join(iter(lambda s=sock: s.recv(4096), b""))
            except OSError as error:
                page = repr(error).encode()

            if page.endswith(b"welcome"):
                self._evidence.visits.append(began)
            else:
                refusal = Refusal(self._node.endpoint, began, time.monotonic(), page)
                self._evidence.refusals.append(refusal)

    def leave(self):
        self._leaving.set()
        self.join()


class Pressure:
    """Faults that are only people. Their turns are checked like everybody's."""

    def __init__(self, client_at, seed):
        self._client_at = client_at
        self._seed = seed
        self._serial = itertools.count(1)

    def overload(self, node, dice):
        """Wide teams, all sent to one node, ask for more connections than it has."""
        self._at_once([self._client_at(node, user) for user in CROWD * TURNS_EACH], WIDE)

    def greedy_user(self, node, dice):
        """One user opens more streams than the node has connections, and sends many messages."""
        client = self._client_at(node, GREEDY)
        watched = Conversation(client, self._seed)
        watched.close()
        path = f"/atp/v3/chats/{watched.chat.id}/events"

        with ThreadPoolExecutor(1) as pool:
            turns = pool.submit(self._at_once, [client] * GREEDY_TURNS, "greedy")
            with contextlib.ExitStack() as streams:
                for _ in range(WORKERS * CONNECTIONS + 20):
                    with contextlib.suppress(OSError):
                        status, _ = streams.enter_context(client.open("GET", path))
                        client.note("GET", path, status)
                        client.evidence.mishaps["streams refused to the greedy"] += status == 429
                time.sleep(dice.uniform(1, 2) * LEASE)
        turns.result()
        watched.onlooker.join()

    def _at_once(self, clients, kind):
        tasks = [[f"{kind}{next(self._serial)}"] for _ in clients]
        with ThreadPoolExecutor(len(clients)) as pool:
            list(pool.map(converse, clients, itertools.repeat(self._seed), tasks))
