"""The archive's store, its fault, and users who go back to chats that they have left."""

import contextlib
import random
import time

from harness import wait_until
from harness.s3 import Bucket, SeaweedFS, hurry_trash

from .team import LEASE

# Long enough for a chat to be found idle, and to move.
LULL = 2
BOUNDARY = "between-the-parts"


class Archive:
    def __init__(self, lab):
        self._server = SeaweedFS(lab.directory("s3"))
        lab.cleanup(self._server.close)
        self._server.start()
        self._bucket = Bucket(self._server.port)

    def added_to(self, config):
        own = self._bucket.config(idle="500ms", more="read_timeout 3s;", http=config["http"])
        return config | {"http": own["http"], "files": config["files"] | own["files"]}

    def kill(self, dice, meanwhile):
        self._server.kill()
        meanwhile(dice)
        time.sleep(dice.uniform(0, LEASE))
        self._server.start()

    def leftovers(self, servers):
        """The objects that stay once the trash has been emptied."""

        def emptied():
            for server in servers:
                hurry_trash(server)
            return not any(server.keys("*:trash") for server in servers)

        with contextlib.suppress(AssertionError):
            wait_until(emptied)
        return self._bucket.names()


def revisit(client, chat, seed):
    """Adds a file to a chat, reads both back after a lull, and perhaps deletes them later."""
    dice = random.Random(f"{seed} {chat.id}")
    path = f"/workspaces/default/chats/{chat.id}"

    chat.file = dice.randbytes(dice.randint(1, 40_000)).hex()
    body = (
        f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="notes.txt"\r\n'
        f"Content-Type: text/plain\r\n\r\n{chat.file}\r\n--{BOUNDARY}--\r\n"
    )
    headers = f"Content-Type: multipart/form-data; boundary={BOUNDARY}\r\nIdempotency-Key: file\r\n"
    _, answer = client.insist("POST", f"{path}/attachments", body.encode(), headers)
    chat.file_path = f"{path}/attachments/{answer['data']['attachment_id']}/download?kind=original"

    time.sleep(dice.uniform(0.5, 1.5) * LULL)
    read_back(client, chat)

    if dice.random() < 0.3:
        time.sleep(dice.uniform(0, 1.5) * LULL)
        client.insist("DELETE", path, refusals=[404])
        chat.deleted = True


def read_back(client, chat):
    def replayed():
        return client.replay(chat) or time.sleep(0.1)

    def downloaded():
        with contextlib.suppress(OSError), client.open("GET", chat.file_path) as (status, response):
            client.note("GET", chat.file_path, status)
            content = response.read().decode(errors="replace")

            # A worker that is killed breaks a download off.
            if status == 200 and len(content) >= len(chat.file):
                return content
        return time.sleep(0.1)

    wait_until(replayed, f"a replay of {chat.id}", client.patience)
    if chat.file:
        chat.downloads.append(wait_until(downloaded, f"the file of {chat.id}", client.patience))
