"""Whose the page is, and what it says when it cannot go on."""

import pytest
from playwright.sync_api import expect

from harness import KEYS
from harness.browser import (
    BY_COOKIE,
    SIGN_ON,
    button,
    check_accessibility,
    expect_turns,
    message_box,
)

pytestmark = pytest.mark.browser


def sign_in(page, user, remember=False):
    page.get_by_label("Access key").fill(KEYS[user])
    page.get_by_label("Stay signed in").set_checked(remember)
    button(page, "Continue").click()
    expect(message_box(page)).to_be_visible()


def test_signing_out_ends_every_tab_of_that_user(site, visit):
    node = site()
    chat = node.chat()
    chat.ask("Private")
    bobs = visit(node, user=None)
    sign_in(bobs, "bob")
    first = visit(node, user=None)
    sign_in(first, "alice", remember=True)
    second = visit(node, chat, user=None)
    expect_turns(second, 1)
    message_box(second).fill("A secret draft")

    button(first, "Sign out").click()

    expect(second.get_by_label("Access key")).to_be_visible()
    assert "Private" not in second.content()
    assert "secret" not in second.evaluate("JSON.stringify(sessionStorage)")
    expect(message_box(bobs)).to_be_visible()


def test_after_a_revoked_key_the_draft_is_not_the_next_users(site, visit):
    node = site()
    page = visit(node, user=None)
    sign_in(page, "alice")
    message_box(page).fill("A secret draft")

    node.reload(files={"others.keys": keys_without(node, "alice")}, location=OTHER_KEYS)
    button(page, "Send").click()
    button(page, "Sign in again").click()
    expect(page.get_by_text("Your key is no longer valid.")).to_be_visible()
    sign_in(page, "bob")

    expect(message_box(page)).to_have_value("")
    assert "secret" not in page.evaluate("JSON.stringify(sessionStorage)")


OTHER_KEYS = "atp_key_file others.keys;"


def keys_without(node, user):
    lines = (node.dir / "atp.keys").read_text().splitlines(keepends=True)
    return "".join(line for line in lines if user not in line)


@pytest.mark.parametrize("refusal", ["", "error_page 401 = @sign_on;"], ids=["401", "redirect"])
def test_an_ended_sign_on_has_a_way_back_to_the_draft(site, visit, browser, refusal):
    node = site(
        server=SIGN_ON
        + """location @sign_on { return 302 /sign-on; }
        location = /sign-on { add_header Set-Cookie "user=dora"; return 302 /console/; }
        location = /console/config.json {
            default_type application/json;
            return 200 '{"api": "/api/v1", "sign_in": "/sign-on"}';
        }""",
        location=BY_COOKIE + refusal,
    )
    page = visit(node, user=None)
    page.get_by_role("link", name="Use single sign-on").click()
    message_box(page).fill("Half a thought")

    browser.clear_cookies()
    button(page, "Send").click()
    expect(page.get_by_role("heading", name="You are signed out")).to_be_focused()
    check_accessibility(page)
    button(page, "Sign in again").click()
    expect(message_box(page)).to_have_value("Half a thought")

    browser.add_cookies([{"name": "user", "value": "erin", "url": node.origin}])
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(message_box(page)).to_have_value("")


def test_a_502_and_a_failed_list_say_so_and_can_be_tried_again(site, visit, browser):
    node = site()
    node.chat().ask("Still here")
    for path in "**/teams", "**/default/chats":
        browser.route(path, lambda route: route.fulfill(status=502, body="<h1>Bad</h1>"))
    page = visit(node)

    expect(page.get_by_text("The server is not answering.")).to_be_visible()
    expect(page.get_by_label("Access key")).to_be_hidden()
    browser.unroute("**/teams")
    button(page, "Try again").click()

    expect(page.get_by_text("Your chats could not be loaded.")).to_be_visible()
    expect(page.get_by_text("No chats yet")).to_be_hidden()
    browser.unroute("**/default/chats")
    button(page, "Try again").click()
    expect(page.get_by_role("link", name="Still here")).to_be_visible()


def test_a_chat_deleted_elsewhere_cannot_be_used(site, visit):
    node = site()
    chat = node.chat()
    chat.ask("Doomed")
    page = visit(node, chat)
    expect_turns(page, 1)
    message_box(page).fill("Worth copying")

    node.api().delete(chat.path)

    expect(page.get_by_text("This chat does not exist.")).to_be_visible()
    expect(page.get_by_text("Doomed")).to_have_count(0)
    expect(message_box(page)).to_have_value("Worth copying")
    expect(message_box(page)).not_to_be_editable()
    for name in "Send", "Rename chat", "Attach files":
        expect(button(page, name)).to_be_hidden()
