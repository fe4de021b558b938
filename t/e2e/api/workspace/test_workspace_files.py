"""A workspace's files, over the API and through the built-in tools."""

import envai
import pytest

from harness import KEYS
from harness.files import LARGE_BODIES, MIB, save
from harness.mcp import use
from scripted_model import Call

FILES = "/workspaces/default/files"
TOOLS = "tools list read search write;"
OUTSIDE = ["/../x", "/a/../../x", "/a/./b", "/a//b", "/a\\b", "/a\nb", "/a\0b", "/" + "x" * 1024]


def look(api, path, **options):
    return api.get(FILES, params={"path": path}, **options)


def test_the_sdk_works_with_files(node):
    with envai.EnvaiClient(KEYS["alice"], base_url=node.origin) as sdk:
        files, workspace = sdk.files, sdk.workspaces.create(body={"name": "Docs"}).id
        path = '/Café/"my" plan+1.md'

        made = files.create(workspace, body={"path": path, "content": "one"})
        files.update(workspace, body={"path": path, "content": "twö"})

        assert (made.path, made.name, made.mime_type) == (path[1:], path[6:], "text/markdown")
        assert files.get(workspace, path=path).content == "twö"
        assert files.download(workspace, path=path) == "twö".encode()

        files.delete(workspace, path="/Café", recursive=True)
        assert files.get(workspace, path="/").entries == []


def test_directories_exist_while_they_have_files(api):
    for path in ("/b/c/d.txt", "/b/a.csv", "/b.txt", "/b/c/e.txt", "/b0", "/x"):
        save(api, path)

    def entries(path):
        return [(entry["path"], entry["type"]) for entry in look(api, path).data["entries"]]

    assert entries("/b") == [("b/a.csv", "file"), ("b/c", "directory")]
    assert [path for path, _ in entries("/")] == ["b.txt", "b", "b0", "x"]

    for reply in [
        save(api, "/x", status=409),
        save(api, "/x/y", status=409),
        save(api, "/b/c", status=409),
        save(api, "/b", method="PUT", status=409),
        api.get(f"{FILES}/download", params={"path": "/b"}, status=409),
        api.delete(FILES, params={"path": "/b"}, status=409),
        api.delete(FILES, params={"path": "/", "recursive": "true"}, status=409),
    ]:
        assert reply.error["type"] == "file_conflict"

    api.delete(FILES, params={"path": "/b", "recursive": "true"})
    api.delete(FILES, params={"path": "/x"})

    assert [path for path, _ in entries("/")] == ["b.txt", "b0"]
    assert look(api, "/b", status=404).error["type"] == "file_not_found"
    assert save(api, "/x", method="PUT", status=404).error["type"] == "file_not_found"


def test_a_path_that_is_returned_is_accepted_back(api):
    path = save(api, "/notes/plan.md").data["path"]
    root = look(api, "/").data
    (directory,) = look(api, root["path"]).data["entries"]

    assert (root["path"], directory["path"], path) == ("", "notes", "notes/plan.md")
    assert [entry["path"] for entry in look(api, directory["path"]).data["entries"]] == [path]

    save(api, path, "Changed", method="PUT")
    assert api.get(f"{FILES}/download", params={"path": path}).text == "Changed"

    assert save(api, root["path"], status=422).error["type"] == "invalid_path"
    api.delete(FILES, params={"path": root["path"], "recursive": "true"}, status=409)
    api.delete(FILES, params={"path": path})
    look(api, "/" + path, status=404)


def test_a_path_that_leaves_the_workspace_is_refused(nginx, model):
    chat = nginx(agent=TOOLS).chat()

    for path in [*OUTSIDE, "../x", "//x", "x/", "/x/"]:
        assert save(chat.api, path, status=422).error["type"] == "invalid_path"
        assert look(chat.api, path, status=422).error["type"] == "invalid_path"

    calls = [Call("write", {"path": path, "content": "x"}) for path in [*OUTSIDE, "../x"]]

    assert all("A path" in result for result in use(chat, model, *calls))
    assert look(chat.api, "/").data["entries"] == []


def test_limits_and_downloads(nginx):
    node = nginx(http=LARGE_BODIES)
    api = node.api()
    workspace = api.get("/workspaces/default").data["id"]

    save(api, "/page.html", "x" * MIB)
    reply = api.get(f"{FILES}/download", params={"path": "/page.html"})

    assert reply.content == b"x" * MIB and reply.headers["Content-Length"] == str(MIB)
    assert reply.headers["Content-Disposition"].startswith('attachment; filename="page.html"')
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert save(api, "/more", "x" * (MIB + 1), status=422).error["type"] == "file_too_large"
    assert api.post(f"{FILES}/convert-to-pdf", {"path": "/a"}, status=422).code == "not_supported"
    assert save(node.api("bob"), "/a", workspace=workspace, status=404).error["type"] == "not_found"


@pytest.fixture
def chat(nginx):
    return nginx(agent=TOOLS).chat()


def test_an_agent_lists_reads_and_searches(chat, model):
    save(chat.api, "/notes/a.md", "One\nThe Budget is 5 €\nThree")
    save(chat.api, "/b.txt", "no budget")
    save(chat.api, "/other.md", "budget", chat.api.post("/workspaces", {"name": "B"}).data["id"])

    assert use(
        chat,
        model,
        Call("list", {}),
        Call("list", {"path": "./notes/"}),
        Call("read", {"path": "notes/a.md", "offset": 4}),
        Call("search", {"query": "BUDGET"}),
        Call("search", {"query": "budget", "path": "/b.txt"}),
        Call("search", {"query": "zebra", "path": "/notes"}),
    ) == [
        "/b.txt (9 bytes)\n/notes/a.md (29 bytes)\n",
        "/notes/a.md (29 bytes)\n",
        "The Budget is 5 €\nThree",
        "/b.txt, offset 0: no budget\n/notes/a.md, offset 4: The Budget is 5 €\n",
        "/b.txt, offset 0: no budget\n",
        "Nothing matches.",
    ]
    assert {event.data["kind"] for event in chat.events().of("agent.tool.start")} == {"knowledge"}
    assert "no such file" in use(chat, model, Call("read", {"path": "/other.md"}))[0]


def test_reading_and_searching_are_bounded(chat, model):
    text = "€" * 12_000 + " needle\n" + "hay\n" * 500
    save(chat.api, "/long.txt", text)

    (first,) = use(chat, model, Call("read", {"path": "/long.txt"}))
    start, _, hint = first.rpartition("\n")
    offset = int(hint.split()[-1].rstrip(".]"))
    (rest,) = use(chat, model, Call("read", {"path": "/long.txt", "offset": offset}))
    hay, needle = use(chat, model, *(Call("search", {"query": q}) for q in ("hay", "needle")))

    assert start + rest == text
    assert hay.count("hay") == 100 and "stops here" in hay
    assert needle.endswith("€ needle\n") and len(needle) < 200


def test_a_full_directory_is_listed_in_a_form_that_the_sdk_takes(api):
    for number in range(501):
        save(api, f"/{number}.md")

    assert len(api.get("/workspaces/default/files?path=/").data["entries"]) >= 500
