"""The files that agents and tools make."""

import os

import pytest

from harness import wait_until
from harness.files import NO_IMAGES, PNG, encoded, save, sent, stored
from harness.mcp import mcp_config, results, use, will_call
from harness.relay import Relay
from scripted_model import Call

REPORT = os.urandom(900_000)
WRITE = Call("write", {"path": "/out/plan é.md", "content": "# Plan"})
QUICK_LEASE = "atp_lease_time 1s;"


def resource(name, type, content):
    inner = {"uri": f"file:///{name}", "mimeType": type, "blob": encoded(content)}
    return {"type": "resource", "resource": inner}


@pytest.fixture
def maker(mcp):
    chart = {"type": "image", "mimeType": "image/png", "data": encoded(PNG)}
    report = resource("report.zip", "application/zip", REPORT)
    empty = resource("empty.bin", "application/zip", b"")

    mcp.tool("chart", lambda _: {"content": [chart]})
    mcp.tool("report", lambda _: {"content": [report]})
    mcp.tool("all", lambda _: {"content": [chart, report, empty]})
    return mcp


def fetch(chat, event, **options):
    return chat.get(f"artifacts/{event.data['artifact_id']}", **options)


def test_a_file_that_an_agent_writes_is_announced_and_stays_as_it_was(nginx, model):
    node = nginx(agent="tools write;")
    chat = node.chat()

    assert "plan é.md" in use(chat, model, WRITE)[0]

    artifact = chat.events().one("agent.artifact", name="plan é.md", size=6)
    params = {"path": "/out/plan é.md"}
    assert chat.api.get("/workspaces/default/files", params=params).data["content"] == "# Plan"

    save(chat.api, "/out/plan é.md", "changed", method="PUT")

    assert fetch(chat, artifact).text == "# Plan"
    fetch(chat.via(node.api("bob")), artifact, status=404)
    fetch(chat.api.chat(), artifact, status=404)


def test_the_files_of_a_tool_are_saved_and_its_images_shown(nginx, maker, model, redis):
    chat = nginx(**mcp_config(maker.url)).chat()

    use(chat, model, "all")
    events = chat.events()
    artifacts = events.of("agent.artifact")

    assert [fetch(chat, event).content for event in artifacts] == [PNG, REPORT, b""]
    assert artifacts[-1].seq < events.one("agent.tool.complete").seq
    assert fetch(chat, artifacts[1]).headers["Content-Type"] == "application/zip"
    assert encoded(PNG) in sent(model) and "report.zip" in sent(model)
    assert not redis.keys("*:drafts")


def test_a_model_that_refuses_a_tools_image_is_asked_again_without_it(nginx, maker, model):
    chat = nginx(**mcp_config(maker.url)).chat()
    model.reply(Call("chart", {}))
    model.reply(NO_IMAGES)
    model.reply("Here is the chart.")

    assert chat.ask().text == "Here is the chart."
    assert encoded(PNG) not in sent(model)
    assert chat.ask().outcome == "completed" and encoded(PNG) not in sent(model)
    assert len(maker.calls) == 1


def test_a_full_storage_loses_the_file_and_not_the_turn(nginx, maker, model, redis):
    chat = nginx(**mcp_config(maker.url, http="atp_user_storage 500k;")).chat()

    assert "storage of the user is full" in use(chat, model, "report")[0]
    assert not chat.events().of("agent.artifact")
    wait_until(lambda: stored(redis) < 10_000 and not redis.keys("*:pieces"))


def test_a_cancel_keeps_the_file_of_a_call_that_was_sent(nginx, mcp, model):
    def report(_):
        chat.cancel()
        return {"content": [resource("report.zip", "application/zip", REPORT)]}

    mcp.tool("report", report)
    chat = nginx(**mcp_config(mcp.url)).chat()
    will_call(model, "report")
    turn = chat.ask()

    assert turn.outcome == "cancelled"
    assert fetch(chat, turn.one("agent.artifact")).content == REPORT


def kill_on_lost_reply(lab, nginx, redis, marker, **config):
    """The first node dies once Redis has acted on the marker; a second one goes on."""
    relay = Relay(lab, redis.port)
    first = nginx(redis=f"server {relay.address};", **config)
    chat = first.chat()
    chat.api.get(f"{chat.path}/attachments")
    chat.api.get("/workspaces/default/files", params={"path": "/"})

    lost = relay.lose_reply(marker)
    turn_id = chat.send()
    assert lost.wait(10)
    first.kill()

    chat = chat.via(nginx(**config))
    return chat, chat.wait(turn_id)


def test_a_write_that_is_taken_over_is_announced_once(lab, nginx, redis, model):
    will_call(model, WRITE)
    config = {"agent": "tools write;", "http": QUICK_LEASE}

    chat, turn = kill_on_lost_reply(lab, nginx, redis, b"\r\neither\r\n", **config)

    assert turn.outcome == "completed" and results(model)[0].startswith("Wrote")
    assert fetch(chat, turn.one("agent.artifact")).text == "# Plan"
    assert len(chat.api.get("/workspaces/default/files?path=/out").data["entries"]) == 1


def test_a_file_that_a_dead_worker_did_not_announce_stays_a_draft(lab, nginx, redis, maker, model):
    will_call(model, "chart")
    config = mcp_config(maker.url, http=QUICK_LEASE)

    _, turn = kill_on_lost_reply(lab, nginx, redis, b"\r\ndraft\r\n", **config)

    assert "unknown" in results(model)[0] and not turn.of("agent.artifact")
    assert redis.call("HLEN", *redis.keys("*:drafts")) == 1
