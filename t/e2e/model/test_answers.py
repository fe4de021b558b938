"""What models and providers really send, and refuse, through a whole turn."""

import base64
import json
import re

import pytest

from harness import PROTOCOLS
from harness.files import PDF, ask_with, attach
from harness.mcp import mcp_config, results
from harness.teams import lead, member, task, team_config
from scripted_model import Call, Eof, Raw, Silence, Status

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 2000


def chunk(delta, reason=None):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}


def drawing(image):
    item = {"type": "image_generation_call", "result": base64.b64encode(image).decode()}
    return Raw.events(
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {}},
    )


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_leading_think_block_is_reasoning_and_no_part_of_the_history(nginx, model, protocol):
    model.reply("<thi", "nk>A greeting.</th", "ink>\n\nHello")
    chat = nginx(model=f"protocol {protocol};").chat()

    turn = chat.ask()
    chat.ask()

    assert (turn.text, turn.one("agent.reasoning.done").data["text"]) == ("Hello", "A greeting.")
    assert b"greeting" not in model.requests[-1].raw


def test_a_title_has_no_think_block(nginx, model):
    model.reply("<think>Six words.</think>Small talk", when="You write titles")
    model.reply(Silence(), when="Be brief")  # the end of the turn would end the title's request
    chat = nginx(agent="title_model main;").chat()
    stream = chat.stream()

    chat.send("Hello")

    stream.wait("chat.title.updated", title="Small talk")


def test_a_structured_result_has_neither_a_think_block_nor_sources(nginx, model):
    cited = {"annotations": [{"url_citation": {"url": "https://a.test/"}}]}
    lead(model, task("scout"))
    model.reply(
        Raw.events(chunk({"content": '<think>Two.</think>{"score": 2}', **cited}, "stop")),
        Eof(),
        when="You are scout",
    )
    scout = member("scout", "result_schema_file schema.json;")

    nginx(**team_config(scout, delegate="scout")).chat().ask()

    assert len(model.requests) == 3 and re.search(r'"score": ?2', results(model)[0])


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_tool_with_names_that_anthropic_refuses_is_called_by_its_own(nginx, model, mcp, protocol):
    pair = {"type": "array", "items": [{}, {}]}
    properties = {"filter[name]": {"type": "string"}, "$top": {}, "città": pair}
    mcp.tool("find", lambda request: "Found", properties=properties, required=["$top"])

    @model.respond
    def _(request):
        tool = request.body["tools"][-1]
        schema = tool.get("input_schema") or tool.get("function", tool)["parameters"]
        names = list(schema["properties"])
        if not all(re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII) for name in names):
            return [Status(400, {})]
        if '"items": [' in json.dumps(schema) or schema["required"] != names[1:2]:
            return [Status(400, {})]
        args = dict(zip(names, ["Ann", 2, [1, 2]], strict=True))
        return ["Done."] if request.results else [Call("find", args)]

    turn = nginx(**mcp_config(mcp.url), model=f"protocol {protocol};").chat().ask()

    expected = {"filter[name]": "Ann", "$top": 2, "città": [1, 2]}
    assert turn.text == "Done."
    assert mcp.wait().args == turn.one("agent.tool.start").data["args"] == expected


def test_kimi_sees_its_own_call_ids_in_later_turns(nginx, model):
    chat = nginx(agent="tools plan;").chat()
    for number in (0, 1, 1):
        model.reply(Call("plan", {"plan": f"Step {number}"}, f"functions.plan:{number}"))
        model.reply("Done.")
        chat.ask()

    ids = [call.id for message in model.requests[-1].messages for call in message.calls]

    assert ids[:2] == ["functions.plan:0", "functions.plan:1"] and ids[2].isalnum()


def test_the_pages_that_a_search_cites_are_shown(chat, model):
    page = {"type": "url_citation", "url_citation": {"url": "https://a.test/", "title": "A"}}
    model.reply(
        Raw.events(chunk({"content": "Fact"}), chunk({"annotations": [page]}, "stop")), Eof()
    )

    assert chat.ask().text == "Fact\n\nSources:\n\n1. [A](https://a.test/)"


