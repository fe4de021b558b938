"""Pages built on the unmodified useChat and assistant-ui."""

import subprocess

import pytest
from playwright.sync_api import expect

from harness import KEYS, NODE_MODULES, PEERS
from harness.browser import button, say
from harness.mcp import McpServer, mcp_config
from harness.pages import NODE_22, heard
from harness.teams import lead, member, task
from scripted_model import Call, Gate, Reset

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def bundle():
    argv = [NODE_22, NODE_MODULES / "esbuild/bin/esbuild", PEERS / "react_pages.jsx", "--bundle"]
    argv += ["--jsx=automatic", "--minify", "--log-level=error"]
    env = {"NODE_PATH": str(NODE_MODULES)}
    return subprocess.run(argv, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.fixture
def node(lab, nginx, bundle):
    server = """location = /page.js { default_type text/javascript; root @DIR@; }
        location = / {
            default_type 'text/html; charset=utf-8';
            return 200 '<!doctype html><main></main><script src=page.js></script>';
        }"""
    http = "atp_lease_time 1s;" + member("scout")
    config = mcp_config(McpServer(lab).url, "approve echo;", http, server=server)
    node = nginx(**config | {"agent": "mcp crm; delegate scout;"})
    (node.dir / "page.js").write_text(bundle)
    return node


@pytest.fixture
def open_page(node, browser):
    def opened(kind):
        page = browser.new_page()
        page.add_init_script(f"sessionStorage.setItem('atp.key', '{KEYS['alice']}')")
        page.goto(f"{node.origin}/#{kind}")
        return page

    return opened


def shows(page, *texts):
    expect(page.locator("p")).to_have_text(list(texts))


@pytest.mark.parametrize("kind", ["useChat", "assistant-ui"])
def test_an_approval_a_break_and_a_reload(node, model, open_page, kind):
    page = open_page(kind)
    model.reply("Asking.", Call("echo", {"text": "plum"}))
    model.reply("Once upon a time there", first := Gate(), Reset())
    model.reply("Once upon a time there was a fox", second := Gate(), ".")

    say(page, "Go")
    button(page, "Approve").click()
    shows(page, "Go", "Asking.", "Once upon a time there")
    first.release()
    shows(page, "Go", "Asking.", "Once upon a time there was a fox")
    node.reload()
    second.release()
    shows(page, "Go", "Asking.", "Once upon a time there was a fox.")
    say(page, "More")

    shows(page, "Go", "Asking.", "Once upon a time there was a fox.", "More", "You said: More")
    expect(page.locator("output")).to_contain_text("plum")
    assert heard(model.requests[-1]).count("Go") == 1 and len(model.requests) == 4
    assert any(message.result for message in model.requests[-1].messages)


def test_use_chat_resumes_after_a_killed_worker_and_a_refresh(node, model, open_page):
    page = open_page("useChat")
    model.reply("Once upon a time", Gate())
    model.reply(" there was", gate := Gate(), " a fox.")
    say(page, "Go")
    shows(page, "Go", "Once upon a time")

    node.kill(node.workers[0])
    page.reload()
    shows(page, "Once upon a time there was")
    gate.release()

    shows(page, "Once upon a time there was a fox.")


def test_assistant_ui_regenerates_after_a_killed_worker(node, model, open_page):
    page = open_page("assistant-ui")
    model.reply("Broken ha", Gate())
    model.respond(lambda _: ["Whole."])
    say(page, "Go")
    shows(page, "Go", "Broken ha")

    node.kill(node.workers[0])
    button(page, "Again").click()

    shows(page, "Go", "Whole.")
    assert heard(model.requests[-1]) == ["Go"]


def test_assistant_ui_runs_its_own_tool_after_a_members_broken_answer(model, open_page):
    page = open_page("assistant-ui")
    lead(model, "Sending.", task("scout"))
    model.reply("Broken ha", Reset(), when="You are scout")
    model.reply("Found it.", when="You are scout")
    lead(model, Call("where"), Call("where"))
    lead(model, "All done.")

    say(page, "Go")

    shows(page, "Go", "Sending.", "All done.")
    expect(page.locator("output")).to_contain_text(["Found it.", "Lisbon", "Lisbon"])
    assert ["Lisbon" in result.text for result in model.requests[-1].results] == [True, True]
    assert len(model.requests) == 5


def test_assistant_ui_takes_back_text_that_follows_calls(model, open_page):
    page = open_page("assistant-ui")
    lead(model, "Sending.", task("scout"))
    model.reply("Found it.", when="You are scout")
    lead(model, "Broken ha", gate := Gate(), Reset())
    lead(model, "Whole.", Call("where"))
    lead(model, "All done.")

    say(page, "Go")
    shows(page, "Go", "Sending.", "Broken ha")
    gate.release()

    # A snapshot brings a member's text out of its call.
    shows(page, "Go", "Sending.", "Found it.", "Whole.", "All done.")
