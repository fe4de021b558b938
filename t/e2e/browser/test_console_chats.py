"""Signing in, the list of chats, and getting about."""

import re

import pytest
from playwright.sync_api import expect

from harness import KEYS, wait_until
from harness.browser import button, check_accessibility, expect_turns, say
from scripted_model import Silence

pytestmark = pytest.mark.browser


def test_signing_in_and_out_with_a_key(site, visit):
    node = site()
    page = visit(node, user=None)
    key = page.get_by_label("Access key")

    key.fill("not-a-key")
    key.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That key is not valid.")
    check_accessibility(page)

    key.fill(f" {KEYS['alice']} ")
    page.get_by_label("Stay signed in").check()
    button(page, "Continue").click()
    expect(page.get_by_role("textbox", name="Message")).to_be_focused()

    other = visit(node, user=None)
    button(other, "Sign out").click()
    expect(other.get_by_label("Access key")).to_be_visible()
    wait_until(lambda: page.evaluate("localStorage.length === 0"), "the first tab to hear of it")
    page.reload()
    expect(key).to_be_visible()


def test_chats_are_made_titled_found_renamed_and_deleted(site, visit, model):
    node = site(
        http='atp_agent poet { model main; prompt "You rhyme."; description "Verse."; }',
        location="atp assistant poet;",
    )
    node.chat().ask("Older <b>chat</b>")
    page = visit(node)
    links = page.get_by_role("navigation").get_by_role("link")

    page.get_by_role("radio", name="poet").check()
    check_accessibility(page)
    say(page, "A sonnet")
    expect_turns(page, 1)
    assert "You rhyme." in model.requests[-1].system
    expect(links).to_have_text(["A sonnet", "Older <b>chat</b>"])
    expect(page).to_have_title(re.compile("^A sonnet"))

    page.get_by_role("textbox", name="Message").fill("A draft")
    page.keyboard.press("Control+k")
    page.keyboard.type("OLDER")
    links.get_by_text("Older").click()
    expect(links).to_have_count(1)
    expect(page.locator(".markdown")).to_have_text("You said: Older <b>chat</b>")
    page.get_by_role("searchbox").fill("")
    page.go_back()
    expect(page.get_by_role("textbox", name="Message")).to_have_value("A draft")

    button(page, "Rename chat").click()
    expect(page.get_by_label("Title")).to_be_focused()
    page.keyboard.type("Poems\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("Poems")

    gone = page.url
    button(page, "Delete chat").click()
    button(page, "Delete").click()
    expect(links).to_have_text(["Older <b>chat</b>"])
    page.goto(gone)
    expect(page.get_by_text("This chat does not exist.")).to_be_visible()


def test_a_title_that_came_before_the_snapshot_is_shown(site, visit):
    node = site()
    page = visit(node)
    held = []
    page.route("**/snapshot", lambda route: held.append(route))

    say(page, "Quick")
    # Playwright runs the handler above only during a call of its own, such as title()
    wait_until(lambda: page.title() and held and held[0].fetch().json()["turns"][0]["outcome"])
    held[0].continue_()

    expect(page.get_by_role("heading", level=1)).to_have_text("Quick")


def test_earlier_turns_and_raw_events(site, visit):
    node = site()
    chat = node.chat()
    with chat.stream() as stream:
        for number in range(22):
            stream.turn(chat.send(f"Message {number}"))
    page = visit(node, chat)

    expect_turns(page, 20)
    expect(page.locator("#turns").get_by_text("You said: Message 21")).to_be_in_viewport()
    button(page, "Show earlier messages").click()
    expect_turns(page, 22)
    expect(page.get_by_text("You said: Message 2", exact=True)).to_be_in_viewport()
    button(page, "Go to the latest").click()
    expect(page.locator("#turns").get_by_text("You said: Message 21")).to_be_in_viewport()

    button(page, "Raw events").click()
    rows = page.get_by_role("complementary").get_by_role("listitem")
    expect(rows).to_have_count(len(chat.events()))
    page.get_by_label("Filter events").fill("turn.accepted")
    chat.ask("One more")
    expect(rows).to_have_count(23)
    rows.last.click()
    expect(rows.last).to_contain_text('"input": "One more"')
    expect(rows.last.locator("pre")).to_be_in_viewport(ratio=0.9)
    page.keyboard.press("Escape")
    expect(button(page, "Raw events")).to_be_focused()


def test_a_phone_in_the_dark_by_keyboard(site, visit, model):
    model.reply(f"{'w' * 300}\n\n```\n{'c' * 300}\n```\n\n|{'wide|' * 30}\n|{'-|' * 30}", Silence())
    page = visit(site())
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    body = page.locator("body")

    expect(page.get_by_role("textbox", name="Message")).to_be_focused()
    page.keyboard.type("Two")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("lines\n")
    expect(page.get_by_role("table")).to_be_visible()
    assert model.wait().prompt == "Two\nlines"
    assert page.locator("#scroller").evaluate("node => node.scrollWidth") <= 340
    expect(button(page, "Steer")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Control+.")
    expect_turns(page, 1)
    expect(body).to_have_css("background-color", "rgb(23, 25, 28)")
    check_accessibility(page)

    expect(page.get_by_role("navigation")).to_be_hidden()
    button(page, "Show chats").press("Enter")
    button(page, "Settings").press("Enter")
    page.get_by_label("Theme").select_option("Light")
    page.reload()
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")

    expect_turns(page, 1)
    page.keyboard.press("Control+Shift+O")
    expect(page.get_by_text("What shall we work on?")).to_be_visible()
