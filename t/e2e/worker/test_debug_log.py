"""What an operator gets from nginx's debug log."""

import re

from harness import KEYS
from harness.mcp import mcp_config, use
from scripted_model import Call


def test_a_turn_can_be_followed_without_its_text_or_a_secret(nginx, model, mcp):
    config = mcp_config(mcp.url, "header X-Key opensesame;", main="error_log debug.log debug;")
    node = nginx(**config)
    chat = node.chat()
    use(chat, model, Call("echo", {"word": "swordfish"}))

    log = (node.dir / "debug.log").read_text(errors="replace")
    ours = "".join(re.findall(r" atp[ :].*\n", log))
    records = re.findall(rf"atp record: {chat.id} agent 0: (\w+)", ours)

    assert records[0] == "begin" and records.index("sent") < records.index("result")
    assert re.search(rf'turn_commit on "\S+{chat.id}": ok', ours)
    assert f"{chat.id} request to" in ours
    assert not any(word in ours for word in ("swordfish", "opensesame", KEYS["alice"]))


def test_a_turn_and_a_reload_with_the_debug_log_on(nginx):
    """It reads through each timer's data pointer, so none may be NULL."""
    node = nginx(
        main="error_log debug.log debug;",
        http="atp_secret_file secrets;",
        files={"secrets": "0123456789abcdef" * 2},
    )
    assert node.chat().ask().outcome == "completed"
    node.wait_gone(node.reload())
