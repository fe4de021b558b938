"""A page of another origin, signed in by a cookie that auth_request checks."""

import pytest
from playwright.sync_api import expect

from harness.browser import BY_COOKIE, CONSOLE, SIGN_ON

pytestmark = pytest.mark.browser

LISTEN = """(url) => {
    window.seqs = [];
    const source = new EventSource(url, { withCredentials: true });
    const { dataset } = document.body;
    source.onopen = () => { dataset.opens = Number(dataset.opens ?? 0) + 1; };
    source.onerror = () => { dataset.closed = source.readyState === EventSource.CLOSED; };
    source.onmessage = ({ data }) => {
        const event = JSON.parse(data);
        if (event.seq) seqs.push(event.seq);
        if (event.type === 'turn.completed') dataset.answer = event.ext.answer;
    };
}"""


@pytest.fixture
def page(lab, nginx, browser):
    origin = f"127.0.0.1:{lab.port()}"
    node = nginx(
        http=f"""server {{ listen {origin}; {CONSOLE}
            location = / {{ default_type text/html; return 200 '<!doctype html><body>'; }} }}""",
        server=SIGN_ON,
        location=f"{BY_COOKIE} atp_origins http://{origin}; atp_stream_time 300ms;",
    )
    browser.add_cookies([{"name": "user", "value": "dora", "url": node.origin}])
    page = browser.new_page()
    page.goto(f"http://{origin}/")
    return page


def test_a_plain_event_source_resumes_across_stream_time(lab, page, browser):
    (node,) = lab.nodes
    chat = node.api(None, headers={"Cookie": "user=dora"}).chat()
    body = page.locator("body")
    chat.ask("one")

    page.evaluate(LISTEN, f"{node.url}{chat.atp_path}/events")
    expect(body).to_have_attribute("data-answer", "You said: one")
    expect(body).to_have_attribute("data-closed", "false")
    last = chat.ask("two").end.seq
    expect(body).to_have_attribute("data-answer", "You said: two")

    assert page.evaluate("seqs") == list(range(1, last + 1))
    assert int(body.get_attribute("data-opens")) >= 2

    browser.clear_cookies()
    expect(body).to_have_attribute("data-closed", "true")


def test_the_client_sends_and_follows(lab, page):
    answer = page.evaluate(
        """async (url) => {
            const { Client } = await import('/console/atp.js');
            const chat = await new Client({ url }).createChat();
            return (await chat.ask('Hello')).agents[0].text;
        }""",
        lab.nodes[0].url,
    )

    assert answer == "You said: Hello"
