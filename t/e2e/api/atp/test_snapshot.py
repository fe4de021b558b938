"""A snapshot and the events after its seq show what a full replay shows."""

import itertools

from scripted_model import Call, Gate, Pause, Reset, Silence, Status, Think, Usage


def from_snapshot(snapshot):
    return {
        turn["turn_id"]: {
            "input": turn["input"],
            "outcome": turn["outcome"] and turn["outcome"]["data"],
            "tokens": turn["usage"]["input_tokens"] + turn["usage"]["output_tokens"],
            "text": {agent["instance_id"]: agent["text"] for agent in turn["agents"]},
            "calls": {
                call["call_id"]: [call["tool_name"], call["args"], call["result"]]
                for agent in turn["agents"]
                for call in agent["tool_calls"]
            },
        }
        for turn in snapshot["turns"]
    }


def apply(view, events):
    """What a client does with events, written without regard to the module's own fold."""
    for event in events:
        data, agent = event.data, (event.agent or {}).get("instance_id")
        if event.type == "turn.accepted":
            view[event.turn_id] = {"input": data["input"], "outcome": None, "tokens": 0}
            view[event.turn_id].update(text={}, calls={})
        turn = view[event.turn_id]

        match event.type:
            case "agent.started" | "agent.retry":
                turn["text"][agent] = data.get("text", "")
            case "agent.text.delta":
                turn["text"][agent] += data["delta"]
            case "agent.usage":
                turn["tokens"] += data["input_tokens"] + data["output_tokens"]
            case "agent.tool.start":
                turn["calls"][data["call_id"]] = [data["tool_name"], data["args"], None]
            case "agent.tool.complete":
                turn["calls"][data["call_id"]][2] = data["result"]
            case "turn.completed" | "turn.failed" | "turn.cancelled":
                turn["outcome"] = data
    return view


def test_an_empty_chat_has_an_empty_snapshot(chat):
    assert chat.snapshot() == {"seq": 0, "queue": [], "turns": [], "next": None}


def test_a_snapshot_at_any_moment_agrees_with_the_replay(nginx, model):
    chat = nginx(agent="tools plan;", http="atp_flush_interval 1ms;").chat()
    words = [step for word in ('"é" ', "😀\n", "\0\\") * 5 for step in (word, Pause(0.01))]
    model.reply(Think("Hm."), *words, Call("plan", {"plan": "1. Look."}), Usage(100, 20))
    model.reply(*words, Reset())
    model.reply(*words)
    model.reply(Status(400))
    model.reply(*words, "Held", Silence())
    stream = chat.stream()
    snapshots = []

    for message in ("Completes", "Fails", "Is cancelled"):
        chat.send(message)
        snapshots.append(chat.snapshot())
        while not snapshots[-1]["turns"][-1]["outcome"]:
            if stream.events.text.endswith("Held"):
                chat.post("cancel", status=(202, 409))
            snapshots.append(chat.snapshot())

    log = chat.events()
    assert len({snapshot["seq"] for snapshot in snapshots}) > 5
    assert [turn["status"] for turn in snapshots[-1]["turns"]] == [
        "completed",
        "failed",
        "cancelled",
    ]
    for snapshot in snapshots:
        assert from_snapshot(snapshot) == apply({}, log[: snapshot["seq"]])
        assert apply(from_snapshot(snapshot), log[snapshot["seq"] :]) == apply({}, log)


def test_a_stream_goes_on_from_a_snapshot_in_mid_answer(model, chat):
    gate = Gate()
    model.reply("Before", gate, " and after")
    chat.send()
    chat.stream().wait_text("Before")

    snapshot = chat.snapshot()
    rest = chat.stream(after=snapshot["seq"])
    gate.release()

    (turn,) = snapshot["turns"]
    assert (turn["status"], turn["agents"][0]["text"]) == ("running", "Before")
    assert rest.turn().text == " and after"


def test_a_long_chat_comes_in_pages_from_its_end(chat):
    stream = chat.stream()
    for number in range(45):
        stream.turn(chat.send(f"Message {number}"))

    pages = [chat.snapshot()]
    while pages[0]["next"]:
        pages.insert(0, chat.snapshot(cursor=pages[0]["next"]))

    turns = list(itertools.chain.from_iterable(page["turns"] for page in pages))
    assert len(pages) > 1
    assert [turn["input"] for turn in turns] == [f"Message {number}" for number in range(45)]
    assert from_snapshot({"turns": turns}) == apply({}, stream.events)
    chat.get("snapshot", params={"cursor": "x"}, status=400)