@pytest.mark.parametrize("end", [Eof(), Silence()], ids=["closed", "left open"])
def test_an_answer_that_is_only_an_image_is_an_artifact(nginx, model, end):
    model.reply(drawing(PNG), end)
    chat = nginx(model="protocol openai_responses;").chat()

    turn = chat.ask("Draw a cat")
    artifact = turn.one("agent.artifact").data

    assert (turn.outcome, turn.text, len(model.requests)) == ("completed", "[Image]", 1)
    assert (artifact["name"], artifact["media_type"]) == ("image-1.png", "image/png")
    assert chat.get(f"artifacts/{artifact['artifact_id']}").content == PNG
    assert chat.ask("Thanks").outcome == "completed" and len(model.requests[-1].raw) < 2000


def test_an_image_that_cannot_be_saved_is_said_to_be_lost(nginx, model):
    model.reply(drawing(PNG), Eof())
    node = nginx(model="protocol openai_responses;", location="atp_user_storage 256k;")

    turn = node.chat().ask("Draw a cat")

    assert "could not be saved" in turn.text and not turn.of("agent.artifact")


def test_a_root_reference_keeps_what_its_target_requires(nginx, model, mcp):
    query = {"properties": {"text": {"type": "string"}, "page": {}}, "required": ["text"]}
    mcp.tool("find", str, **{"$ref": "#/$defs/Query", "$defs": {"Query": query}})

    nginx(**mcp_config(mcp.url)).chat().ask()

    schema = model.wait().body["tools"][-1]["function"]["parameters"]
    assert (list(schema["properties"]), schema["required"]) == (["text", "page"], ["text"])


@pytest.mark.parametrize(
    ("name", "part"),
    [("gemini-3-flash-preview", "image_url"), ("mistral-large-latest", "document_url")],
)
def test_a_pdf_reaches_gemini_and_mistral_in_their_own_part(nginx, model, name, part):
    chat = nginx(model=f"model {name};").chat()

    ask_with(chat, attach(chat, PDF, "a.pdf", "application/pdf"))

    sent = model.wait().body["messages"][-1]["content"][-1]
    assert sent["type"] == part
    assert f"data:application/pdf;base64,{base64.b64encode(PDF).decode()}" in str(sent[part])


def test_files_from_windows_are_read_by_the_labels_that_it_gives_them(chat, model):
    files = [
        ("~5 ①髙", "cp932", "shift_jis"),
        ("똠방", "cp949", "euc-kr"),
        ("똠", "cp949", "ks_c_5601-1987"),
        ("张玥", "gbk", "gb2312"),
        ("“İyi” €", "cp1254", "iso-8859-9"),
    ]

    for text, encoding, label in files:
        ask_with(chat, attach(chat, text.encode(encoding), type=f"text/plain; charset={label}"))
        assert text in model.requests[-1].prompt


def test_anthropics_compaction_is_charged_but_is_no_part_of_the_context(nginx, model):
    summary = {"type": "compaction", "content": "So far"}
    parts = [{"type": "compaction", "input_tokens": 99_000, "output_tokens": 195}]
    usage = {"input_tokens": 150, "output_tokens": 12, "iterations": parts}
    model.reply(
        Raw.events(
            {
                "type": "content_block_start",
                "index": 0,
                "content_block": summary | {"content": None},
            },
            {
                "type": "content_block_delta",
                "index": 0,
                "delta": summary | {"type": "compaction_delta"},
            },
            {
                "type": "content_block_start",
                "index": 1,
                "content_block": {"type": "text", "text": "Hi"},
            },
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ),
        Eof(),
    )
    chat = nginx(model="protocol anthropic; context_window 50000;").chat()

    counted = chat.ask().one("agent.usage").data
    chat.ask("More")

    assert (counted["input_tokens"], counted["output_tokens"]) == (99_150, 207)
    assert len(model.requests) == 2
    assert model.requests[1].body["messages"][1]["content"][0] == summary
