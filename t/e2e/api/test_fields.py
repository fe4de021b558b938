"""A field of a body is honoured or refused, and never dropped."""

import json
import re
from importlib.resources import files

import pytest

from harness.contract import OPENAPI
from harness.mcp import McpServer, mcp_config
from harness.oauth import CALLBACK_LOCATION
from harness.routes import served_routes

SDK = json.loads((files("envai") / "_contracts/openapi.json").read_text())
ADMIN = "location /admin/ { atp_admin admins; atp_key_file atp.keys; }"
CRON = {"prompt": "Hi", "interval_minutes": 600, "repeat_count": 1}

# An upload is no JSON, and the other two refuse every request.
NO_JSON = re.compile(r"/attachments|/convert-to-pdf$")


def shape(method, path):
    return method.upper(), re.sub(r"\{\w+\}", "{}", path.removeprefix("/admin"))


def declared_fields(contract):
    """The fields of each operation's JSON body."""

    def resolved(schema):
        while "$ref" in schema:
            keys, schema = schema["$ref"].split("/")[1:], contract
            for key in keys:
                schema = schema[key]
        return schema

    def names(schema):
        schema = resolved(schema)
        parts = [part for key in ("allOf", "oneOf", "anyOf") for part in schema.get(key, [])]
        return set(schema.get("properties", {})).union(*map(names, parts))

    return {
        shape(method, path): names(body["schema"])
        for path, item in contract["paths"].items()
        for method in ("post", "put", "patch")
        if "requestBody" in item.get(method, {})
        if (body := resolved(item[method]["requestBody"])["content"].get("application/json"))
    }


@pytest.fixture
def node(lab, nginx):
    source = mcp_config(McpServer(lab).url, "user_setting token header=X-Token; oauth;")
    return nginx(**source, server=ADMIN + CALLBACK_LOCATION)


def test_every_route_refuses_an_unknown_field_and_takes_all_those_of_the_contracts(node):
    chat = node.chat()
    cron = chat.api.post("/workspaces/default/crons", CRON | {"origin_chat_id": chat.id}).data
    unknown = "0" * 26
    ids = {
        "workspaces": chat.workspace,
        "chats": chat.id,
        "projects": chat.data["project_id"],
        "crons": cron["id"],
        "agents": "agt_" + unknown,
        "teams": "team_" + unknown,
        "skills": "psk_" + unknown,
        "tools": "locate",
        "settings": "crm",
        "connections": "crm",
        "users": "alice",
    }
    ours, sdks = declared_fields(OPENAPI), declared_fields(SDK)
    routes = [
        route
        for route in served_routes()
        if route.method in ("POST", "PUT", "PATCH")
        and not NO_JSON.search(route.pattern)
        and "{action}" not in route.pattern
        and route.table not in ("ag_ui", "ai_sdk")  # Theirs are 400s: see thread/.
        and "openai" not in route.table  # Its refusals are OpenAI's: see openai/.
    ]
    assert len({shape(route.method, route.pattern) for route in routes} & set(sdks)) >= 17

    for route in routes:
        api = node.api("carol", prefix="/admin") if "admin" in route.table else chat.api
        path = re.sub(r"([\w-]+)/\{\w+\}", lambda m: f"{m[1]}/{ids[m[1]]}", route.pattern)

        error = api.request(route.method, path, {"modle": "big"}, status=422).error

        assert list(error["details"]) == ["modle"], route
        listed = re.fullmatch(r'"modle" cannot be set. This request takes (.*)\.', error["message"])
        taken = set(listed[1].split(", ")) - {"no fields"}
        key = shape(route.method, route.pattern)
        assert taken >= sdks.get(key, set()) | ours.get(key, set()), route


def test_a_refused_field_has_no_effect(chat, model):
    turn = chat.ask()
    copy = chat.api.chat()

    chat.post("messages", {"message": "Hi", "modle": "big"}, status=422)
    chat.post("fork", {"destination_chat_id": copy.id, "up_to": turn[0].turn_id}, status=422)

    assert len(model.requests) == 1
    chat.post("fork", {"destination_chat_id": copy.id})


def test_items_take_no_unknown_fields_either(api, chat):
    agents = [
        api.post("/agents", {"name": mode, "mode": mode, "system_prompt": "Help."}).data["id"]
        for mode in ("primary", "subagent")
    ]
    team, member = {"name": "t", "orchestrator_id": agents[0]}, {"agent_definition_id": agents[1]}
    summary = {"kind": "compacted", "content": "So far.", "turn_id": None}

    api.post("/teams", team | {"members": [member | {"rol": "Critic"}]}, status=422)
    api.post("/teams", team | {"members": [member | {"role": "Critic"}]})
    chat.post("restore", {"orchestrator_context": [summary | {"role": "user"}]}, status=422)
    chat.post("restore", {"orchestrator_context": [summary]})


@pytest.mark.parametrize("name", ["", '"%s\\', "é" * 100_000, "message\0"], ids=range(4))
def test_any_name_is_refused_in_a_short_reply(chat, name):
    assert len(chat.post("messages", {"message": "Hi", name: 1}, status=422).content) < 1000


def test_a_new_chat_keeps_the_title_that_it_is_given(nginx, model):
    chat = nginx(agent="title_model main;").chat(title="Plans")

    chat.ask()

    assert chat.data["title"] == chat.api.get(chat.path).data["title"] == "Plans"
    assert len(model.requests) == 1
