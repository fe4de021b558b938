"""A package is given the chat's and the workspace's files as real files."""

import hashlib
import random
import time

import pytest

from harness import wait_until
from harness.files import LARGE_BODIES, MIB, PNG, ask_with, attach, save, send_with
from harness.mcp import results, use, will_call
from harness.pool import Packages, document, pool_config, vast_workbook
from harness.wire import account
from scripted_model import Call, Gate

DIGESTS = """exec node -e '
for (const file of JSON.parse(fs.readFileSync(0)).files)
  console.log(path.basename(file), crypto.hash("sha256", fs.readFileSync(file)))'"""


@pytest.fixture
def config(lab):
    packages = Packages(lab)
    packages.install("digest", DIGESTS, "files: true")
    packages.install("make", "printf made > out.bin; touch empty")
    packages.install("plain", 'cat; ls /input 2>&1 | grep -c "No such"')
    metrics = "location = /metrics { atp_metrics; }"
    return pool_config(packages.serve(), location=LARGE_BODIES, server=metrics)


def reading(config):
    return config | {"agent": config["agent"] + "tools read;"}


def line(name, content):
    return f"{name} {hashlib.sha256(content).hexdigest()}\n"


def digest(*files):
    return Call("digest", {"files": files})


def test_a_script_works_on_a_spreadsheet_that_no_context_would_hold(nginx, model, config):
    table = random.Random(1).randbytes(15 * MIB // 2).hex("\n", 40).encode()
    node = nginx(**config)
    chat = node.chat()
    attachment = attach(chat, table, "Umsätze 2026.csv")
    will_call(model, digest("Umsätze 2026.csv"))

    assert ask_with(chat, attachment).outcome == "completed"

    assert results(model) == [line("Umsätze 2026.csv", table)]
    assert "Umsätze 2026.csv" in model.requests[0].prompt and len(model.requests[0].raw) < 10_000
    wait_until(lambda: account(node, "model_request_bytes") == 0)


def test_such_a_file_is_refused_by_a_team_without_packages(nginx, config):
    chat = nginx(**config | {"agent": ""}).chat()

    reply = send_with(chat, attach(chat, b"a" * 5 * MIB), status=422)

    assert reply.code == "attachments_too_large"


def test_it_gets_originals_artifacts_and_workspace_files(nginx, model, config):
    chat = nginx(**reading(config)).chat()
    workbook = attach(chat, document("sales.xlsx"), "sales.xlsx")
    wait_until(lambda: chat.api.get(f"{chat.path}/attachments/{workbook}").data["derived"])
    ask_with(chat, workbook, attach(chat, b"old", "a.txt"), attach(chat, b"newer", "a.txt"))
    save(chat.api, "a.txt", "in the workspace")
    save(chat.api, "notes/b.md", "by its path")
    use(chat, model, "make")
    names = ["sales.xlsx", "a.txt", "/a.txt", "notes/b.md", "empty", "out.bin"]

    told = use(chat, model, digest(*names))

    assert told == [
        line("sales.xlsx", document("sales.xlsx"))
        + line("a.txt", b"newer")
        + line("a.txt", b"in the workspace")
        + line("b.md", b"by its path")
        + line("empty", b"")
        + line("out.bin", b"made")
    ]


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


def test_a_call_takes_a_bounded_amount(nginx, model, config):
    chat = nginx(**config).chat()
    ask_with(chat, attach(chat, b"a", "small.txt"), attach(chat, b"a" * 5 * MIB, "large.txt"))

    told = use(chat, model, digest(*["small.txt"] * 17), digest(*["large.txt"] * 9), digest())

    assert ["at most 16 files, of 40 MiB" in text for text in told] == [True, True, False]


def test_a_fork_on_another_node_gives_the_files_that_it_borrows(nginx, model, config):
    chat = nginx(**config).chat()
    ask_with(chat, attach(chat, b"lent", "a.txt"))
    fork = nginx(**config).chat()
    chat.post("fork", {"destination_chat_id": fork.id})

    assert use(fork, model, digest("a.txt")) == [line("a.txt", b"lent")]


def test_it_gets_no_file_of_a_replaced_turn_or_of_a_later_one_in_a_fork(nginx, model, config):
    chat = nginx(**config).chat()
    first = ask_with(chat, attach(chat, b"right", "a.txt"))
    second = ask_with(chat, attach(chat, b"wrong", "a.txt"), attach(chat, b"b", "b.txt"))
    use(chat, model, "make")

    def fork(turn):
        copy = chat.api.chat()
        chat.post("fork", {"destination_chat_id": copy.id, "turn_id": turn.id})
        return copy

    early = fork(first)
    again = chat.wait(chat.post("regenerate", {"turn_id": second.id}).json["turn_id"])
    assert use(chat, model, digest("b.txt")) == [line("b.txt", b"b")]
    edit = chat.ask("Without those", replaces=again.id)

    for branch in (chat, early, fork(edit)):
        given, refused = use(branch, model, digest("a.txt"), digest("out.bin"))
        assert given == line("a.txt", b"right")
        assert refused.endswith('This chat has: ["a.txt"]')

    assert use(fork(second), model, digest("a.txt")) == [line("a.txt", b"wrong")]


def test_it_gets_a_queued_messages_file_only_once_that_has_started(nginx, model, config):
    chat = nginx(**config).chat()
    model.reply(gate := Gate(), digest("kept.txt"))
    model.reply("Done")
    model.reply(digest("kept.txt"), digest("gone.txt"))
    chat.send()
    gate.wait()

    gone, kept = (
        chat.send(
            name,
            if_busy="queue",
            attachment_ids=[attach(chat, b"text", name)],
            headers={"Idempotency-Key": name},
        )
        for name in ("gone.txt", "kept.txt")
    )
    chat.api.delete(f"{chat.atp_path}/queue/{gone}")
    gate.release()

    chat.wait(kept)
    assert "This chat has: []" in model.requests[1].raw.decode()
    assert results(model)[0] == line("kept.txt", b"text")
    assert results(model)[1].endswith('This chat has: ["kept.txt"]')


def test_a_document_too_large_to_convert_goes_to_packages_only(nginx, model, config):
    def uploaded(node):
        chat = node.chat()
        attachment = attach(chat, vast_workbook(), "vast.xlsx")
        path = f"{chat.path}/attachments/{attachment}"
        wait_until(lambda: chat.api.get(path).data["conversion"]["status"] == "failed")
        return chat, attachment

    chat, attachment = uploaded(nginx(**config))
    will_call(model, digest("vast.xlsx"))

    assert ask_with(chat, attachment).outcome == "completed"
    assert '[File "vast.xlsx" is not shown here.]' in model.requests[0].prompt
    assert results(model) == [line("vast.xlsx", vast_workbook())]

    reply = send_with(*uploaded(nginx(**config | {"agent": ""})), status=422)
    assert reply.code == "attachment_unreadable" and "a part" in reply.error["message"]


def waiting_for_memory(lab, nginx, model, directives=""):
    """A chat's call waits, since a request that the model does not answer has the memory."""
    packages = Packages(lab)
    packages.install("digest", DIGESTS, "files: true")
    config = pool_config(
        packages.serve(),
        directives,
        http="atp_worker_memory 8m; atp_lease_time 1s;",
        location=LARGE_BODIES,
        server="location = /metrics { atp_metrics; }",
    )
    node = nginx(**reading(config))
    chat, greedy = node.chat(), node.chat()
    content = "a" * MIB
    save(chat.api, "a.txt", content)
    picture = attach(greedy, PNG + bytes(4 * MIB), "a.png")

    model.reply(call := Gate(), digest(*["a.txt"] * 3))
    model.reply(memory := Gate(), "Seen")
    turn_id = chat.send()
    call.wait()
    other = send_with(greedy, picture).json["turn_id"]
    memory.wait()
    call.release()
    wait_until(lambda: account(node, "model_request_bytes", "waiting"), "the call to wait")

    def finish():
        memory.release()
        greedy.wait(other)
        return chat.wait(turn_id).one("agent.tool.complete").data["result"]

    return node, finish, line("a.txt", content.encode()) * 3


def test_a_call_that_waits_for_its_files_outlives_its_worker(lab, nginx, model):
    node, finish, expected = waiting_for_memory(lab, nginx, model)

    node.kill(node.workers[0])

    assert finish() == expected


def test_a_call_whose_place_lapsed_while_it_waited_takes_a_new_one(lab, nginx, redis, model):
    _, finish, expected = waiting_for_memory(lab, nginx, model, "max_calls 1;")
    (places,) = redis.keys("*{pool:crm}")
    taken_until = time.time() + 3
    redis.call("DEL", places)
    redis.call("ZADD", places, int(taken_until * 1000), "another call")

    assert finish() == expected and time.time() > taken_until
