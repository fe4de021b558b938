"""atp_metrics and atp_status."""

import re
import subprocess
import time

import pytest

from harness import KEYS, ROOT, wait_until
from harness.mcp import McpServer, mcp_config, use
from harness.redis_setups import replica_of
from scripted_model import Call, Gate, Pause, Silence, Status, Usage

PAGES = "location = /metrics { atp_metrics; } location = /status { atp_status; }"
ALERTS = ROOT / "examples/alerts.yml"
EVICTING = "maxmemory 100mb\nmaxmemory-policy allkeys-lru"

COMPLETED = 'atp_turns_total{outcome="completed"}'


@pytest.fixture
def node(nginx):
    return nginx(server=PAGES)


def scrape(node):
    page = node.get("/metrics")
    assert page.status_code == 200
    samples = (line.rsplit(" ", 1) for line in page.text.splitlines() if line[0] != "#")
    return {name: float(value) for name, value in samples}


def expect(node, wanted):
    """A turn is counted just after its last event has gone out, so this waits."""
    try:
        wait_until(lambda: scrape(node).items() >= wanted.items(), "the samples")
    finally:
        samples = scrape(node)
        assert {name: samples.get(name) for name in wanted} == wanted


def attempts(result, model="main"):
    return f'atp_model_attempts_total{{model="{model}",result="{result}"}}'


def status(node, code=200):
    page = node.get("/status")
    assert (page.status_code, page.headers["Content-Type"]) == (code, "application/json")
    return page.json()


