"""What a user may not use is absent from lists and from the model, and refused if named."""

import pytest

from harness import KEYS, wait_until
from harness.mcp import SECRET_FILE, McpServer, mcp_config, use
from harness.process import ROOT
from scripted_model import Call, Silence

ADMIN = "location /admin/ { atp_admin admins; atp_key_file atp.keys; }"
TEXTS = {"all.txt": "Be kind.", "staff.txt": "Staff may ask.", "short.txt": "One line."}


def names(api, path, key="name"):
    return [item[key] for item in api.get(path).json["data"]]


def test_a_team_and_its_model_exist_only_for_their_groups(nginx):
    node = nginx(
        http="atp_model big { url @MODEL@; model big; } atp_agent hr { model big; groups staff; }",
        location="atp hr assistant;",
    )
    alice, bob = node.api("alice"), node.api("bob")
    hr = alice.get("/teams").data[0]

    assert names(alice, "/teams") == names(alice, "/agents") == ["hr", "assistant"]
    assert names(bob, "/teams") == names(bob, "/agents") == ["assistant"]
    assert (names(alice, "/models", "id"), names(bob, "/models", "id")) == (
        ["big", "main"],
        ["main"],
    )
    bob.get(f"/teams/{hr['id']}", status=404)
    for team in ("hr", hr["id"]):
        bob.post("/workspaces/default/chats", {"team_id": team}, status=422)
    bob.chat().post("messages", {"message": "Hi", "model": "big"}, status=422)
    assert alice.chat().ask().one("agent.started").data["name"] == "hr"


def test_a_user_who_leaves_a_group_can_read_its_chats_but_not_send(nginx):
    node = nginx(agent="groups staff;")
    before, after = (
        node.api("backend", headers={"X-ATP-User": "ann", "X-ATP-Groups": groups})
        for groups in ("staff", "alumni")
    )
    chat = before.chat()
    turn = chat.ask()

    chat.via(after).post("messages", {"message": "Hi"}, status=403)

    assert chat.via(after).events() == turn


def test_a_chat_is_served_only_where_its_team_is_offered(nginx):
    node = nginx(
        http="atp_agent other { model main; }",
        server="location /public/api/v1/ { atp other; atp_key_file atp.keys; }",
    )
    chat = node.chat()
    chat.ask()
    public = node.api("alice", prefix="/public/api/v1")
    elsewhere = chat.via(public)

    assert public.get("/workspaces/default/chats").data == []
    public.get(chat.path, status=404)
    for route in ("events", "snapshot"):
        elsewhere.get(route, status=404)
    elsewhere.post("messages", {"message": "Hi"}, status=404)
    elsewhere.post("steer", {"text": "Hi"}, status=404)
    assert elsewhere.post("cancel", {}, status=409).code == "no_turn_in_progress"


def test_a_source_of_another_group_is_neither_offered_nor_called(lab, nginx, model):
    mcp = McpServer(lab)
    node = nginx(**mcp_config(mcp.url, "groups staff;"))

    assert "no tool" in use(node.chat("bob"), model, "echo")[0]
    assert model.requests[0].tools == []
    assert use(node.chat("alice"), model, "echo") == ["{}"]


def test_a_turn_keeps_its_rules_on_a_node_that_would_give_it_others(lab, nginx, model):
    mcp = McpServer(lab)
    config = mcp_config(mcp.url, "groups staff;", "atp_lease_time 1s;")
    config["files"] = config["files"] | TEXTS
    first = nginx(**config, location="atp_rules staff.txt groups=staff;")
    chat = first.chat("alice")
    model.reply(Silence())
    model.reply(Call("echo"))
    turn_id = chat.send()
    model.wait()

    first.kill()
    second = nginx(**config)

    assert chat.via(second).wait(turn_id).one("agent.tool.complete").data["result"] == "{}"
    assert model.requests[-1].system.endswith("Staff may ask.")


def test_rules_join_every_system_prompt_by_level_and_group(nginx, model):
    node = nginx(
        http="atp_rules all.txt; atp_agent scout { model main; }",
        agent="delegate scout;",
        location="atp_rules staff.txt groups=staff;",
        files=TEXTS,
    )
    model.reply(Call("delegate_task", {"agent": "scout", "prompt": "Go"}))

    node.chat("alice").ask()
    node.chat("bob").ask()

    assert [request.system for request in model.requests[1:]] == [
        "Be kind.\n\nStaff may ask.",
        "Be brief.\n\nBe kind.\n\nStaff may ask.",
        "Be brief.\n\nBe kind.",
    ]


def test_scenarios_go_with_the_message_that_picks_them(nginx, model):
    scenarios = "atp_scenario short short.txt; atp_scenario inside staff.txt groups=staff;"
    node = nginx(location=scenarios, files=TEXTS)
    chat = node.chat("alice")

    turn = chat.ask("Why?", scenarios=["inside", "short"])
    chat.ask("And?")

    assert turn.one("turn.started").data["input"] == "Why?"
    assert model.requests[0].prompt == "Why?\n\nStaff may ask.\n\nOne line."
    assert model.requests[1].prompt == "And?"
    for name in ("inside", "nothing"):
        reply = node.chat("bob").post("messages", {"message": "?", "scenarios": [name]}, status=422)
        assert f'"{name}"' in reply.error["message"]


