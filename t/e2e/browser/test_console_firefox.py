"""The console's main paths in Debian's Firefox."""

import pytest

from harness import KEYS
from harness.files import grey_png, save
from harness.firefox import ENTER, ESCAPE, Firefox
from harness.mcp import mcp_config, will_call
from scripted_model import Gate, Silence

pytestmark = pytest.mark.browser


@pytest.fixture
def tab(lab, tmp_path):
    tab = Firefox(lab)
    yield tab
    tab.screenshot(tmp_path / "last.png")
    assert tab.errors == []


@pytest.mark.timeout(300)
def test_the_main_paths(site, tab, model, mcp, tmp_path):
    def say(text):
        tab.click("#message")
        tab.type(text + ENTER)
        tab.find(".bubble", text)

    node = site(**mcp_config(mcp.url, "approve echo;"))
    tab.open(f"{node.origin}/console/")
    tab.click("#key")
    tab.type(KEYS["alice"] + ENTER)

    model.reply("One **two**", gate := Gate(), r" $\frac{a}{b}$", "\n\n```js\nlet a;\n```")
    say("Count")
    tab.find(".markdown strong", "two")
    tab.reload()
    tab.find(".markdown", "One two")
    gate.release()
    tab.wait_count(".turn footer", 1)
    tab.find("math mfrac", "ab")
    tab.find(".hljs-keyword", "let")

    will_call(model, "echo")
    (tmp_path / "scan.png").write_bytes(grey_png(90, 60))
    tab.choose_file("#file", tmp_path / "scan.png")
    say("Look")
    tab.find("button", "Enlarge scan.png")
    tab.click("button", "Approve")
    tab.wait_count(".turn footer", 2)
    assert len(mcp.calls) == 1

    model.reply("Once upon", Silence())
    say("A story")
    tab.find(".markdown", "Once upon")
    tab.click("button", "Stop")
    tab.find(".turn footer", "Stopped")

    tab.click("button", "Raw events")
    tab.find("#event-list li", "turn.cancelled")
    tab.type(ESCAPE)

    save(node.api(), "MEMORY.md", "Call me Al.")
    tab.click("button", "Settings")
    tab.click("dialog button", "Files")
    tab.click("dialog button", "MEMORY.md")
    tab.click("dialog textarea")
    tab.type(" Please.")
    tab.click("dialog button", "Save")
    tab.find("dialog [role=status]", "Saved")
    tab.type(ESCAPE)

    tab.click("button", "New chat")
    tab.wait_count(".turn", 0)
    tab.click("#chats a", "Count")
    tab.wait_count(".turn footer", 3)
    tab.click("button", "Sign out")
    tab.find("#key")
