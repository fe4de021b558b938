"""The `auth/` client scenarios of MCP's conformance suite, through nginx."""

import json
import re

import pytest

from harness.conformance import Scenario
from harness.mcp import SECRET_FILE, answer
from harness.oauth import Browser, code_on, oauth_config
from scripted_model import Call

CLIENT_DOCUMENT = "https://conformance-test.local/client-metadata.json"

CONNECTING = """metadata-default metadata-var1 metadata-var2 metadata-var3 basic-cimd
    pre-registration scope-from-www-authenticate scope-from-scopes-supported
    scope-omitted-when-undefined scope-step-up token-endpoint-auth-basic token-endpoint-auth-post
    token-endpoint-auth-none offline-access-scope offline-access-not-supported
    authorization-server-migration iss-supported iss-not-advertised"""

REFUSING = """scope-retry-limit resource-mismatch metadata-issuer-mismatch iss-supported-missing
    iss-wrong-issuer iss-unexpected iss-normalized"""


@pytest.mark.parametrize(
    ("name", "version"),
    [(name, "2026-07-28") for name in (CONNECTING + " " + REFUSING).split()]
    + [("metadata-default", "2025-11-25"), ("scope-step-up", "2025-11-25")],
)
def test_conformance(lab, nginx, model, name, version):
    scenario = Scenario(lab, f"auth/{name}", version)
    client = f"client_id={CLIENT_DOCUMENT}" if name == "basic-cimd" else ""
    files = SECRET_FILE
    if "client_id" in scenario.context:
        client = f"client_id={scenario.context['client_id']} client_secret_file=client"
        files = files | {"client": scenario.context["client_secret"]}

    @model.respond
    def connect_and_call(request):
        called = json.dumps(request.body["messages"])
        return [Call(tool, {}) for tool in request.tools if tool not in called] or ["Done."]

    node = nginx(**oauth_config(scenario.url, client, files=files))
    named = set()

    def follow(url):
        """The scenario's issuers have ports of their own, which the operator reads in the log."""
        page = Browser(node).open(url)
        if wanted := set(re.findall(r'wants the issuer "(.+?)"', node.log)) - named:
            named.update(wanted)
            issuer = f"issuer={wanted.pop()}"
            node.reload(**oauth_config(scenario.url, f"{issuer} {client}", files=files))
            return follow(url)
        return page

    chat = node.chat()
    stream = chat.stream()
    chat.send()
    count = 1
    while (event := stream.wait("input.request", "turn.completed", count=count)).agent:
        page = follow(event.data["url"])
        if page.is_success:
            chat.api.put("/connections/crm", {"code": code_on(page)})
        else:
            answer(chat, event, action="decline")
        count += 1
    node.stop()

    results = [result.text for result in model.requests[-1].results]
    assert (results[-1] == "test") == (name in CONNECTING.split()), results
    scenario.finish()
