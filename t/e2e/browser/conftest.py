import os
import shutil
from contextlib import contextmanager
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import KEYS, TIMEOUT
from harness.browser import CONSOLE, PHONE

# The browser is to talk to the test's nginx alone, so it can look no name up.
ARGUMENTS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

REPORT_VIOLATIONS = """addEventListener('securitypolicyviolation',
    (event) => reportError(new Error(`CSP: ${event.violatedDirective} ${event.blockedURI}`)))"""


@pytest.fixture(scope="session")
def chromium():
    name = os.environ.get("ATP_CHROMIUM", "chromium")
    path = shutil.which(name)
    assert path, f"{name} is not installed; scripts/test browser installs it"

    expect.set_options(timeout=TIMEOUT * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=ARGUMENTS)


@contextmanager
def profile(chromium, **device):
    """A script error or a breach of the CSP in any tab fails the test."""
    context = chromium.new_context(reduced_motion="reduce", **device)
    context.set_default_timeout(TIMEOUT * 1000)
    context.add_init_script(REPORT_VIOLATIONS)
    errors = []
    context.on("weberror", lambda event: errors.append(event.error.stack or event.error.message))
    yield context
    context.close()
    assert errors == []


def open_tab(context, node, chat=None, user="alice"):
    page = context.new_page()
    if user:
        page.add_init_script(f"sessionStorage.setItem('atp.key', '{KEYS[user]}')")
    page.goto(f"{node.origin}/console/" + (f"#{chat.id}" if chat else ""))
    return page


@pytest.fixture
def browser(chromium, lab):
    """A new profile."""
    with profile(chromium) as context:
        yield context


@pytest.fixture
def site(nginx):
    """As `nginx`, with the console."""
    return lambda server="", **config: nginx(server=CONSOLE + server, **config)


@pytest.fixture
def visit(browser):
    """Opens a tab, as alice or the user given, on a new chat or the one given."""
    return partial(open_tab, browser)


@pytest.fixture
def phone(chromium, lab):
    """As `visit`, on a small touch screen."""
    with profile(chromium, viewport=PHONE, is_mobile=True, has_touch=True) as context:
        yield partial(open_tab, context)
