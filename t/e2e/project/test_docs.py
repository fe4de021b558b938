"""The configurations in the documentation load, and its links lead somewhere."""

import collections
import re
from urllib.parse import unquote, urlsplit

import pytest

from harness import ROOT
from harness.issuer import service_account
from harness.mcp import SECRET_FILE
from harness.s3 import KEY_FILE

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = sorted((ROOT / "examples").rglob("*.conf"))

FENCE = re.compile(r"^ *(`{3,}|~{3,})(.*?)\n(.*?)^ *\1$", re.MULTILINE | re.DOTALL)
TOKEN = re.compile(r"""#.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[;{}]|(?:\$\{\w+\}|[^\s;{}])+""")
LOOKS_LIKE_NGINX = re.compile(
    r"^\s*(atp|atp_\w+|load_module|location|http|server|upstream)\s.*[;{}]\s*(#.*)?$", re.MULTILINE
)

MAIN_DIRECTIVES = re.compile(r"(worker_\w+|env)\b")

# What a fragment may take for granted, unless it has its own.
GIVEN = {
    "atp_redis": "server @REDIS@;",
    "atp_model main": "url @MODEL@; model any; price input=1 output=1;",
    "atp_model local": "url @MODEL@; model any; price input=1 output=1;",
    "atp_agent assistant": "model main;",
}

# What is particular to the reader's machine. nginx -t resolves names and opens files.
LOCAL = {
    "redis.internal": "localhost",
    "/var/log/nginx/": "@DIR@/",
    "/etc/nginx/snippets/atp-console.conf": f"{ROOT}/examples/console.conf",
}


def localised(text):
    for theirs, ours in LOCAL.items():
        text = text.replace(theirs, ours)
    return text


def name_of(path):
    return str(path.relative_to(ROOT))


def blocks(page):
    """Returns the place, the language and the text of each fenced block."""
    text = page.read_text()
    return [
        (f"{name_of(page)}:{text.count(chr(10), 0, found.start()) + 1}", found[2], found[3])
        for found in FENCE.finditer(text)
    ]


def statements(text):
    """Splits a configuration into its outermost directives and blocks, without comments."""
    found, words, depth = [], [], 0
    for token in TOKEN.findall(text):
        if not token.startswith("#"):
            words.append(token)
            depth += (token == "{") - (token == "}")
            if depth == 0 and token in (";", "}"):
                found.append(" ".join(words))
                words = []
    assert not words, f"unfinished: {' '.join(words)}"
    return found


def named(name, found):
    return [statement for statement in found if statement.startswith(f"{name} ")]


def inside(block):
    return statements(block[block.index("{") + 1 : -1])


def keywords(text, port):
    """Returns what has the harness load this text. Every server listens on loopback."""
    found = statements(localised(text))
    main = [statement for statement in found if MAIN_DIRECTIVES.match(statement)]
    http = [statement for statement in found if statement not in main]

    if named("http", found):
        # The harness writes these three itself.
        module, events, block = http
        assert module == "load_module modules/ngx_http_atp_module.so ;"
        assert events.startswith("events {")
        http = inside(block)
    else:
        locations = named("location", http)
        http = [statement for statement in http if statement not in locations]
        if locations:
            http.append(f"server {{ {' '.join(locations)} }}")
        whole = " ".join(http + [included(statement) for statement in named("include", http)])
        http += [
            f"{head} {{ {body} }}" for head, body in GIVEN.items() if f"{head} {{" not in whole
        ]

    def on_loopback(server):
        moved, count = re.subn(r"\blisten \S+", f"listen 127.0.0.1:{port()}", server)
        return moved if count else server.replace("{", f"{{ listen 127.0.0.1:{port()};", 1)

    http = [on_loopback(each) if each.startswith("server {") else each for each in http]
    return {"bare": True, "main": "\n".join(main), "http": "\n".join(http)}


def included(statement):
    return " ".join(statements((ROOT / "examples" / statement.split()[1]).read_text()))


