"""console/atp.js under Node.js, against the module."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import KEYS, PEERS, TIMEOUT, wait_until
from harness.files import attachments, encoded
from harness.mcp import SECRET_FILE, answer, text
from harness.pool import Packages, document, pool_config, vast_workbook
from harness.relay import Relay
from scripted_model import Call, Gate, Reset, Silence, Status, Think, Usage


def run(case, url, chat, client=None, **given):
    given |= {"client": {"url": url, "key": KEYS["alice"], **(client or {})}, "chat": chat.id}
    done = subprocess.run(
        ["node", PEERS / "client_cases.mjs", case],
        input=json.dumps(given),
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def background():
    with ThreadPoolExecutor(1) as executor:
        yield executor.submit


def snapshots_at_every_seq(redis, chat, last):
    """Readers stop at "held", the last event that the replicas have confirmed."""
    (key,) = redis.keys(f"*{chat.id.removeprefix('cht_')}")
    for seq in range(last + 1):
        redis.call("HSET", key, "held", seq)
        yield chat.snapshot()
    redis.call("HDEL", key, "held")


def test_a_snapshot_and_the_later_events_equal_a_replay_at_every_seq(nginx, redis, model, mcp):
    def lookup(request):
        request.progress("half way")
        picture = {"type": "image", "mimeType": "image/png", "data": "aGk="}
        return {"content": [*text("found")["content"], picture]}

    def delegate(agent, **more):
        return Call("delegate_task", {"agent": agent, "prompt": f"Work, {agent}", **more})

    mcp.tool("lookup", lookup)
    mcp.tool("broken", lambda _: {**text("no"), "isError": True})
    node = nginx(
        http=f"""atp_secret_file secrets; atp_flush_interval 1ms;
            atp_client_tool locate locate.json;
            atp_mcp crm {{ url {mcp.url}; approve lookup; }}
            atp_mcp vault {{ url {mcp.url}; tools echo; user_setting token header=X-Token; }}
            atp_model free {{ url @MODEL@; model scripted; }}
            atp_agent scout {{ model main; prompt "You scout."; mcp crm; delegate clerk; }}
            atp_agent clerk {{ model main; prompt "You file."; }}
            atp_agent guest {{ model free; prompt "You visit."; }}""",
        model="price input=0.37 output=1.13; context_window 100000;",
        agent='prompt "You lead."; tools plan locate; mcp vault; delegate scout guest;',
        files={**SECRET_FILE, "locate.json": '{"parameters": {"type": "object"}}'},
    )
    chat = node.chat()
    stream = chat.stream()
    lead, scout, gate = {"when": "You lead."}, {"when": "You scout."}, Gate()
    odd = 'Ünï 😀 "quoted" \\u0041\n\x01\u2028'

    model.reply(Think("Hm"), Think("m."), odd, Call("plan", {"plan": "1. Go"}), **lead)
    model.reply("Lost", Think("unfinished"), gate, Reset(), **lead)
    model.reply("Kept 😀", delegate("scout"), delegate("guest", background=True), **lead)
    model.reply(Call("lookup", {"q": [1.5, None]}), Call("broken"), delegate("clerk"), **scout)
    model.reply("Scouted.", Usage(1234, 77), **scout)
    model.reply(Status(400), when="You file.")
    model.reply("Visited.", when="You visit.")
    model.reply(Call("locate"), Call("echo"), **lead)
    first = chat.send("Go")
    stream.wait("agent.reasoning.delta", delta="unfinished")
    gate.release()
    approval = stream.wait("approval.request").data["approval_id"]
    stream.wait("agent.done", agent="guest")
    chat.post("steer", {"text": "Be quick"})
    chat.post("approval", {"approval_id": approval, "approve": True})
    call = stream.wait("agent.tool.request").data["call_id"]
    chat.post("tool-output", {"call_id": call, "output": "here"})
    answer(chat, stream.wait("input.request"), {"token": "t0ken-t0ken"})
    assert stream.turn(first).outcome == "completed"

    model.reply(Status(400))
    failed = chat.ask("Fail").end.turn_id
    model.reply("Cut short", Silence())
    retried = chat.post("retry", {"turn_id": failed}).json["turn_id"]
    stream.wait("agent.text.delta", turn_id=retried)
    chat.cancel()
    stream.turn(retried)

    events = chat.events()
    assert {"agent.retry", "agent.tool.delta", "agent.failed", "turn.steered"} <= {*events.types}
    snapshots = list(snapshots_at_every_seq(redis, chat, len(events)))
    assert [snapshot["seq"] for snapshot in snapshots] == list(range(len(events) + 1))

    turns = run("folds", node.url, chat, events=events, snapshots=snapshots)["turns"]

    assert [turn["status"] for turn in turns] == ["completed", "failed", "cancelled"]
    root, *members = turns[0]["agents"]
    assert sorted(member["name"] for member in members) == ["clerk", "guest", "scout"]
    assert root["text"].startswith(odd) and "Lost" not in root["text"]
    assert root["tool_calls"][0]["text_offset"] == len(odd.encode("utf-16-le")) // 2
    assert root["usage"]["cost_usd"] > 0 and turns[0]["usage"]["cost_usd"] is None


def test_ask_returns_the_turn_with_text_that_spans_many_reads(node, chat, model):
    model.reply("😀é" * 100_000)

    turn = run("ask", node.url + "/", chat, message="Hi")["turn"]

    assert (turn["status"], turn["agents"][0]["text"]) == ("completed", "😀é" * 100_000)


def test_a_message_whose_answer_is_lost_starts_one_turn(lab, node, chat):
    relay = Relay(lab, node.port)
    lost = relay.lose_reply(b"only once")

    turn = run("ask", f"http://{relay.address}/api/v1", chat, message="only once")["turn"]

    assert lost.is_set()
    assert [event.turn_id for event in chat.events().of("turn.accepted")] == [turn["turn_id"]]


def test_a_silent_connection_is_replaced(lab, nginx, model, background):
    node = nginx(location="atp_ping_interval 100ms;")
    chat, relay, gate = node.chat(), Relay(lab, node.port), Gate()
    model.reply("One", gate, " two")
    url = f"http://{relay.address}/api/v1"
    chat.send()
    following = background(run, "follow", url, chat, {"silenceMs": 1000}, until="One two")

    wait_until(lambda: relay.connections, "the stream")
    relay.go_silent()
    gate.release()

    assert following.result()["seqs"] == [event.seq for event in chat.events()]
    assert "reconnecting" in following.result()["statuses"]


def test_closes_at_stream_time_pass_unnoticed(nginx, background):
    node = nginx(location="atp_stream_time 200ms;", http="access_log access.log;")
    chat = node.chat()
    following = background(run, "follow", node.url, chat, until="You said: last")

    def wait_close(seq):
        log = node.dir / "access.log"
        wait_until(lambda: f"?after={seq} " in log.read_text(), f"a stream from {seq} to close")

    wait_close(0)
    wait_close(chat.ask("first").end.seq)
    last = chat.ask("last").end.seq

    assert following.result() == {"seqs": list(range(1, last + 1)), "statuses": ["live"]}


def test_earlier_turns_load_once_and_an_old_key_finds_its_turn(node, chat):
    oldest = chat.ask("0", headers={"Idempotency-Key": "first"}).end.turn_id
    with chat.stream() as stream:
        for number in range(1, 23):
            stream.turn(chat.send(str(number)))

    loaded = run("earlier", node.url, chat)
    again = run("ask", node.url, chat, message="0", options={"idempotencyKey": "first"})

    assert loaded == {"first": 20, "inputs": [str(n) for n in range(23)], "next": None}
    assert again["turn"]["turn_id"] == oldest


def test_a_signal_ends_a_watch_and_leaves_nothing_running(node, chat):
    assert run("abort", node.url, chat) == [0]


def test_what_will_not_mend_is_thrown_and_not_tried_again(nginx):
    node = nginx(server="location /login/ { default_type text/html; return 200 'Sign in'; }")
    chat = node.chat()

    assert run("refused", node.url, chat, {"key": "wrong"})["type"] == "unauthenticated"
    assert run("refused", node.url, chat, {"key": KEYS["bob"]})["status"] == 404
    assert run("refused", node.url, chat, after=99)["code"] == "cursor_ahead"
    assert "atp location" in run("refused", node.origin + "/login", chat)["message"]


def test_it_queues_withdraws_interrupts_and_edits_a_turn_that_it_has_not_loaded(api, chat, model):
    turns = [chat.ask(str(number)).id for number in range(24)]
    model.reply(Silence(), when=lambda request: request.prompt == "held")

    assert run("edits", api.url, chat, early=turns[2]) == {
        "gone": "message_gone",
        "inputs": ["0", "1", "edit", "later"],
        "copied": ["0"],
    }

    events = [dict(event) for event in chat.events()]
    run("folds", api.url, chat, events=events, snapshots=[chat.snapshot()])


def test_an_upload_waits_for_a_document_and_throws_if_it_cannot_be_read(lab, nginx):
    node = nginx(**pool_config(Packages(lab).serve()))
    chat = node.chat()
    files = [encoded(document(name)) for name in ("sales.xlsx", "locked.xlsx")]
    files.append(encoded(vast_workbook()))

    got = run("documents", node.url, chat, files=files)

    assert "| 1,234.50 € |" in got["text"]
    assert got["code"] == "document_encrypted" and "password" in got["message"]
    assert [each["attachment_id"] for each in attachments(chat)] == [got["id"], got["vast"]]


def test_chats_are_paged_found_rated_and_exported(api, chat, redis):
    chat.ask("Learn C++ & Go")
    later = api.chat()
    redis.wait_settled()

    assert run("findRateAndExport", api.url, chat, q="go & c++") == {
        "pages": [[later.id], [chat.id]],
        "snippet": "Learn C++ & Go",
        "feedback": {"rating": "down", "comment": "Too short"},
        "markdown": chat.get("export").text,
    }
