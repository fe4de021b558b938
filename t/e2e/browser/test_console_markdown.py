"""Markdown: that it is harmless, right while it streams, and cheap."""

import pytest
from playwright.sync_api import expect

from harness.browser import expect_turns, say
from harness.mcp import mcp_config
from scripted_model import Call, Think

pytestmark = pytest.mark.browser

HOSTILE = """
<script>window.ran = 1</script>

<img src="@/img" onerror="window.ran = 1"> <svg onload="window.ran = 1"></svg>
<code><img/src="@/raw" onerror="window.ran = 1"></code>

<iframe src="@/frame"></iframe><link rel="stylesheet" href="@/css"><style>* { color: red }</style>

<form action="@/form"><input id="message" autofocus></form>

![a picture](@/picture.png) ![by reference][ref] ![<img src=x>](javascript:window.ran=1)
[one](javascript:window.ran=1) [two](JaVa&#x53;cript&colon;window.ran=1) <javascript:window.ran=1>
[three](data:text/html,x) [four](/api/v1/teams) [fine](https://example.org/ "a\\" onclick=\\"x")

```"><img src="@/language">
code
```

[ref]: @/reference.png
"""

DOCUMENT = """# Title\r\n\r\nSome *text* with `code`,
a [link](https://example.org/) and <T> & more.

1. one

2. two
   - inner

   ```js
   let a;

   let b;
   ```
10. ten

Heading
-------

> quote
lazy
>
> - [x] done

| a | b |
|:-:|--:|
| 1<br>2 | **3** |

    indented

    code

***
The end.
"""


@pytest.fixture
def bench(site, visit):
    """A tab that has the view and the parser at hand."""
    page = visit(site())
    page.evaluate("""async () => {
        Object.assign(window, await import('./app/markdown.js'));
        Object.assign(window, await import('./vendor/marked/index.js'));
    }""")
    return page


@pytest.mark.parametrize("policy", ["with CSP", "without"])
def test_hostile_text_runs_nothing_and_loads_nothing(site, browser, visit, model, mcp, policy):
    """The sanitiser must hold alone, where an operator has left the policy out."""
    mcp.tool("fetch", lambda _: hostile)
    node = site(**mcp_config(mcp.url))
    hostile = HOSTILE.replace("@", f"{node.origin}/leak")
    if policy == "without":
        browser.route(
            "**/console/",
            lambda route: route.fulfill(body=route.fetch().body(), content_type="text/html"),
        )
    model.reply(Think(hostile), *hostile.splitlines(True), Call("fetch", {"q": hostile}))
    model.reply("> " * 20_000 + "deep")
    page = visit(node)
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    say(page, hostile)
    expect_turns(page, 1)
    for summary in page.locator(".turn summary").all():
        summary.click()

    expect(page.locator(".reasoning .markdown")).to_contain_text("<script>")
    expect(page.locator(".tool pre").last).to_contain_text("<script>")
    expect(page.locator(".markdown").last).to_contain_text("deep")
    expect(page.get_by_role("link", name="Image: a picture")).to_have_count(2)
    expect(
        page.locator(".turn :is(script, img, iframe, link, style, form, input, [id])")
    ).to_have_count(0)
    links = page.locator(".turn a[href]").evaluate_all("all => all.map((a) => [a.href, a.rel])")
    assert all(
        href.startswith(("https://example.org/", f"{node.origin}/leak")) for href, _ in links
    )
    assert {rel for _, rel in links} == {"noopener noreferrer"}
    assert page.evaluate("window.ran") is None
    assert not [url for url in requests if "/leak" in url]


def test_every_prefix_streams_to_what_it_is_when_whole(bench):
    different = bench.evaluate(
        """(text) => {
            const streamed = new MarkdownView();
            for (let end = 1; end <= text.length; end++) {
                const whole = new MarkdownView();
                whole.update(text.slice(0, end));
                streamed.update(text.slice(0, end), false);
                if (!streamed.node.isEqualNode(whole.node)) {
                    return [streamed.node.innerHTML, whole.node.innerHTML];
                }
            }
        }""",
        DOCUMENT,
    )

    assert different is None


def test_a_long_answer_is_parsed_a_bounded_number_of_times(bench):
    """Parsing it all at each of its 400 deltas would be 200 times."""
    shapes = {
        "paragraphs": ["", "Some words of a paragraph, with **weight** and a bit more.\n\n"],
        "one paragraph": ["", "words that never reach the end of their paragraph, ever "],
        "one list": ["", "- an item of a list that goes on and on, without a break\n"],
        "one fence": ["```\n", "const line = of(code, that, goes, on, and, on, and, on);\n"],
    }
    for name, shape in shapes.items():
        times, complete = bench.evaluate(
            """([head, piece]) => {
                const { lex } = Lexer.prototype;
                let parsed = 0;
                Lexer.prototype.lex = function (source) {
                    parsed += source.length;
                    return lex.call(this, source);
                };
                const view = new MarkdownView();
                let text = head;
                for (let n = 0; n < 400; n++) view.update((text += piece.repeat(4)), false);
                view.update(`${text}END`, false);
                Lexer.prototype.lex = lex;
                return [parsed / text.length, view.node.textContent.includes('END')];
            }""",
            shape,
        )
        assert complete and 1 <= times < 12, name
