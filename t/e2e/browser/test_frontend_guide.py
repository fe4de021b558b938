"""The examples of docs/frontend.md, run as they are written."""

import os
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from harness import KEYS, TIMEOUT
from harness.browser import BY_COOKIE, SIGN_ON, say
from harness.mcp import mcp_config, results, will_call
from harness.process import ROOT
from scripted_model import Gate, Reset

pytestmark = pytest.mark.browser

CONSOLE_FILES = ROOT / "ngx_atp_module/console"
EXAMPLES = re.findall(r"^```\w+\n(.*?)^```", (ROOT / "docs/frontend.md").read_text(), re.S | re.M)


def example(words):
    (found,) = (text for text in EXAMPLES if words in text)
    return found


@pytest.fixture
def www(lab):
    """A developer's own files."""
    folder = lab.directory("www")
    shutil.copy(CONSOLE_FILES / "atp.js", folder)
    (folder / "index.html").write_text(example("<!doctype html>"))
    (folder / "blank.html").write_text("<!doctype html><body>")
    (folder / "respond.js").write_text(example("function respond"))
    (folder / "plain.js").write_text(example("new EventSource"))
    return folder


@pytest.fixture
def own_files(www):
    return f"location / {{ root {www}; types {{ text/html html; text/javascript js; }} }}"


@pytest.fixture
def page(browser):
    browser.add_cookies([{"name": "user", "value": "dora", "url": "http://127.0.0.1"}])
    return browser.new_page()


def test_the_chat_page(nginx, model, own_files, page):
    gate = Gate()
    model.reply("One", gate, " two")
    page.goto(nginx(server=SIGN_ON + own_files, location=BY_COOKIE).origin)
    log = page.locator("#log")

    expect(page).to_have_url(re.compile("#cht_"))
    say(page, "Count")
    expect(log).to_have_text("You: Count assistant: One")
    page.reload()
    gate.release()
    expect(log).to_have_text("You: Count assistant: One two")


def test_the_node_script(node, www):
    (www / "package.json").write_text('{"type": "module"}')
    (www / "ask.js").write_text(example("process.env"))
    env = {**os.environ, "API": node.url, "KEY": KEYS["alice"]}

    said = subprocess.check_output(["node", www / "ask.js"], env=env, text=True, timeout=TIMEOUT)

    assert said == "You said: Hello\n"


def test_responding_to_each_kind_of_request(nginx, model, mcp, own_files, page):
    mcp.tool("search", lambda _: "Found")
    vault = f"atp_mcp vault {{ url {mcp.url}; tools echo; user_setting token header=X-Token; }}"
    config = mcp_config(
        mcp.url, "tools search; approve search;", f"{vault} atp_client_tool language tool.json;"
    )
    config["agent"] = "mcp crm vault; tools language;"
    config["files"] = {**config["files"], "tool.json": '{"parameters": {"type": "object"}}'}
    node = nginx(**config, server=SIGN_ON + own_files, location=BY_COOKIE)
    will_call(model, "search", "language", "echo")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{node.origin}/blank.html")

    status = page.evaluate("""async () => {
        const { Client } = await import('./atp.js');
        const { respond } = await import('./respond.js');
        const chat = await new Client({ url: '/api/v1' }).createChat();
        const answers = new Map();
        const onChange = ({ requests }) => {
            for (const one of requests) if (!answers.has(one)) answers.set(one, respond(chat, one));
        };
        const turn = await chat.ask('Go', { onChange });
        return [turn.status, (await Promise.all(answers.values())).length];
    }""")

    assert status == ["completed", 3]
    assert results(model)[:2] == ["Found", page.evaluate("navigator.language")]
    assert [call.params["name"] for call in mcp.calls] == ["search"]


def test_event_source_from_another_origin(lab, nginx, model, own_files, page):
    origin = f"127.0.0.1:{lab.port()}"
    location = example("atp_origins").replace("https://app.example.com", f"http://{origin}")
    node = nginx(
        http=f"server {{ listen {origin}; {own_files} }}",
        server=SIGN_ON,
        location=location.partition("{")[2].rpartition("}")[0] + "atp_key_file off;",
    )
    chat = node.api(None, headers={"Cookie": "user=dora"}).chat()
    chat.ask("An earlier turn")
    broken = Gate()
    model.reply("Wrong", broken, Reset())
    model.reply("Right")
    page.goto(f"http://{origin}/blank.html")

    page.evaluate(
        """async ([api, id]) => {
            const { follow, send } = await import('./plain.js');
            follow(api, id, (text) => { document.body.textContent = text; });
            await send(api, id, 'Hello');
        }""",
        [node.url, chat.id],
    )

    expect(page.locator("body")).to_have_text("Wrong")
    broken.release()
    expect(page.locator("body")).to_have_text("Right")


def test_the_console_with_a_cookie_at_another_prefix(nginx, page):
    console = (
        example("alias ")
        .replace("/usr/share/libnginx-mod-http-atp/console", str(CONSOLE_FILES))
        .replace("/etc/nginx/snippets/atp-console.conf", f"{ROOT}/examples/console.conf")
    )
    api = f"location /ai/ {{ atp assistant; atp_realm sso; {BY_COOKIE} }}"
    node = nginx(
        server=SIGN_ON + console + example("config.json") + api, location="atp_realm keys;"
    )

    response = page.goto(f"{node.origin}/console/")
    say(page, "Hello")

    assert "default-src 'none'" in response.headers["content-security-policy"]
    expect(page.locator(".markdown")).to_have_text("You said: Hello")
    expect(page.get_by_role("button", name="Sign out")).to_be_hidden()
