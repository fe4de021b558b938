"""Approvals, forms and tokens: the tool gets what the person meant, and nothing typed is lost."""

import re
import time

import pytest
from playwright.sync_api import expect

from harness.browser import button, check_accessibility, expect_turns, message_box, say
from harness.mcp import McpServer, mcp_config, will_call
from scripted_model import Call

pytestmark = pytest.mark.browser

TOKEN = 'user_setting token header=X-Token "label=CRM token";'


def ask_for(lab, site, model, properties, required=()):
    """A node whose model will call a tool that shows this form, and that tool's server."""
    schema = {"type": "object", "properties": properties, "required": list(required)}
    params = {"message": "Who travels?", "requestedSchema": schema}
    question = {"q": {"method": "elicitation/create", "params": params}}
    asking = {"resultType": "input_required", "inputRequests": question}

    mcp = McpServer(lab, stateless=True)
    mcp.tool("book", lambda request: "Thanks" if "inputResponses" in request.params else asking)
    will_call(model, "book")
    return site(**mcp_config(mcp.url)), mcp


def test_a_double_click_approves_one_call_and_a_note_outlasts_a_refresh(site, visit, model, mcp):
    page = visit(site(**mcp_config(mcp.url, "approve echo;")))
    will_call(model, Call("echo", {"to": "first"}), Call("echo", {"to": "second"}))
    cards = page.get_by_role("region", name="Allow echo?")

    say(page, "Go")
    expect(cards).to_have_count(2)
    cards.first.get_by_label("Note").fill("Not that one")
    page.reload()
    button(cards.last, "Approve").click()
    expect(cards).to_have_count(1)
    # the second half of the double click, with the other card under the pointer by now
    button(cards, "Approve").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    expect(cards.get_by_label("Note")).to_have_value("Not that one")
    button(cards, "Deny").click()
    expect_turns(page, 1)
    assert [call.args for call in mcp.calls] == [{"to": "second"}]


def test_a_double_tap_approves_one_call_and_a_later_tap_counts(site, phone, model, mcp):
    node = site(**mcp_config(mcp.url, "approve echo;"))
    chat = node.chat()
    chat.ask("A line\n" * 20)  # in a full page, the cards stand on its lower edge
    page = phone(node, chat)
    will_call(model, Call("echo", {"to": "first"}), Call("echo", {"to": "second"}))
    cards = page.get_by_role("region", name="Allow echo?")
    devtools = page.context.new_cdp_session(page)

    def tap(target, at):
        """At a time of the test's choice, however slow the machine is."""
        target.scroll_into_view_if_needed()
        box = target.bounding_box()
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in "mousePressed", "mouseReleased":
            # a phone that does not count taps
            click = {"type": kind, "button": "left", "clickCount": 1, "timestamp": at}
            devtools.send("Input.dispatchMouseEvent", click | point)
        return point

    message_box(page).fill("Go")
    button(page, "Send").tap()
    expect(cards).to_have_count(2)

    # Cards that come in one frame are shown from the first one's top, and not from the end.
    cards.last.scroll_into_view_if_needed()
    page.locator("#scroller").evaluate("scroller => scroller.scrollTop = scroller.scrollHeight")

    now = time.time() + 1
    first = tap(button(cards.last, "Approve"), now)
    expect(cards).to_have_count(1)
    assert tap(button(cards, "Approve"), now + 0.2) == pytest.approx(first, abs=16)

    tap(button(cards, "Deny"), now + 1)
    expect_turns(page, 2)
    assert [call.args for call in mcp.calls] == [{"to": "second"}]


def test_a_declined_form_has_not_failed(site, visit, model, mcp):
    node = site(**mcp_config(mcp.url, TOKEN))
    will_call(model, "echo")
    page = visit(node)

    say(page, "Go")
    button(page, "Decline").press("Enter")

    expect(page.locator(".tool").get_by_role("img")).to_have_accessible_name("Declined")
    expect(page.get_by_text("You declined a request from echo.")).to_be_visible()