def promtool(*words, text=None):
    done = subprocess.run(["promtool", *words], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_turns_and_attempts_are_counted_by_result(node, chat, model):
    model.reply(Status(503))
    chat.ask()
    model.reply(Status(401))
    chat.ask()
    model.reply(Silence())
    chat.send()
    model.wait(4)
    chat.cancel()

    expect(
        node,
        {
            COMPLETED: 1,
            'atp_turns_total{outcome="failed"}': 1,
            'atp_turns_total{outcome="cancelled"}': 1,
            attempts("ok"): 1,
            attempts("model_unavailable"): 1,
            attempts("model_access_denied"): 1,
            attempts("stopped"): 1,
            "atp_queue_wait_seconds_count": 3,
            'atp_model_first_token_seconds_count{model="main"}': 1,
            "atp_turns_running": 0,
        },
    )


def test_tokens_cost_and_the_first_tokens_time(nginx, model):
    node = nginx(server=PAGES, model="price input=2 output=10 cached=1;")
    model.reply(Pause(0.3), "Slow", Pause(0.05), " start", Usage(1000, 200, 400))
    node.chat().ask()

    expect(
        node,
        {
            'atp_model_tokens_total{model="main",kind="input"}': 600,
            'atp_model_tokens_total{model="main",kind="cached"}': 400,
            'atp_model_tokens_total{model="main",kind="output"}': 200,
            'atp_model_cost_usd_total{model="main"}': 0.0036,
            'atp_model_first_token_seconds_bucket{model="main",le="0.25"}': 0,
            'atp_model_first_token_seconds_bucket{model="main",le="+Inf"}': 1,
        },
    )
    assert scrape(node)['atp_model_first_token_seconds_sum{model="main"}'] >= 0.29


def test_tool_calls_and_checks_are_counted_by_source(lab, nginx, model):
    crm = McpServer(lab)
    crm.tool("broken", lambda request: request.reply(500))
    config = mcp_config(crm.url, "check_interval 100ms;", server=PAGES)
    node = nginx(**config | {"agent": "mcp crm; tools plan;"})

    use(node.chat(), model, "echo", "echo", "broken", Call("plan", {"plan": "1. Look."}))
    expect(
        node,
        {
            'atp_tool_calls_total{source="crm",result="ok"}': 2,
            'atp_tool_calls_total{source="crm",result="error"}': 1,
            'atp_tool_calls_total{source="_builtin",result="ok"}': 1,
            'atp_source_up{source="crm"}': 1,
        },
    )
    assert status(node)["sources"] == {"crm": {"state": "up"}}

    crm.stop()
    expect(node, {'atp_source_up{source="crm"}': 0})
    for result in ("ok", "error"):
        assert scrape(node)[f'atp_source_checks_total{{source="crm",result="{result}"}}'] >= 1
    assert status(node).items() >= {"status": "degraded"}.items()
    assert status(node)["sources"] == {"crm": {"state": "down"}}


def test_the_queue_and_the_slots_are_the_fleets(nginx, model):
    busy, idle = (nginx(server=PAGES, http="atp_slots 1;") for _ in range(2))
    model.reply(gate := Gate(), "First")
    busy.chat().send()
    gate.wait()
    chat = busy.chat("bob")
    queued = chat.send()

    expect(idle, {"atp_slots_limit": 1, "atp_slots_used": 1, "atp_queue_depth": 1})
    time.sleep(0.3)
    gate.release()
    chat.wait(queued)

    expect(idle, {"atp_slots_used": 0, "atp_queue_depth": 0})
    assert sum(scrape(node)["atp_queue_wait_seconds_sum"] for node in (busy, idle)) >= 0.3


def test_counters_survive_reloads_that_add_and_remove_blocks(lab, nginx, model):
    crm = McpServer(lab)
    node = nginx(**mcp_config(crm.url, server=PAGES))
    use(node.chat(), model, "echo")
    counted = {COMPLETED: 1, attempts("ok"): 2}
    calls = 'atp_tool_calls_total{source="crm",result="ok"}'
    expect(node, counted | {calls: 1})

    node.reload(http="atp_model first { url @MODEL@; model other; }", agent="")
    expect(node, counted | {attempts("ok", "first"): 0})
    assert calls not in scrape(node)

    node.reload(**mcp_config(crm.url))
    expect(node, counted | {calls: 1})
    assert attempts("ok", "first") not in scrape(node)


def test_names_that_are_long_gone_make_room_for_new_ones(node, chat):
    chat.ask()

    for prefix in "ab":
        blocks = (f"atp_model {prefix}{n} {{ url @MODEL@; model m; }}" for n in range(1023))
        node.reload(http="\n".join(blocks))
    expect(node, {attempts("ok"): 1, attempts("ok", "b1022"): 0})

    code, said = node.test(http=node.config.http + "atp_model last { url @MODEL@; model m; }")
    assert code and "1024 models and sources" in said


def test_gauges_forget_a_killed_worker(nginx, model):
    node = nginx(server=PAGES, http="atp_lease_time 1s;")
    model.reply(Silence())
    chat = node.chat()
    chat.stream()
    turn = chat.send()
    model.wait()
    expect(node, {"atp_streams_open": 1, "atp_turns_running": 1})

    node.kill(node.workers[0])
    assert scrape(node)["atp_streams_open"] == 0

    chat.wait(turn)
    expect(node, {"atp_turns_running": 0, "atp_takeovers_total": 1, COMPLETED: 1})


def test_gauges_count_a_draining_worker_until_it_is_killed(node, chat, model):
    model.reply(Silence())
    chat.stream()
    chat.send()
    model.wait()

    [old] = node.reload()
    chat.stream()
    expect(node, {"atp_streams_open": 2, "atp_turns_running": 1})

    node.kill(old)
    expect(node, {"atp_streams_open": 1})
    assert scrape(node)["atp_turns_running"] == 0


def test_a_draining_workers_turn_is_counted(node, chat, model):
    model.reply(gate := Gate(), "Late")
    chat.send()
    gate.wait()
    old = node.reload()
    gate.release()
    node.wait_gone(old)

    expect(node, {COMPLETED: 1, attempts("ok"): 1, "atp_takeovers_total": 0})


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_both_pages_answer_without_redis(nginx, redis, fault):
    node = nginx(server=PAGES, redis="timeout 60s;")
    node.chat().ask()
    expect(node, {"atp_redis_up": 1, COMPLETED: 1})

    getattr(redis, fault)()

    samples = scrape(node)
    assert (samples["atp_redis_up"], samples[COMPLETED]) == (0, 1)
    assert "atp_queue_depth" not in samples
    assert status(node, 503).items() >= {"status": "down", "redis": {"up": False}}.items()


def test_promtool_accepts_the_page_and_the_alerts_name_its_series(lab, nginx, model):
    config = mcp_config(McpServer(lab).url, http="atp_slots 4;", server=PAGES)
    node = nginx(**config, model="price input=1 output=1;")
    chat = node.chat()
    use(chat, model, "echo")
    page = node.get("/metrics")

    assert page.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    assert "alice" not in page.text and chat.id not in page.text
    promtool("check", "metrics", text=page.text)
    promtool("check", "rules", ALERTS)

    series = {name.partition("{")[0] for name in scrape(node)}
    alerts = re.sub(r"(#|summary:).*", "", ALERTS.read_text())
    assert set(re.findall(r"\batp_\w+", alerts)) <= series

    manual = (ROOT / "docs/operations.md").read_text()
    documented = re.findall(r"^\| `(atp_\w+)", manual, re.MULTILINE)
    assert sorted(documented) == sorted(re.findall(r"# TYPE (\w+)", page.text))


def test_a_models_state_follows_its_latest_requests(nginx, model):
    node = nginx(server=PAGES, model="key_file key;", files={"key": "model-secret"})
    chat = node.chat()
    assert status(node)["status"] == "ok"
    assert status(node)["models"] == {"main": {"state": "unknown"}}

    for _ in range(3):
        model.reply(Status(503))
    chat.ask()
    page = status(node)
    failing = {"state": "down", "failures_in_a_row": 3, "latest_result": "model_unavailable"}
    assert page["status"] == "degraded"
    assert page["models"]["main"].items() >= failing.items()
    assert not re.search(f"model-secret|127.0.0.1|{KEYS['alice']}", str(page))

    # The request was at fault, not the model.
    model.reply(Status(400))
    chat.ask()
    assert status(node)["status"] == "ok"
    assert status(node)["models"]["main"]["state"] == "up"


@pytest.mark.parametrize(
    ("setting", "directive", "flags", "verdict"),
    [
        (EVICTING, "", "evicting unsafe", "down"),
        (EVICTING, "volatile;", "evicting", "degraded"),
        ("appendonly no", "", "forgetful unsafe", "down"),
        ("appendonly no", "volatile;", "forgetful", "ok"),
        ("appendfsync everysec", "", "unsafe", "down"),
        ("maxmemory 1", "", "full", "degraded"),
        ("", "replicas 1;", "short_of_replicas", "down"),
    ],
)
def test_what_is_amiss_with_redis_shows(lab, model, setting, directive, flags, verdict):
    node = lab.nginx(lab.redis(setting).address, model.url, server=PAGES, redis=directive)

    page, samples = status(node, 503 if verdict == "down" else 200), scrape(node)

    known = ("forgetful", "evicting", "short_of_replicas", "full", "unsafe")
    wanted = {flag: flag in flags.split() for flag in known}
    assert bool(page["redis"].pop("fix", None)) == wanted["unsafe"]
    assert (page["status"], page["redis"]) == (verdict, {"up": True} | wanted)
    assert {flag: samples[f"atp_redis_{flag}"] for flag in known} == wanted


def test_the_status_recovers_when_a_replica_joins(lab, nginx, redis):
    node = nginx(server=PAGES, redis="replicas 1;")
    status(node, 503)

    replica_of(lab, redis)

    wait_until(lambda: node.get("/status").status_code == 200, "a status of 200")