def surroundings(text, authority):
    """Returns the files and the environment that the text names."""
    issued = authority.issue()
    contents = {
        r"atp_secret_file|password_file|key_file|client_secret_file": SECRET_FILE["secrets"],
        r"prompt_file|atp_rules|atp_scenario \S+|atp_skill \S+": "Be polite.",
        r"atp_client_tool \S+": '{"name": "locate", "parameters": {"type": "object"}}',
        r"ssl_(?:trusted|client)_certificate": authority.cert.read_text(),
        r"ssl_certificate": issued.cert.read_text(),
        r"ssl_certificate_key": issued.key.read_text(),
    }
    files = {
        name: content
        for directive, content in contents.items()
        for name in re.findall(rf"\b(?:{directive}) (\w\S*)", text)
    }
    files["aws.credentials"] = KEY_FILE
    files["service-account.json"] = service_account("http://127.0.0.1:9000/token")
    for example in EXAMPLES:
        files[str(example.relative_to(ROOT / "examples"))] = localised(example.read_text())
    return {"files": files, "env": dict.fromkeys(re.findall(r"\bkey_env (\w+)", text), "a-key")}


def configurations():
    for example in EXAMPLES:
        yield pytest.param(example.read_text(), id=name_of(example))
    for place, language, text in (block for page in PAGES for block in blocks(page)):
        if language == "nginx":
            yield pytest.param(text, id=place)


def alternatives(text):
    """There is one atp_redis, so a fragment with several shows a choice."""
    found = statements(text)
    choices = named("atp_redis", found)
    rest = [statement for statement in found if statement not in choices]
    return ["\n".join([choice, *rest]) for choice in choices or [""]]


@pytest.mark.parametrize("text", list(configurations()))
def test_a_configuration_passes_nginx_t(lab, text):
    for alternative in alternatives(text):
        config = keywords(alternative, lab.port)
        config |= surroundings(config["http"], lab.authority)
        node = lab.nginx("127.0.0.1:6379", "http://127.0.0.1:9000/v1", start=False, **config)

        status, output = node.test()

        assert status == 0, f"{output}\n{config['http']}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_configuration_is_marked_as_something_else(page):
    for place, language, text in blocks(page):
        assert language, f"{place} names no language"
        assert language == "nginx" or not LOOKS_LIKE_NGINX.search(text), place
    assert not LOOKS_LIKE_NGINX.search(prose(page)) and "```" not in prose(page)


def test_the_smallest_configuration_serves_a_turn(lab, nginx):
    smallest = min((text for _, language, text in blocks(README) if language == "nginx"), key=len)
    smallest, urls = re.subn(r"\burl\s+[^;]+", "url @MODEL@", smallest)
    smallest, stores = re.subn(r"(atp_redis\s*\{\s*server\s+)[^;]+", r"\1@REDIS@", smallest)
    assert (urls, stores) == (1, 1) and named("http", statements(smallest))
    port = lab.port()
    node = nginx(**keywords(smallest, lambda: port))
    node.origin = f"http://127.0.0.1:{port}"

    turn = node.chat().ask("Hello")

    assert (turn.outcome, turn.text) == ("completed", "You said: Hello")


def prose(page):
    return FENCE.sub("", page.read_text())


def links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    forms = r"""\]\(<?([^\s)>]+)|^\[[^\]]+\]:\s+(\S+)|\b(?:href|src|srcset)="([^"]+)"""
    return ["".join(groups) for groups in re.findall(forms, text, re.MULTILINE)]


def anchors(page):
    """As GitHub makes them from the headings."""
    counts = collections.Counter()
    for heading in re.findall(r"^#+ +(.+)$", prose(page), re.MULTILINE):
        words = re.sub(r"\]\([^)]*\)", "", heading).strip().lower()
        slug = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        yield f"{slug}-{counts[slug]}" if counts[slug] else slug
        counts[slug] += 1


def resolves(page, link):
    parts = urlsplit(link)
    target = (page.parent / unquote(parts.path)).resolve() if parts.path else page
    if not (target.is_relative_to(ROOT) and target.exists()):
        return False
    return not parts.fragment or (target.suffix == ".md" and parts.fragment in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_relative_links_resolve(page):
    relative = [link for link in links(page) if not urlsplit(link).scheme]
    broken = [link for link in relative if not resolves(page, link)]

    assert not broken, ", ".join(broken)


def test_a_broken_link_or_configuration_is_noticed(lab):
    page = ROOT / "docs/api.md"
    assert "events.md" in links(page) and resolves(page, "events.md#a-turn")
    assert not resolves(page, "event.md") and not resolves(page, "events.md#a-tern")

    with pytest.raises(AssertionError, match="atp_slot"):
        test_a_configuration_passes_nginx_t(lab, "atp_slot 1;")
