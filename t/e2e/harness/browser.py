"""Serving the console as the example configuration does, and working it in Chromium."""

from playwright.sync_api import expect

from .process import NODE_MODULES, ROOT

CONSOLE = f"""location /console/ {{
    alias {ROOT}/ngx_atp_module/console/;
    include {ROOT}/examples/console.conf;
}}"""

# a sign-on service, to which the cookie "user=NAME" stands for a session
SIGN_ON = """location = /auth {
    internal;
    proxy_pass http://127.0.0.1:@PORT@/session;
    proxy_pass_request_body off;
    proxy_set_header Content-Length "";
}
location = /session {
    if ($cookie_user = "") { return 401; }
    add_header X-User $cookie_user;
    return 204;
}"""
BY_COOKIE = """atp_key_file off; auth_request /auth;
    auth_request_set $user $upstream_http_x_user; atp_user $user;"""

PHONE = {"width": 375, "height": 700}


def message_box(page):
    return page.get_by_role("textbox", name="Message")


def attach(page, files, media_type="text/plain"):
    """Picks files, which are given as {name: bytes}."""
    with page.expect_file_chooser() as chooser:
        button(page, "Attach files").click()
    chooser.value.set_files(
        [{"name": name, "mimeType": media_type, "buffer": data} for name, data in files.items()]
    )


def say(page, text):
    box = message_box(page)
    box.fill(text)
    box.press("Enter")
    expect(box).to_have_value("")


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def expect_turns(page, count):
    """Waits until that many turns have ended."""
    expect(page.locator(".turn footer")).to_have_count(count)


def check_accessibility(page):
    page.evaluate((NODE_MODULES / "axe-core/axe.min.js").read_text())
    found = page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")["violations"]
    assert not found, [(rule["id"], [node["html"] for node in rule["nodes"]]) for rule in found]
