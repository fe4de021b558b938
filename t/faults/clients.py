"""People in chats. They speak HTTP/1.0 on bare sockets, which costs a tenth of httpx."""

import contextlib
import json
import random
import socket
import threading
import time

from .evidence import Chat, Command, Message
from .team import CROWD, GREEDY, key_of

TURNS_PER_CHAT = 5
EDITS = 0.25  # of the messages after a chat's first
INTERJECTIONS = {"cancel": 1, "steer": 2, "queue": 2, "interrupt": 1, None: 9}
SILENCE = 20  # seconds without a byte, after which a connection is given up
PAUSE = 0.1

TERMINAL = (b'"type":"turn.completed"', b'"type":"turn.failed"', b'"type":"turn.cancelled"')


class Client:
    """One user's requests, each to any node."""

    def __init__(self, endpoints, user, evidence, patience):
        self.user = user
        self.evidence = evidence
        self.patience = patience
        self._endpoints = endpoints

    @contextlib.contextmanager
    def open(self, method, path, body=None, headers=""):
        """Yields the status and the rest of the response, as a file with its stated `length`."""
        content = body
        if not isinstance(body, bytes):
            content = b"" if body is None else json.dumps(body).encode()
            headers += "Content-Type: application/json\r\n"
        head = (
            f"{method} /api/v1{path} HTTP/1.0\r\nAuthorization: Bearer {key_of(self.user)}\r\n"
            f"X-Envai-Contract-Version: 3\r\nContent-Length: {len(content)}\r\n{headers}\r\n"
        )
        with socket.socket() as sock, sock.makefile("rb") as response:
            # so small that a stalled reader soon holds nginx up
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            sock.settimeout(SILENCE)
            sock.connect(random.choice(self._endpoints))
            sock.sendall(head.encode() + content)

            first = line = response.readline()
            response.length = 0
            while line != b"\r\n":
                if not line:
                    raise ConnectionError("the response has no head")
                line = response.readline()
                if line.startswith(b"Content-Length:") and line.endswith(b"\n"):
                    response.length = int(line.split()[1])
            yield int(first.split()[1]), response

    def request(self, method, path, body=None, headers="", refusals=()):
        """Returns the status, which is None if no answer came, and the body."""
        try:
            with self.open(method, path, body, headers) as (status, response):
                content = response.read()
                if len(content) < response.length:
                    raise ConnectionError("the response was cut short")
                answer = json.loads(content or "{}")
        except OSError:
            return None, {}
        self.note(method, path, status, refusals, answer)
        return status, answer

    def insist(self, *request, **options):
        """Repeats a request until it has an answer that is not to try again."""
        deadline = time.monotonic() + self.patience
        while True:
            status, answer = self.request(*request, **options)
            if status not in (None, 429, 503) or time.monotonic() > deadline:
                return status, answer
            time.sleep(PAUSE)

    def note(self, method, path, status, refusals=(), answer=""):
        if status == 429 and self.user not in (GREEDY, *CROWD):
            self.evidence.told_to_wait.append((time.monotonic(), f"{self.user}: {method} {path}"))
        if status >= 300 and status not in (429, 503, *refusals):
            self.evidence.surprises.append(f"{method} {path} got {status} {answer}")

    def frames(self, chat_id, after):
        """Yields the id and the data of each frame. The id of a ping is None."""
        path = f"/atp/v3/chats/{chat_id}/events"
        with (
            contextlib.suppress(OSError),
            self.open("GET", path, headers=f"Last-Event-ID: {after}\r\n") as (status, response),
        ):
            self.note("GET", f"{path} after {after}", status)
            seq = None
            for line in response if status == 200 else ():
                if line.startswith(b"id: ") and line.endswith(b"\n"):
                    seq = int(line[4:])
                elif line.startswith(b"data: "):
                    data = line[6:-1]
                elif line == b"\n":
                    yield seq, data
                    seq = None

    def replay(self, chat):
        _, chat.snapshot = self.insist("GET", f"/atp/v3/chats/{chat.id}/snapshot")
        chat.replay = []
        for seq, data in self.frames(chat.id, 0):
            if seq is None:
                return True
            chat.replay.append(data)
        return False


class Reader:
    """Follows a chat as EventSource does. Now and then it drops its connection, or stalls."""

    def __init__(self, client, chat, dice, stalls):
        self.cursor = 0
        self._client = client
        self._chat = chat
        self._dice = dice
        self._stalls = stalls
        self._seen = []
        chat.readers.append(self._seen)

    def __iter__(self):
        """Yields each event's data, and b"" in between, so that its caller can give up."""
        mishaps = self._client.evidence.mishaps
        while True:
            for seq, data in self._client.frames(self._chat.id, self.cursor):
                if seq is None:
                    yield b""
                    continue
                self.cursor = seq
                self._seen.append((seq, hash(data)))
                yield data

                luck = self._dice.random()
                if luck < 0.005:
                    mishaps["dropped readers"] += 1
                    break
                if luck > 0.995 and self._stalls:
                    mishaps["stalled readers"] += 1
                    time.sleep(self._dice.uniform(0.2, 2))
            else:
                time.sleep(PAUSE)
            yield b""


