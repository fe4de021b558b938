"""Real clients of the thread protocols, each in a Node.js that a test drives as a page would."""

import json
import os
import subprocess

from .nginx import KEYS
from .process import NODE_MODULES, PEERS, ROOT, wait_until

NODE_22 = os.environ.get("ATP_NODE_22", ROOT / "build/node22/bin/node")


class Page:
    def __init__(self, lab, script, url, name, *more, user="alice"):
        self._process = subprocess.Popen(
            [NODE_22, PEERS / script, url, KEYS[user], name, *more],
            env={"MODULES": f"{NODE_MODULES}/"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        lab.cleanup(self.close)

    def close(self):
        if self._process.poll() is None:
            self._process.kill()
            self._process.communicate()

    def start(self, *action):
        print(json.dumps(action), file=self._process.stdin, flush=True)

    def look(self):
        self.start("look")
        return json.loads(self._process.stdout.readline())

    def wait(self, condition=lambda seen: not seen["busy"]):
        """Returns what the page holds, once the condition is true of it."""

        def holds():
            seen = self.look()
            return seen if condition(seen) else None

        return wait_until(holds)

    def wait_text(self, text):
        return self.wait(lambda seen: text in json.dumps(seen["messages"]))

    def do(self, *action):
        self.start(*action)
        return self.wait()


def heard(request):
    """The texts of the messages that a model was given."""
    return [message.text for message in request.messages]
