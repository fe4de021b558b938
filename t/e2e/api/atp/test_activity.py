"""What a client can ask of a chat that it does not stream: its activity, and a turn's position."""

from harness import wait_until
from harness.mcp import mcp_config
from scripted_model import Call, Gate, Silence


def test_a_chat_tells_what_its_turn_is_doing(nginx, model, mcp):
    tool = Gate()
    mcp.tool("slow", lambda _: tool.released.wait(100) and "Done")
    chat = nginx(**mcp_config(mcp.url, "approve slow;")).chat()
    stream = chat.stream()

    def activity():
        [listed] = chat.api.get("/workspaces/default/chats").data
        assert listed == chat.api.get(chat.path).data
        return listed["activity"]

    assert activity() == "idle"
    model.reply(Call("slow", {}))
    chat.send()
    request = stream.wait("approval.request")
    assert activity() == "waiting"

    chat.post("approval", {"approval_id": request.data["approval_id"], "approve": True})
    chat.post("steer", {"text": "Not a question"})
    wait_until(lambda: mcp.calls)
    assert activity() == "working"

    chat.cancel()
    assert activity() == "stopping"
    tool.release()
    stream.turn()
    assert activity() == "idle"


def test_a_turns_position_follows_the_queue(nginx, model):
    node = nginx(http="atp_slots 1;")
    model.reply(Silence())
    chats = running, ahead, behind = [node.chat(user) for user in ("alice", "bob", "carol")]

    def position(chat):
        return chat.get("position").json["queue_position"]

    assert position(running) == 0
    running.send()
    model.wait()
    ahead.send()
    behind.send()
    assert [position(chat) for chat in chats] == [0, 1, 2]
    ahead.cancel()
    wait_until(lambda: position(behind) == 1)


def test_without_slots_no_turn_has_a_position(chat):
    chat.send()
    assert chat.get("position").json == {"queue_position": 0}
