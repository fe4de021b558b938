"""A failed allocation fails one request, or sets one turn back, and nothing else."""

import contextlib
import itertools
import mmap
import re
import subprocess
import time

import httpx
import pytest

import harness.nginx
from harness import ANY, PEERS, ROOT, wait_until
from harness.mcp import mcp_config
from scripted_model import Call


@pytest.fixture
def countdown(lab, monkeypatch):
    """Has nginx load a module in which the countdown[0]-th allocation from now fails."""
    directory, source = lab.directory("starved"), PEERS / "starve.c"
    objects = (harness.nginx.MODULE.parent / "obj/link.flags").read_text().split()
    wraps = [f"-Wl,--wrap={name}" for name in re.findall(r"\nSTARVE\((\w+)", source.read_text())]
    module = directory / "module.so"
    link = ["cc", "-shared", "-fPIC", "-o", module, source, *objects, *wraps]
    subprocess.run(link, cwd=ROOT, check=True)

    path = directory / "countdown"
    path.write_bytes(bytes(4))
    monkeypatch.setattr(harness.nginx, "MODULE", module)
    monkeypatch.setenv("ATP_COUNTDOWN", str(path))
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 4)).cast("i")


@pytest.mark.timeout(300)
def test_any_allocation_of_a_turn_with_a_tool_call_may_fail(countdown, nginx, redis, model, mcp):
    node = nginx(
        **mcp_config(
            mcp.url,
            http="atp_lease_time 1s; atp_slots 1000; atp_budget all key=all tokens=1000000000;",
        )
    )
    model.respond(
        lambda r: "Done." if r.messages[-1].result else ["So.", Call("echo", {"n": r.prompt})]
    )
    workers, chats = node.workers, []

    def idle(chat):
        return not redis.keys(f"*{chat.id}:journal") and not redis.keys(f"*{chat.id}:terms")

    # The turns that are set back are taken over while the later ones run.
    assert node.chat().ask("warm").outcome == "completed"
    for n in itertools.count(1):
        chat = wait_until(lambda: attempt(node.chat), "a chat")
        chats.append(chat)
        countdown[0] = n
        with contextlib.suppress(httpx.TransportError):
            chat.post("messages", {"message": str(n)}, status=ANY)
        wait_until(lambda c=chat: countdown[0] == 0 or idle(c), "the turn to end")
        if countdown[0]:
            countdown[0] = 0
            if all(idle(chat) for chat in chats[-20:]):
                break
            time.sleep(0.5)

    ends = [chat.wait(events[0].turn_id).outcome for chat in chats if (events := chat.events())]
    assert n > 200 and 0 < len(ends) < len(chats), "requests and turns were both to be hit"
    assert ends.count("completed") > len(ends) / 2
    assert "left for a takeover" in node.log

    sent = [call.args["n"] for call in mcp.calls]
    assert len(sent) == len(set(sent))
    assert {chat.ask(f"after {chat.id}").text for chat in chats[::3]} == {"So.\n\nDone."}
    assert node.workers == workers
    print(f"{n} allocations failed in turn; {ends.count('failed')} turns failed")


def attempt(request):
    with contextlib.suppress(httpx.TransportError, AssertionError):
        return request()
