"""Markdown: that it is harmless, right while it streams, and cheap."""

import pytest
from playwright.sync_api import expect

from harness.browser import PHONE, button, check_accessibility, expect_turns, say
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

$\\href{javascript:window.ran=1}{x}$ $\\includegraphics{@/tex.png}$ $\\id{message}{x}$
$$x \\label{message} \\ref{message} \\text{<img src=@/tex>}$$ \\(\\def\\a{\\a\\a}\\a\\)

```html
</code></pre><img src="@/highlighted">
```

[^<img>]: <img src="@/footnote">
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
So $a_1$ is[^1]
$$
b
$$

[^1]: A note.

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
    expect(page.locator(".turn math").first).to_be_visible()
    expect(page.locator(".turn .hljs-tag").first).to_be_visible()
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


def drawn(bench, texts):
    """Each text's HTML, before any library has loaded."""
    return bench.evaluate(
        """(texts) => texts.map((text) => {
            const view = new MarkdownView();
            view.update(text);
            return view.node.innerHTML;
        })""",
        texts,
    )


def test_ranges_products_and_prices_stay_as_they_were_written(bench):
    texts = [
        "10~20 or 30~40",
        "~5 minutes (~300 s)",
        "2*3*4",
        "a*b + c*d, (a+b)*(c+d)*2",
        "x**2 + y**2 and 2**3**4",
        "Edit __init__.py",
        "$5 and $10",
        "From $5-$10, or $5/$6, or US$5 to CA$7",
        "$5 a month or 50$ a year",
        "5$ or 10$",
        "Set $HOME/$USER and ${A}${B}",
        "Cheap ($) or dear ($$), even ($$)",
        "It matches /[^abc]/ and [^0-9]+",
    ]

    assert drawn(bench, texts) == [f"<p>{text}</p>" for text in texts]


def test_what_is_meant_as_markup_is_markup(bench):
    def formula(tex):
        return f'<span class="formula">{tex}</span>'

    def display(tex):
        return f'<p><span class="formula display" tabindex="0">{tex}</span></p>'

    cases = {
        "One\ntwo": "<p>One<br>two</p>",
        "~~No~~ *a* **2*3*4**": "<p><del>No</del> <em>a</em> <strong>2*3*4</strong></p>",
        "这是**重点**内容": "<p>这是<strong>重点</strong>内容</p>",
        "**$5** or `$x$`": "<p><strong>$5</strong> or <code>$x$</code></p>",
        r"\[1\] and \$x\$": "<p>[1] and $x$</p>",
        r"$5 buys $a_1 * b_1$": f"<p>$5 buys {formula('a_1 * b_1')}</p>",
        r"\(\{x\}\), $2x$, $z^*$": "<p>{}, {}, {}</p>".format(
            *map(formula, [r"\{x\}", "2x", "z^*"])
        ),
        "So:\n$$\na\n=\nb\n- c\n$$\nDone": "<p>So:</p>" + display("a\n=\nb\n- c") + "<p>Done</p>",
        "\\[\na \\\\[2pt] b\n\\]": display(r"a \\[2pt] b"),
        r"\begin{align}a\end{align}": display(r"\begin{align}a\end{align}"),
        "So.[^1]\n[^1]: Smith\n[^b]: *Jones*": "<p>So.<sup>[1]</sup></p>"
        '<p class="footnote"><sup>[1]</sup> Smith</p>'
        '<p class="footnote"><sup>[b]</sup> <em>Jones</em></p>',
        "[1]: Smith": '<p class="footnote">[1]: <a target="_blank" rel="noopener noreferrer"'
        ' title="">Smith</a> </p>',
    }

    assert dict(zip(cases, drawn(bench, list(cases)), strict=True)) == cases


def test_arabic_runs_from_the_right_and_its_code_from_the_left(site, visit, model):
    model.reply("Python هي لغة برمجة سهلة.\n\n- أولا `f(x)`\n\nIn English, سلام is peace.")
    page = visit(site())

    say(page, "ما هذا؟")
    expect_turns(page, 1)

    directions = page.locator(".markdown :is(p, li, code)").evaluate_all(
        "all => all.map((node) => getComputedStyle(node).direction)"
    )
    assert directions == ["rtl", "rtl", "ltr", "ltr"]
    expect(page.locator(".bubble .verbatim")).to_have_css("unicode-bidi", "plaintext")


def test_code_and_formulas_load_their_libraries_when_needed_and_fit_a_phone(site, visit, model):
    code = 'def area(r):  # of a circle\n    return 3.14 * r**2 or "a line too long for a phone"\n'
    model.reply("$5 and $10\n\n```\nplain\n```")
    model.reply(f"```python\n{code}```")
    model.reply(
        r"So $f'(x) \in \mathscr{L}$, not $\nonsense{x}$:", "\n$$", r"\frac{a}{b}+" * 30, "1$$"
    )
    page = visit(site())
    page.set_viewport_size(PHONE)
    types = {}
    page.on("response", lambda reply: types.update({reply.url: reply.headers.get("content-type")}))

    def loaded(library):
        return sorted(kind for url, kind in types.items() if f"/vendor/{library}/" in url)

    say(page, "Prices")
    expect_turns(page, 1)
    assert loaded("highlight") == loaded("temml") == loaded("stix") == []

    say(page, "Code")
    expect_turns(page, 2)
    expect(page.locator(".hljs-keyword")).to_have_text(["def", "return", "or"])
    assert (loaded("highlight"), loaded("temml")) == (["text/javascript"], [])
    copy, block = button(page, "Copy code").last, page.locator(".markdown pre").last
    assert block.text_content() == code
    assert copy.bounding_box()["y"] + copy.bounding_box()["height"] <= block.bounding_box()["y"]

    say(page, "Mathematics")
    expect_turns(page, 3)
    expect(page.locator(".formula.display mfrac")).to_have_count(30)
    expect(page.locator(".formula:not(:has(math))")).to_have_text(r"\nonsense{x}")
    assert loaded("temml") == ["font/woff2", "text/css", "text/javascript"]
    assert loaded("stix") == ["font/woff2"]
    assert page.locator("#scroller").evaluate("node => node.scrollWidth === node.clientWidth")
    for scheme in "light", "dark":
        page.emulate_media(color_scheme=scheme)
        check_accessibility(page)