def test_a_back_end_cannot_make_its_user_an_administrator(nginx):
    node = nginx(server=ADMIN)
    chat = node.chat("alice")
    claim = {"X-ATP-User": "ann", "X-ATP-Groups": "admins"}

    node.api("backend", prefix="/admin", headers=claim).delete("/users/alice", status=403)

    chat.api.get(chat.path)


def test_a_suspended_back_end_cannot_act_for_its_users(nginx):
    node = nginx(server=ADMIN)
    chat = node.api("backend", headers={"X-ATP-User": "ann"}).chat()

    node.api("carol", prefix="/admin").put("/users/backend", {"suspended": True})

    chat.post("messages", {"message": "Hi"}, status=403)
    node.api("carol", prefix="/admin").put("/users/backend", {"suspended": False})
    assert chat.ask().outcome == "completed"


def test_a_package_pool_of_another_group_is_neither_offered_nor_called(lab, nginx, model):
    pool = McpServer(lab)
    node = nginx(**mcp_config(pool.url, "groups staff;", block="package_pool"))

    assert "no tool" in use(node.chat("bob"), model, "echo")[0]
    assert model.requests[0].tools == [] and pool.calls == []
    assert use(node.chat("alice"), model, "echo") == ["{}"]


def test_only_those_who_may_send_start_or_feed_a_turn(nginx, model):
    node = nginx(location="atp_allow send staff;")
    chat = node.chat("bob")

    for route in ("messages", "retry", "steer", "fork", "restore"):
        chat.post(route, {"message": "Hi"}, status=403)
    chat.api.post("/workspaces/default/crons", {}, status=403)
    chat.api.post(f"{chat.path}/attachments", files={"file": ("a.txt", b"a")}, status=403)

    assert model.requests == [] and chat.events() == []


class TestSignOnExample:
    SERVICE = """
        map $cookie_session $groups { ann staff,finance; ben staff; eve guests; root admins; }
        server {
            listen 127.0.0.1:%d;
            if ($groups = "") { return 401; }
            add_header X-Auth-Request-User $cookie_session;
            add_header X-Auth-Request-Groups $groups;
            return 204;
        }"""

    @pytest.fixture
    def sign_in(self, lab, nginx):
        port, service = lab.port(), lab.port()
        example = (ROOT / "examples/sso.conf").read_text()
        for old, new in {
            "127.0.0.1:6379": "@REDIS@",
            "http://127.0.0.1:11434/v1": "@MODEL@",
            "127.0.0.1:8080": f"127.0.0.1:{port}",
            "127.0.0.1:4180": f"127.0.0.1:{service}",
        }.items():
            example = example.replace(old, new)
        files = {"atp.secret": SECRET_FILE["secrets"]}
        node = nginx(bare=True, http=example + self.SERVICE % service, files=files)
        node.origin = f"http://127.0.0.1:{port}"

        def sign_in(session=None, prefix="/api/v1", **headers):
            cookie = {"Cookie": f"session={session}"} if session else {}
            return node.api(None, prefix=prefix, headers=cookie | headers)

        return sign_in

    def test_a_session_decides_teams_and_budgets(self, sign_in):
        ann, ben = sign_in("ann"), sign_in("ben")

        assert (names(ann, "/teams"), names(ben, "/teams")) == (
            ["assistant", "analyst"],
            ["assistant"],
        )
        assert ann.chat(team_id="analyst").ask().outcome == "completed"

        wait_until(lambda: names(ann, "/budgets", "tokens") == [15, 15])
        assert names(ben, "/budgets", "tokens") == [0, 15]
        limits = [names(api, "/budgets", "tokens_limit")[0] for api in (ann, ben)]
        assert limits == [5_000_000, 1_000_000]

    def test_strangers_guests_and_foreign_pages_are_refused(self, sign_in):
        sign_in().get("/workspaces", status=401)
        sign_in("mallory").get("/workspaces", status=401)
        sign_in("eve").chat().post("messages", {"message": "Hi"}, status=403)
        sign_in("ann", Origin="https://evil.example").post("/workspaces", {"name": "x"}, status=403)
        sign_in("ann", "/admin").get("/budgets", status=403)

    def test_the_public_keys_need_no_session(self, sign_in):
        assert len(sign_in().node.get("/.well-known/jwks.json").json()["keys"]) == 1

    def test_an_administrator_spends_one_users_budget(self, sign_in):
        admin = sign_in("root", "/admin")
        ben = admin.get("/users/ben").data["project_id"]

        admin.put("/budgets", {"name": "person", "key": ben, "tokens": 1_000_000})

        sign_in("ben").chat().post("messages", {"message": "Hi"}, status=402)
        assert sign_in("ann").chat().ask().outcome == "completed"

    def test_a_back_end_acts_for_users_of_its_own(self, sign_in):
        headers = {"Authorization": f"Bearer {KEYS['backend']}", "X-ATP-Groups": "staff"}
        acting = sign_in(**headers, **{"X-ATP-User": "ann"})
        chat = acting.chat()

        assert chat.ask().outcome == "completed"
        user = sign_in("root", "/admin").get("/users/ann?backend=backend").data
        assert names(acting, "/budgets", "key") == [user["project_id"], "all"]
        chat.via(sign_in("ann")).get("snapshot", status=404)
