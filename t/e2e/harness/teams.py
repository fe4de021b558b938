"""A team for the default agent to lead, and its model's calls."""

import json

from scripted_model import Call

SCHEMA = {
    "type": "object",
    "properties": {"score": {"type": "integer", "maximum": 10}},
    "required": ["score"],
}
LOCATE = {"name": "locate", "parameters": {"type": "object"}}


def member(name, extra=""):
    prompt = f'prompt "You are {name}."; description "Knows about {name}";'
    return f"atp_agent {name} {{ model main; {prompt} {extra} }}"


def task(agent, prompt="Do it", **more):
    return Call(
        "delegate_task", {"agent": agent, "description": "A task", "prompt": prompt, **more}
    )


def team_config(*blocks, delegate, **more):
    files = {"schema.json": json.dumps(SCHEMA), "locate.json": json.dumps(LOCATE), "s": "s" * 32}
    http = "atp_secret_file s; atp_client_tool locate locate.json; atp_lease_time 1s;"
    return {
        "http": http + "".join(blocks),
        "agent": f"delegate {delegate};",
        "files": files,
        **more,
    }


def lead(model, *steps):
    model.reply(*steps, when="Be brief")
