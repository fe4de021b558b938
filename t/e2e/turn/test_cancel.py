"""An acknowledged cancel ends the turn, and at once."""

import socket
import time
from pathlib import Path

import pytest

from harness import ANY, TIMEOUT, wait_until
from harness.mcp import McpServer, mcp_config
from scripted_model import Call, Gate, Silence

# Long enough that only a wake-up, not the next renewal, can be this quick.
LONG_LEASE = "atp_lease_time 60s;"


@pytest.mark.parametrize("canceller", ["owner", "other"])
def test_cancel_on_either_node_aborts_the_model_call(nginx, model, canceller):
    nodes = [nginx(http=LONG_LEASE), nginx(http=LONG_LEASE)]
    chat = nodes[0].chat()
    model.reply("Once upon", Silence())
    stream = chat.via(nodes[1]).stream()

    turn_id = chat.send()
    stream.wait_text("Once upon")
    request = model.wait()
    (node,) = [node for node in nodes if node.owns(request) == (canceller == "owner")]
    asked = time.monotonic()
    assert chat.via(node).cancel() == turn_id

    turn = stream.turn()
    assert request.hung_up.wait(TIMEOUT)
    assert time.monotonic() - asked < 2
    assert (turn.outcome, turn.end.data["reason"]) == ("cancelled", "user_cancelled")
    assert turn.one("agent.text.done").data["text"] == "Once upon"
    assert len(model.requests) == 1


def test_the_text_already_shown_stays_in_history(model, chat):
    model.reply("Once upon", Silence())
    stream = chat.stream()

    chat.send("A story")
    stream.wait_text("Once upon")
    chat.cancel()
    assert stream.turn().end.data["usage"]["output_tokens"] > 0
    chat.ask("Go on")

    roles, texts = zip(*model.wait(2).history, strict=True)
    assert roles == ("user", "assistant", "user")
    assert texts[1].startswith("Once upon")


def test_cancel_before_the_first_byte_leaves_a_usable_chat(model, chat):
    model.reply(Silence())

    turn_id = chat.send("First")
    request = model.wait()
    chat.cancel()

    assert chat.wait(turn_id).outcome == "cancelled"
    assert request.hung_up.wait(TIMEOUT)
    assert chat.ask("Second").outcome == "completed"


def test_an_idle_chat_has_nothing_to_cancel(chat):
    assert chat.post("cancel", status=409).code == "no_turn_in_progress"
    chat.ask()
    assert chat.post("cancel", status=409).code == "no_turn_in_progress"


def test_a_cancel_that_races_the_end_is_either_honoured_or_refused(nginx):
    chat = nginx(workers=2, http="atp_flush_interval 1ms;").chat()
    stream = chat.stream()

    for attempt in range(40):
        turn_id = chat.send()
        time.sleep(attempt / 5000)
        status = chat.post("cancel", status=ANY).status

        assert stream.turn(turn_id).outcome == {202: "cancelled", 409: "completed"}[status]


def test_a_cancel_outlives_the_worker_that_had_the_turn(nginx, model):
    node = nginx(http="atp_lease_time 1s;")
    other = nginx(start=False, http="atp_lease_time 1s;")
    chat = node.chat()
    model.reply("Once upon", Silence())

    turn_id = chat.send()
    chat.stream().wait_text("Once upon")
    node.freeze(node.owner(model.wait()))
    chat = chat.via(other.start())
    chat.cancel()
    node.kill()

    assert chat.wait(turn_id).outcome == "cancelled"
    assert len(model.requests) == 1


def connecting_to(port):
    """Whether a socket has sent this port its SYN, and has had no answer."""
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return any(fields[2:4] == [f"0100007F:{port:04X}", "02"] for fields in sockets)


def test_a_call_that_is_still_connecting_never_goes_out(nginx, lab, model):
    mcp = McpServer(lab, stateless=True)
    chat = nginx(**mcp_config(mcp.url, "connect_timeout 60s; check_interval 1h;")).chat()
    model.reply(gate := Gate(), Call("echo"))
    turn_id = chat.send()
    gate.wait()
    mcp.stop()
    address = ("127.0.0.1", int(mcp.address.split(":")[1]))

    # A listener whose queue is full leaves the next connection waiting.
    with socket.create_server(address, backlog=0), socket.create_connection(address):
        gate.release()
        wait_until(lambda: connecting_to(address[1]))
        chat.cancel()

        turn = chat.wait(turn_id)
        assert "before this call ran" in turn.one("agent.tool.complete").data["result"]
        assert not connecting_to(address[1])