def test_what_is_emptied_or_unticked_gets_no_default(lab, site, visit, model):
    meals = {"type": "string", "enum": ["lunch", "tea"]}
    properties = {
        "copy": {"type": "string", "default": "boss@example.com"},
        "seats": {"type": "integer", "default": 2},
        "window": {"type": "boolean", "default": True},
        "meals": {"type": "array", "items": meals, "default": ["tea"]},
        "letter": {"type": "string", "default": "Dear all,\n\nHello."},
        "code": {"type": "string", "pattern": "^[A-Z]+$"},
        "days": {"type": "array", "items": {"enum": ["Monday"]}, "minItems": 1},
    }
    node, mcp = ask_for(lab, site, model, properties, required=["days"])
    page = visit(node)

    say(page, "Book it")
    form = page.locator(".request")
    form.get_by_label("copy").fill("")
    form.get_by_label("seats").fill("")
    form.get_by_label("window").uncheck()
    form.get_by_label("tea").uncheck()
    form.get_by_label("code").fill("OSL")
    page.reload()
    button(form, "Submit").click()
    expect(form.get_by_role("alert")).to_contain_text("days")
    expect(form.get_by_role("alert")).not_to_contain_text("values")
    form.get_by_label("Monday").check()
    button(form, "Submit").click()

    expect_turns(page, 1)
    assert mcp.calls[-1].params["inputResponses"]["q"]["content"] == {
        "window": False,
        "letter": "Dear all,\n\nHello.",
        "code": "OSL",
        "days": ["Monday"],
    }


def test_a_long_form_opens_at_its_start(lab, site, visit, model):
    node, _ = ask_for(lab, site, model, {f"field {n}": {"type": "string"} for n in range(20)})
    page = visit(node)

    say(page, "Book it")
    for _ in "live", "from the snapshot":
        expect(page.get_by_text("Who travels?")).to_be_in_viewport()
        expect(button(page, "Go to the latest")).to_be_visible()
        page.reload()


def test_the_list_and_the_tab_show_a_chat_that_waits(site, visit, model, mcp):
    node = site(**mcp_config(mcp.url, "approve echo;"))
    chat = node.chat()
    will_call(model, "echo")
    turn = chat.send("Elsewhere")
    request = chat.stream().wait("approval.request")
    page = visit(node)
    link = page.get_by_role("link", name="Elsewhere")

    expect(link).to_contain_text("Waiting for you")
    expect(page).to_have_title(re.compile(r"^\(1 waiting\) New chat"))
    check_accessibility(page)
    chat.post("approval", {"approval_id": request.data["approval_id"], "approve": True})
    chat.wait(turn)
    expect(link).to_have_text("Elsewhere")
    expect(page).to_have_title(re.compile("^New chat"))

    will_call(model, "echo")
    say(page, "Here")
    expect(page).to_have_title(re.compile(r"^\(1 waiting\) Here"))


def test_a_saved_token_answers_waiting_chats_and_leaves_others_typed(site, visit, model, mcp):
    wiki = f'atp_mcp wiki {{ url {mcp.url}; user_setting key header=X-Key "label=Wiki key"; }}'
    config = mcp_config(mcp.url, TOKEN, http=wiki + "atp_agent other { model main; mcp wiki; }")
    node = site(**config, location="atp assistant other;")
    chat = node.chat()
    will_call(model, "echo")
    turn = chat.send()
    chat.stream().wait("input.request")
    page = visit(node)

    button(page, "Settings").click()
    button(page, "Tools").click()
    form = page.get_by_role("form").filter(has_text="CRM token")
    page.get_by_label("Wiki key").fill("half-typed")
    button(form, "Save").click()
    expect(form.get_by_role("alert")).to_have_text("Type a value first.")
    page.get_by_label("CRM token").fill("a-secret")
    button(form, "Save").click()

    expect(form).to_contain_text("Stored.")
    expect(page.get_by_label("Wiki key")).to_have_value("half-typed")
    assert chat.wait(turn).outcome == "completed"
    assert mcp.calls[-1].headers["X-Token"] == "a-secret"
