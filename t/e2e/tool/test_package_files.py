"""A package is given the chat's and the workspace's files as real files."""

import hashlib

import pytest

from harness.files import LARGE_BODIES, ask_with, attach, save
from harness.mcp import use
from harness.pool import Packages, pool_config
from scripted_model import Call

DIGESTS = """exec node -e '
for (const file of JSON.parse(fs.readFileSync(0)).files)
  console.log(path.basename(file), crypto.hash("sha256", fs.readFileSync(file)))'"""


@pytest.fixture
def config(lab):
    packages = Packages(lab)
    packages.install("digest", DIGESTS, "files: true")
    packages.install("make", "printf made > out.bin")
    packages.install("plain", 'cat; ls /input 2>&1 | grep -c "No such"')
    metrics = "location = /metrics { atp_metrics; }"
    return pool_config(packages.serve(), location=LARGE_BODIES, server=metrics)


def reading(config):
    return config | {"agent": config["agent"] + "tools read;"}


def line(name, content):
    return f"{name} {hashlib.sha256(content).hexdigest()}\n"


def digest(*files):
    return Call("digest", {"files": files})


def test_it_gets_nothing_that_its_agent_could_not_see(nginx, model, config):
    node = nginx(**config)
    chat, other = node.chat(), node.chat()
    ask_with(other, attach(other, b"text", "elsewhere.txt"))
    ask_with(chat, attach(chat, b"text", "sent.txt"))
    attach(chat, b"text", "unsent.txt")
    save(chat.api, "workspace.txt")

    names = ["elsewhere.txt", "unsent.txt", "/workspace.txt", 7]
    told = use(chat, model, *map(digest, names), Call("plain", {"files": ["sent.txt"]}))

    for text in told[:4]:
        assert text.endswith('did not run. This chat has: ["sent.txt"]')
    assert told[4] == '{"files":["sent.txt"]}1\n'


def test_a_fork_on_another_node_gives_the_files_that_it_borrows(nginx, model, config):
    chat = nginx(**config).chat()
    ask_with(chat, attach(chat, b"lent", "a.txt"))
    fork = nginx(**config).chat()
    chat.post("fork", {"destination_chat_id": fork.id})

    assert use(fork, model, digest("a.txt")) == [line("a.txt", b"lent")]