class Conversation:
    """One chat, with a sender who answers what its turns ask, and an onlooker."""

    def __init__(self, client, seed):
        self._client = client
        self._seed = seed
        self._last_seq = None
        self._standing = []  # the messages that are neither withdrawn nor replaced

        _, answer = client.insist("POST", "/workspaces/default/chats", {})
        self.chat = Chat(answer["data"]["id"], client.user)
        client.evidence.chats.append(self.chat)

        self._path = f"/atp/v3/chats/{self.chat.id}"
        self._reader = Reader(client, self.chat, random.Random(seed), stalls=False)
        self._events = iter(self._reader)
        self.onlooker = threading.Thread(target=self._look_on, daemon=True)
        self.onlooker.start()

    def take_turn(self, task):
        """Returns whether the turn ended, and any other that a second message started."""
        dice = random.Random(f"{self._seed} {task}")
        running = [self._send(task, dice, "reject")]

        interjection = dice.choices(list(INTERJECTIONS), list(INTERJECTIONS.values()))[0]
        interject_at = self._reader.cursor + dice.randint(1, 20)
        deadline = time.monotonic() + self._client.patience

        while running[-1].turn_id and time.monotonic() < deadline:
            data = next(self._events)
            if any(kind in data for kind in TERMINAL):
                running.pop(0).ended = time.monotonic()
                if not running:
                    return True
                deadline = time.monotonic() + self._client.patience
            if interjection and data and self._reader.cursor == interject_at:
                running += self._interject(interjection, task, dice)
            self._answer(data, dice)
        return False

    def _send(self, name, dice, if_busy):
        """Sends a new task, an edit of any turn that stands, or a regeneration of one."""
        message = Message(name, None, time.monotonic(), interrupts=if_busy == "interrupt")
        route, body = "messages", {"message": f"[{name}]"}

        if self._standing and dice.random() < EDITS:
            replaced = dice.choice(self._standing)
            message.replaces = body["replaces"] = replaced.turn_id
            if dice.random() < 0.5:
                message.task = replaced.task
                route, body = "regenerate", {"turn_id": replaced.turn_id}

        self.chat.messages.append(message)
        body, key = body | {"if_busy": if_busy}, f"Idempotency-Key: {name}\r\n"
        _, answer = self._client.insist("POST", f"{self._path}/{route}", body, key)
        message.turn_id = answer.get("turn_id")

        if if_busy == "queue" and dice.random() < 0.25:
            path = f"{self._path}/queue/{message.turn_id}"
            message.withdrawn = self._client.insist("DELETE", path, refusals=[409])[0] == 204

        if not message.withdrawn:
            if message.replaces:
                del self._standing[self._standing.index(replaced) :]
            self._standing.append(message)
        return message

    def _interject(self, how, task, dice):
        """Returns the messages that will run because of it."""
        if how in ("queue", "interrupt"):
            message = self._send(f"{task}_{how}", dice, how)
            return [] if message.withdrawn else [message]
        body = {"text": f"Mind {task}."} if how == "steer" else {}
        self._command(self._client.request, how, body)
        return []

    def close(self):
        self._last_seq = self._reader.cursor
        self._events.close()

    def _answer(self, data, dice):
        if b'"type":"approval.request"' in data:
            body = {"approval_id": json.loads(data)["data"]["approval_id"]}
            self._command(self._client.insist, "approval", body | {"approve": dice.random() < 0.7})
        elif b'"type":"agent.tool.request"' in data:
            asked = json.loads(data)["data"]
            body = {"call_id": asked["call_id"], "output": f"did {asked['args']['key']}"}
            self._command(self._client.insist, "tool-output", body)

    def _command(self, send, route, body):
        status, answer = send("POST", f"{self._path}/{route}", body, refusals=(404, 409, 410))
        self.chat.commands.append(Command(route, body, status, answer.get("turn_id")))

    def _look_on(self):
        reader = Reader(self._client, self.chat, random.Random(f"{self._seed}+"), stalls=True)
        deadline = None
        for _ in reader:
            if self._last_seq is not None:
                deadline = deadline or time.monotonic() + self._client.patience
                if reader.cursor >= self._last_seq or time.monotonic() > deadline:
                    return


def converse(client, seed, tasks, leave=lambda conversation: None):
    """Takes a turn for each of the tasks, which other threads draw on too."""
    conversations, current = [], None
    for task in tasks:
        if current is None:
            conversations.append(current := Conversation(client, f"{seed} {task}"))
        if not current.take_turn(task) or len(current.chat.messages) >= TURNS_PER_CHAT:
            current.close()
            leave(current)
            current = None

    if current:
        current.close()
    for conversation in conversations:
        conversation.onlooker.join()
