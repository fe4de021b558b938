"""Signing in to an MCP server from the console."""

import httpx
import pytest
from playwright.sync_api import expect

from harness import NODE_MODULES, PEERS
from harness.browser import button, check_accessibility, expect_turns, say
from harness.mcp import results, will_call
from harness.oauth import COOKIE_USER, Issuer, oauth_config
from harness.pages import NODE_22
from scripted_model import Call, Gate

pytestmark = pytest.mark.browser

OWN_CALLBACK = "http://127.0.0.1:@PORT@/oauth/callback"


def follow_sign_in(scope, browser):
    with browser.expect_page() as opened:
        scope.get_by_role("link", name="Sign in").click()
    return opened.value


def open_connections(page):
    button(page, "Settings").click()
    button(page, "Connections").click()
    return page.get_by_role("form", name="crm")


def test_a_real_issuer_and_server_across_a_refresh_and_a_killed_worker(
    lab, site, visit, browser, model
):
    issuer, server = lab.port(), lab.port()
    lab.spawn([NODE_22, PEERS / "oauth_world.mjs", NODE_MODULES, issuer, server], server)
    world = httpx.Client(base_url=f"http://127.0.0.1:{server}", trust_env=False)
    lab.cleanup(world.close)
    node = site(
        **oauth_config(
            f"http://127.0.0.1:{server}/mcp",
            f"issuer=http://127.0.0.1:{issuer}",
            callback=OWN_CALLBACK,
            http="atp_lease_time 1s;",
            workers=2,
        )
    )
    page = visit(node)
    model.reply(Call("connect_crm", {}))
    will_call(model, "whoami")
    say(page, "Who am I?")

    card = page.get_by_role("region", name="Connect crm")
    expect(card).to_be_visible()
    check_accessibility(page)
    tab = follow_sign_in(card, browser)
    tab.locator("[name=login]").fill("ada")
    tab.locator("[name=password]").fill("any")
    button(tab, "Sign-in").click()
    button(tab, "Continue").click()

    expect(tab.get_by_role("heading", name="crm is connected")).to_be_visible()
    expect_turns(page, 1)
    assert results(model)[-1] == "ada"

    # The worker that has refreshed the token dies, and the next one refreshes it again.
    world.get("/expire")
    model.reply(Call("whoami", {}))
    model.reply(gate := Gate())
    will_call(model, "whoami")
    say(page, "And now?")
    gate.wait()
    world.get("/expire")
    node.kill(node.owner(model.requests[-1]))

    expect_turns(page, 2)
    assert results(model)[-1] == "ada" and len(model.requests) == 7
    assert world.get("/grants").json() == ["authorization_code", "refresh_token", "refresh_token"]

    form = open_connections(page)
    expect(form).to_contain_text("Permissions: crm offline_access")
    button(form, "Disconnect").click()
    expect(form).to_contain_text("Not connected")


@pytest.fixture
def start(lab, site, mcp):
    issuer = Issuer(lab)
    issuer.guard(mcp)
    return lambda callback=OWN_CALLBACK, **config: site(
        **oauth_config(mcp.url, f"issuer={issuer.url}", callback=callback, **config)
    )


def test_a_user_with_a_cookie_connects_in_the_settings(start, visit, browser):
    node = start(identity=COOKIE_USER, location="atp_key_file off;")
    browser.add_cookies([{"name": "user", "value": "ann", "url": node.origin}])
    page = visit(node, user=None)
    form = open_connections(page)
    expect(form).to_contain_text("Not connected")
    check_accessibility(page)

    tab = follow_sign_in(form, browser)

    expect(tab.get_by_role("heading", name="crm is connected")).to_be_visible()
    check_accessibility(tab)
    expect(form).to_contain_text("Connected since")


def test_a_link_in_another_users_console_connects_nothing(start, visit, browser):
    node = start()
    expect(open_connections(bobs := visit(node, user="bob"))).to_be_visible()

    with bobs.expect_response(lambda reply: reply.request.method == "PUT") as refused:
        tab = browser.new_page()
        tab.goto(node.api("alice").post("/connections/crm").json["url"])

    assert refused.value.status == 422
    expect(tab.get_by_role("heading", name="One more step")).to_be_visible()
    for user in ("alice", "bob"):
        assert not node.api(user).get("/connections").json["data"][0]["connected"]


def test_the_code_is_pasted_where_the_callback_has_another_origin(
    lab, start, visit, browser, model
):
    port = lab.port()
    node = start(f"http://127.0.0.1:{port}/oauth/callback", server=f"listen 127.0.0.1:{port};")
    page = visit(node)
    will_call(model, "connect_crm")
    say(page, "Connect")
    card = page.get_by_role("region", name="Connect crm")

    code = follow_sign_in(card, browser).locator("code").inner_text()
    card.get_by_label("Code").fill(f" {code} ")
    button(card, "Continue").click()

    expect_turns(page, 1)
    assert results(model)[0].startswith("Connected.")
