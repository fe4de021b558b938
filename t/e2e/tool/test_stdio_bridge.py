"""The manual's recipe for a stdio server, with the real bridge and a real server."""

import re
import shlex

import httpx

from harness import NODE_MODULES, ROOT
from harness.mcp import use
from scripted_model import Call

RECIPE = (ROOT / "docs/tools.md").read_text().partition("### A stdio server")[2]
KEY = "a-key-for-the-bridge-0123456789"


def start_bridge(lab, port):
    words = shlex.split(
        re.search(r"npx --yes (mcp-proxy.*?) -- ", RECIPE)[1].replace("8710", str(port))
    )
    server = NODE_MODULES / "@modelcontextprotocol/server-everything/dist/index.js"
    argv = [NODE_MODULES / ".bin/mcp-proxy", *words[1:], "--", "node", server, "stdio"]
    return lab.spawn_node(argv, port, {"MCP_PROXY_API_KEY": KEY})


def test_a_stdio_server_is_called_through_the_bridge_and_after_its_restart(lab, nginx, model):
    port = lab.port()
    bridge = start_bridge(lab, port)
    block = re.search(r"```nginx\n(.*?)```", RECIPE, re.DOTALL)[1].replace("8710", str(port))
    chat = nginx(http=block, agent="mcp everything;", files={"bridge.key": KEY}).chat()

    (result,) = use(chat, model, Call("get-sum", {"a": 2, "b": 3}))
    assert "is 5" in result

    assert httpx.post(f"http://127.0.0.1:{port}/mcp", json={}, timeout=20).status_code == 401

    bridge.kill()
    start_bridge(lab, port)
    (result,) = use(chat, model, Call("get-sum", {"a": 4, "b": 5}))
    assert "is 9" in result
