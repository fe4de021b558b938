"""OpenAI's SDKs for Python and JavaScript, pointed at a node."""

import json
import subprocess

import openai

from . import KEYS, PEERS, TIMEOUT


def base_url(node):
    return node.api().url + "/openai/v1"


def python_client(node, user="alice", **options):
    return openai.OpenAI(base_url=base_url(node), api_key=KEYS[user], timeout=TIMEOUT, **options)


class JavaScriptCall:
    """One call of peers/openai_client.mjs, under way."""

    def __init__(self, lab, node, method, **body):
        script = PEERS / "openai_client.mjs"
        argv = ["node", script, base_url(node), KEYS["alice"], method, json.dumps(body)]
        self.process = subprocess.Popen(argv, stdout=subprocess.PIPE, text=True)
        self.text = ""
        lab.cleanup(self.close)

    def close(self):
        self.process.kill()
        self.process.communicate()

    def read(self, until=None):
        """Returns the last line, or None once the text ends with `until`."""
        for line in map(json.loads, self.process.stdout):
            if "delta" not in line:
                return line
            self.text += line["delta"]
            if until and self.text.endswith(until):
                return None
        raise AssertionError("the client printed no result")
