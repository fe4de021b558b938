"""Built-in tools take their arguments as models write them."""

import json

from harness.mcp import results, use, will_call
from scripted_model import Call


def test_a_plan_may_be_a_list_of_steps(nginx, model):
    steps = [{"step": "Look", "status": "done"}, {"step": "Leap", "status": "pending"}]
    given = [{"plan": ["Look", "Leap"]}, {"steps": steps}, {"plan": '["Look"]'}, {"plan": "[1] Go"}]
    given.append({"plan": "0"})
    will_call(model, *(Call("plan", args) for args in given))

    turn = nginx(agent="tools plan;").chat().ask()

    assert [event.data["plan"] for event in turn.of("agent.plan")] == [
        "- Look\n- Leap",
        "- Look: done\n- Leap: pending",
        "- Look",
        "[1] Go",
        "0",
    ]


def test_files_are_written_and_read_with_loose_arguments(nginx, model):
    chat = nginx(agent="tools write read list;").chat()
    use(chat, model, Call("write", {"file_path": "a.json", "content": {"a": [1, 2]}}))

    told = use(
        chat,
        model,
        Call("read", {"path": "/a.json", "offset": None}),
        Call("read", {"path": "/a.json", "offset": "5"}),
        Call("read", json.dumps(json.dumps({"path": "/a.json"}))),
        Call("list", {"path": None}),
    )

    assert told == ['{"a":[1,2]}', "[1,2]}", '{"a":[1,2]}', "/a.json (11 bytes)\n"]


def test_what_is_in_doubt_is_still_refused(nginx, model):
    chat = nginx(agent="tools write read;").chat()

    use(
        chat,
        model,
        Call("write", {"path": "a.txt", "mode": "append"}),
        Call("read", {"path": "a.txt", "offset": "the middle"}),
    )

    assert ["arguments are wrong" in result for result in results(model)] == [True, True]
