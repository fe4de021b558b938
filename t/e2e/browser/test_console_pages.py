"""The pages for the user's budget, schedules and workspace, by keyboard on a phone's screen."""

import pytest
from playwright.sync_api import expect

from harness import schedules
from harness.browser import PHONE, button, check_accessibility
from harness.files import save
from scripted_model import Usage

pytestmark = pytest.mark.browser

FILES = "/workspaces/default/files"


def open_page(page, title):
    page.set_viewport_size(PHONE)
    button(page, "Show chats").press("Enter")
    button(page, "Settings").press("Enter")
    button(page, title).press("Enter")
    return page.get_by_role("region", name=title)


def check_layout(page):
    assert page.get_by_role("dialog").evaluate("node => node.scrollWidth === node.clientWidth")
    check_accessibility(page)


def test_a_budget_shows_what_is_used_and_left(site, visit, model):
    node = site(
        location="""atp_budget person key=$atp_project_id tokens=10000;
            atp_budget company key=all cost=2;""",
        model="price input=1000 output=1000;",
    )
    model.reply("Done.", Usage(2400, 100))
    node.chat().ask()
    page = visit(node)

    budgets = open_page(page, "Budget")

    expect(budgets.get_by_role("listitem")).to_have_text(
        [
            "person2.5K tokens of 10K tokens used. 7.5K tokens left.",
            "company$2.50 of $2.00 used. Nothing is left.",
        ]
    )
    expect(budgets.get_by_role("meter").first).to_have_js_property("value", 0.25)
    check_layout(page)


def test_schedules_are_listed_cancelled_and_lead_to_their_chat(site, visit):
    node = site()
    chat = node.chat()
    chat.ask("Remind me")
    schedules.create(chat, prompt="<b>Stretch</b>", interval_minutes=120)
    daily = schedules.create(chat, interval_minutes=None, daily_at="08:30", timezone="Europe/Oslo")
    page = visit(node)

    rows = open_page(page, "Schedules").get_by_role("listitem")
    expect(rows).to_contain_text(["Every 2 hours<b>Stretch</b>Next on", "08:30 (Europe/Oslo)"])
    expect(rows.first).to_contain_text("0 of 5 so far")
    check_layout(page)
    button(rows.first, "Cancel…").press("Enter")
    button(page, "Cancel the schedule").press("Enter")
    expect(page.get_by_text("The schedule is cancelled.")).to_be_focused()
    active = chat.api.get(schedules.CRONS, params={"status": "active"}).data
    assert [schedule["id"] for schedule in active] == [daily["id"]]

    rows.get_by_role("link", name="Open its chat").press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator(".markdown")).to_have_text("You said: Remind me")


def test_workspace_files_are_browsed_edited_made_and_deleted(site, visit):
    node = site()
    api = node.api()
    path = "notes & more/é #1+.md"
    save(api, path, "One\r\nTwo")
    page = visit(node)

    def content(path):
        return api.get(FILES, params={"path": path}).data["content"]

    def press(name):
        files.get_by_role("button", name=name).press("Enter")

    files = open_page(page, "Files")
    box = files.get_by_label("Content")
    press("notes & more/")
    expect(files.get_by_role("listitem")).to_have_text("é #1+.md8 B")
    check_layout(page)
    press("é #1+.md")
    expect(box).to_have_value("One\nTwo")
    box.fill("One\nThree")
    press("notes & more")
    press("é #1+.md")
    expect(box).to_have_value("One\nThree")

    save(api, path, "An agent's", method="PUT")
    press("Save")
    expect(files.get_by_text("has changed since you opened it")).to_be_visible()
    assert content(path) == "An agent's"
    check_layout(page)
    press("Save")
    expect(files.get_by_role("status")).to_have_text("Saved")
    with page.expect_download() as started:
        press("Download")
    assert started.value.path().read_bytes() == b"One\r\nThree"

    press("Delete…")
    button(page, "Delete").press("Enter")
    expect(files.get_by_text("No files yet")).to_be_visible()
    expect(files.get_by_role("group", name="Path")).to_be_focused()
    press("New file")
    files.get_by_label("Name").fill("../MEMORY.md")
    box.fill("Call me Al.")
    press("Create")
    expect(files.locator("form [role=alert]")).not_to_be_empty()
    files.get_by_label("Name").fill("MEMORY.md")
    press("Create")
    expect(button(files, "Save")).to_be_visible()
    assert content("MEMORY.md") == "Call me Al."
