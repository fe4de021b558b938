"""The administrator's page, by keyboard on a phone's screen."""

import pytest
from playwright.sync_api import expect

from harness import KEYS
from harness.browser import PHONE, button, check_accessibility
from harness.mcp import mcp_config
from scripted_model import Status, Usage

pytestmark = pytest.mark.browser

ADMIN = "location /api/v1/admin/ { atp_admin admins; atp_key_file atp.keys; }"
SHARED_REALM = f"{KEYS['backend']} backend acts_for=default\n{KEYS['carol']} carol groups=admins\n"
MARKUP = "<img src=x>/" + "long" * 12


def open_settings(page):
    page.set_viewport_size(PHONE)
    button(page, "Show chats").press("Enter")
    button(page, "Settings").press("Enter")


def open_administration(page):
    open_settings(page)
    button(page, "Administration").press("Enter")
    return page.get_by_role("region", name="Administration")


def check_layout(page):
    dialog = page.get_by_role("dialog").last
    assert dialog.evaluate("node => node.scrollWidth === node.clientWidth")
    check_accessibility(page)


def test_users_are_listed_found_downloaded_suspended_and_erased(site, visit, redis, model):
    node = site(ADMIN, model="price input=1000 output=1000;")
    model.reply("A private answer.", Usage(2400, 100))
    alices = node.chat()
    alices.ask("A private question")
    node.api("backend", headers={"X-ATP-User": MARKUP}).chat()
    redis.wait_settled()
    page = visit(node, user="carol")

    region = open_administration(page)
    rows = region.get_by_role("listitem")
    expect(rows).to_contain_text([MARKUP, "main: 1 request · 2.5K tokens · $2.50", "carol"])
    expect(region).not_to_contain_text("private")
    check_layout(page)

    with page.expect_download() as download:
        button(region, "Download CSV").press("Enter")
    assert download.value.path().read_bytes().startswith(b"\xef\xbb\xbfmonth,name,")

    region.get_by_label("Name").fill("Al")
    expect(rows).to_have_count(1)
    region.get_by_label("Month").select_option(index=1)
    expect(rows).to_contain_text(["No use in this month"])

    button(region, "Suspend alice").press("Enter")
    button(page.get_by_role("dialog", name="Suspend this user?"), "Suspend").press("Enter")
    expect(button(region, "Reinstate alice")).to_be_focused()
    alices.api.get(alices.path, status=403)

    page.keyboard.press("Enter")
    button(page.get_by_role("dialog", name="Reinstate this user?"), "Reinstate").press("Enter")
    expect(button(region, "Suspend alice")).to_be_focused()
    alices.api.get(alices.path)

    button(region, "Erase alice").press("Enter")
    expect(button(page, "Cancel")).to_be_focused()
    check_layout(page)
    button(page, "Erase for good").press("Enter")
    expect(region.get_by_text("alice is erased.")).to_be_focused()
    alices.api.get(alices.path, status=404)


def test_a_user_whose_id_is_somebodys_name_can_be_suspended(site, visit):
    node = site(ADMIN, files={"atp.keys": SHARED_REALM})
    anns = node.api("backend", headers={"X-ATP-User": "ann"}).chat()
    other = node.api("backend", headers={"X-ATP-User": anns.data["project_id"]}).chat()
    page = visit(node, user="carol")

    region = open_administration(page)
    button(region, "Suspend ann").press("Enter")
    button(page.get_by_role("dialog", name="Suspend this user?"), "Suspend").press("Enter")

    expect(button(region, "Reinstate ann")).to_be_focused()
    anns.api.get(anns.path, status=403)
    other.api.get(other.path)


def test_a_budget_is_corrected_and_a_failing_model_shows(site, visit, redis, model, mcp):
    budget = "atp_budget person key=$atp_project_id tokens=10000;"
    node = site(ADMIN, **mcp_config(mcp.url, "", budget))
    model.reply("Done.", Usage(2400, 100))
    node.chat().ask()
    model.respond(lambda _: [Status(500)])
    node.chat().ask()
    redis.wait_settled()
    page = visit(node, user="carol")
    region = open_administration(page)

    button(region, "Budgets").press("Enter")
    button(region, "Correct person of alice").press("Enter")
    page.get_by_label("Tokens used").fill("7")
    page.keyboard.press("Enter")
    expect(region.get_by_role("listitem")).to_contain_text(["7 tokens"])
    assert node.api().get("/budgets").data[0]["tokens"] == 7
    check_layout(page)

    button(region, "Health").press("Enter")
    expect(region.get_by_role("listitem")).to_contain_text(
        ["Redisup", "Model maindown", "Source crmup"]
    )
    check_layout(page)


def test_a_long_list_comes_in_pages_and_only_to_an_administrator(site, visit, redis):
    fill = """for n = 1, 120 do
        redis.call('HSET', string.format('atp:{prj_00%024d}', n), 'stored', n)
    end"""
    redis.call("EVAL", fill, 0)
    node = site(ADMIN)

    region = open_administration(visit(node, user="carol"))
    button(region, "Show more").press("Enter")
    expect(region.locator("li")).to_have_count(121)
    expect(region.locator("li").nth(100).locator("button").first).to_be_focused()

    page = visit(node, user="alice")
    with page.expect_response("**/admin/status") as refusal:
        open_settings(page)
    assert refusal.value.status == 403
    expect(button(page, "Schedules")).to_be_visible()
    expect(button(page, "Administration")).to_have_count(0)
