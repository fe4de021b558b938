"""What a turn asks of the person, and its files."""

import base64

import pytest
from playwright.sync_api import expect

from harness.browser import button, check_accessibility, expect_turns, say
from harness.mcp import SECRET_FILE, McpServer, mcp_config, results, will_call
from scripted_model import Call

pytestmark = pytest.mark.browser


def test_approvals_outlast_a_refresh(site, visit, model, mcp):
    page = visit(site(**mcp_config(mcp.url, "approve echo;")))
    will_call(model, Call("echo", {"to": "first"}), Call("echo", {"to": "second"}))
    cards = page.get_by_role("region", name="Allow echo?")

    say(page, "Go")
    expect(cards).to_have_count(2)
    page.reload()
    expect(page.get_by_role("img", name="Waiting for you")).to_have_count(2)
    denied = cards.filter(has_text="second")
    denied.get_by_label("Note").fill("Not that one")
    denied.get_by_label("Note").press("Enter")
    button(cards.filter(has_text="first"), "Approve").click()
    expect(cards).to_have_count(1)
    check_accessibility(page)
    button(denied, "Deny").press("Enter")

    expect_turns(page, 1)
    expect(page.get_by_role("textbox", name="Message")).to_be_focused()
    expect(cards).to_have_count(0)
    assert [call.args for call in mcp.calls] == [{"to": "first"}]
    assert "Not that one" in results(model)[1]


def test_a_hidden_tab_gives_up_its_stream_and_keeps_what_was_typed(site, visit, model, mcp):
    def set_hidden(hidden):
        page.evaluate(
            """(value) => {
                Object.defineProperty(document, 'hidden', { value, configurable: true });
                document.dispatchEvent(new Event('visibilitychange'));
            }""",
            hidden,
        )

    node = site(**mcp_config(mcp.url, "approve echo;"))
    chat = node.chat()
    will_call(model, "echo")
    page = visit(node, chat)
    expect(page.get_by_text("What shall we work on?")).to_be_visible()
    say(page, "Go")
    page.get_by_label("Note").fill("Half a thought")

    with page.expect_event("requestfailed", lambda request: "/events" in request.url):
        set_hidden(True)
    chat.post("steer", {"text": "Meanwhile"})
    set_hidden(False)

    expect(page.locator(".bubble .verbatim")).to_have_text(["Go", "Meanwhile"])
    expect(page.get_by_label("Note")).to_have_value("Half a thought")


def test_settings_are_asked_for_replaced_and_forgotten(site, visit, model, mcp):
    node = site(**mcp_config(mcp.url, 'user_setting token header=X-Token "label=CRM token";'))
    page = visit(node)
    card = page.get_by_role("region", name="Your settings are needed")
    will_call(model, "echo")

    say(page, "Go")
    expect(card.get_by_label("CRM token")).to_have_attribute("type", "password")
    card.get_by_label("CRM token").fill("first-secret")
    button(card, "Save and continue").click()
    expect_turns(page, 1)
    assert mcp.calls[-1].headers["X-Token"] == "first-secret"

    button(page, "Settings").click()
    button(page, "Tools").click()
    field = page.get_by_role("dialog").get_by_label("CRM token")
    field.fill("second-secret")
    check_accessibility(page)
    button(page, "Save").click()
    expect(field).to_have_value("")
    will_call(model, "echo")
    node.chat().ask()
    assert mcp.calls[-1].headers["X-Token"] == "second-secret"

    button(page, "Forget").click()
    expect(page.get_by_text("Not set.")).to_be_visible()


def elicit(**params):
    def tool(request):
        if "inputResponses" in request.params:
            return "Thanks"
        question = {"method": "elicitation/create", "params": params}
        return {"resultType": "input_required", "inputRequests": {"q": question}}

    return tool


def test_forms_pages_and_client_tools(lab, site, visit, model):
    colours = [{"const": "r", "title": "Red"}, {"const": "g", "title": "Green"}]
    properties = {
        "name": {"type": "string", "title": "<i>Name</i>"},
        "seats": {"type": "integer", "minimum": 1, "default": 2},
        "window": {"type": "boolean"},
        "day": {"type": "string", "format": "date"},
        "colour": {"type": "string", "oneOf": colours},
        "meals": {"type": "array", "items": {"type": "string", "enum": ["lunch", "tea"]}},
        "remark": {"type": "string"},
    }
    schema = {"type": "object", "properties": properties, "required": ["name"]}
    mcp = McpServer(lab, stateless=True)
    mcp.tool("book", elicit(message="Who travels?", requestedSchema=schema))
    mcp.tool("pay", elicit(mode="url", message="Pay here.", url="https://pay.example/a?b=c"))
    config = mcp_config(mcp.url, http="atp_client_tool locate locate.json;")
    config["agent"] += "tools locate;"
    config["files"] = {**SECRET_FILE, "locate.json": '{"parameters": {"type": "object"}}'}
    page = visit(site(**config))
    will_call(model, "book", "pay", "locate")
    form, pay, locate = (
        page.locator(".request", has_text=words)
        for words in ("Who travels?", "Pay here.", "locate")
    )

    say(page, "Book it")
    form.get_by_label("window").check()
    form.get_by_label("day").fill("2030-02-03")
    form.get_by_label("colour").select_option("Green")
    form.get_by_label("tea").check()
    button(form, "Submit").click()
    expect(form.get_by_label("<i>Name</i>")).to_be_focused()
    page.keyboard.type("Zoë")
    link = pay.get_by_role("link", name="Open pay.example")
    expect(link).to_have_attribute("href", "https://pay.example/a?b=c")
    check_accessibility(page)
    button(pay, "Decline").click()
    locate.get_by_label("Output").fill("Oslo")
    button(locate, "Send output").click()
    button(form, "Submit").click()

    expect_turns(page, 1)
    answers = {call.params["name"]: call.params.get("inputResponses") for call in mcp.calls}
    assert answers["book"]["q"]["content"] == {
        "name": "Zoë",
        "seats": 2,
        "window": True,
        "day": "2030-02-03",
        "colour": "g",
        "meals": ["tea"],
    }
    assert answers["pay"]["q"] == {"action": "decline"}
    assert results(model)[2] == "Oslo"


def test_attachments_go_up_and_artifacts_come_down(site, visit, model, mcp):
    svg = b"""<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20">
        <script>reportError(new Error('an artifact ran'))</script></svg>"""
    picture = {"type": "image", "mimeType": "image/svg+xml", "data": base64.b64encode(svg).decode()}
    mcp.tool("draw", lambda _: {"content": [picture]})
    page = visit(site(**mcp_config(mcp.url), location="client_max_body_size 4k;"))
    will_call(model, "draw")

    def attach(name, content):
        with page.expect_file_chooser() as chooser:
            button(page, "Attach files").click()
        chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": content})

    def download(control):
        with page.expect_download() as started:
            control.click()
        return started.value.path().read_bytes()

    attach("large.txt", b"x" * 5000)
    expect(page.locator("#problem")).to_contain_text("large.txt")
    attach("dropped.txt", b"Never mind.")
    attach("nötes.txt", b"The code is 4711.")
    button(page, "Remove dropped.txt").click()
    say(page, "Draw my notes")
    expect_turns(page, 1)

    assert b"4711" in model.wait().raw and b"Never mind" not in model.wait().raw
    expect(page.locator("#pending-files li")).to_have_count(0)
    page.reload()
    assert download(button(page, "Download nötes.txt")) == b"The code is 4711."
    expect(page.locator(".file img")).to_have_js_property("naturalWidth", 40)
    assert download(page.locator(".file:has(img) .button")) == svg
