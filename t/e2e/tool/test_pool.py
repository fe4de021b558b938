"""The shipped package pool, behind nginx."""

import contextlib
import itertools
import os
from pathlib import Path

import pytest

from harness import ROOT, wait_until
from harness.mcp import McpServer, answer, mcp_config, results, use, will_call
from harness.pool import Packages, pool_config
from scripted_model import Call


@pytest.fixture
def packages(lab):
    return Packages(lab)


def running(*argv):
    """A sandbox numbers its processes by itself, so they are found by their arguments."""
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if file.read_bytes().split(b"\0")[:-1] == [word.encode() for word in argv]:
                return True
    return False


def test_the_example_package_draws_a_chart(nginx, model, packages):
    chat = nginx(**pool_config(packages.serve(folder=ROOT / "pool/packages"))).chat()
    bars = [{"label": "Köln", "value": 2}, {"label": "Oslo", "value": 4}]
    will_call(model, Call("bar-chart", {"title": "Visits", "bars": bars}))

    turn = chat.ask()

    assert turn.one("agent.tool.start").data["kind"] == "code"
    assert "Total 6, mean 3." in results(model)[0]
    artifact = turn.one("agent.artifact").data
    assert (artifact["name"], artifact["media_type"]) == ("chart.svg", "image/svg+xml")
    assert ">Köln<" in chat.get(f"artifacts/{artifact['artifact_id']}").content.decode()


def test_a_setting_reaches_only_the_skills_that_it_names(nginx, model, packages):
    for name in ("mail", "other"):
        packages.install(name, 'echo "${#SETTING_PASSWORD} $SETTING_PASSWORD"')
    chat = nginx(**pool_config(packages.serve(), "user_setting password tools=mail;")).chat()
    assert use(chat, model, "other") == ["0 \n"]

    stream = chat.stream()
    will_call(model, "mail")
    turn_id = chat.send()
    answer(chat, stream.wait("input.request"), {"password": "hunter2"})
    stream.turn(turn_id)

    assert results(model) == ["7 [redacted]\n"]
    assert use(chat, model, "other") == ["0 \n"]


def test_max_calls_holds_across_nodes_and_calls_spread_over_the_peers(nginx, model, packages):
    log = packages.folder / "log"
    packages.install("work", f"echo 1 >> {log}; sleep 0.3; echo -1 >> {log}; echo $PPID")
    # Calls can share a log, and name their pool, only outside a sandbox.
    first, second = packages.serve("--no-sandbox"), packages.serve("--no-sandbox")
    upstream = f"upstream pool {{ server {first}; server {second}; }}"
    config = pool_config("pool", "max_calls 2;", http=upstream)
    chats = [nginx(**config).chat() for _ in range(2)]
    model.respond(lambda request: ["Done."] if request.results else [Call("work", {})] * 3)

    sent = [(chat, chat.send()) for chat in chats]
    ends = [end for chat, turn in sent for end in chat.wait(turn).of("agent.tool.complete")]

    assert [end.data["is_error"] for end in ends] == [False] * 6
    assert len({end.data["result"] for end in ends}) == 2
    assert max(itertools.accumulate(map(int, log.read_text().split()))) == 2


def test_cancel_kills_what_a_package_started(nginx, model, packages):
    nap = f"30.{os.getpid()}"
    packages.install("hang", f"sleep {nap} & wait")
    chat = nginx(**pool_config(packages.serve(), "idempotent hang;")).chat()
    stream = chat.stream()
    will_call(model, "hang")
    chat.send()
    wait_until(lambda: running("sleep", nap))

    chat.cancel()

    assert stream.turn().outcome == "cancelled"
    wait_until(lambda: not running("sleep", nap))


def test_a_takeover_gives_back_the_place_of_the_call_that_was_cut_off(lab, nginx, model):
    pool = McpServer(lab, stateless=True)
    pool.tool("slow", lambda request: request.wait_hang_up() and None)
    settings = mcp_config(pool.url, "max_calls 1;", "atp_lease_time 1s;", "package_pool")
    node = nginx(**settings)
    chat = node.chat()
    will_call(model, "slow")
    turn_id = chat.send()
    pool.wait()

    node.kill(node.workers[0])

    assert chat.wait(turn_id).outcome == "completed"
    assert use(node.chat("bob"), model, "echo") == ["{}"]
