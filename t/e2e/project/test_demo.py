"""scripts/demo, run as a newcomer would."""

import os
import re
import signal
import subprocess
from pathlib import Path

from harness import ROOT, TIMEOUT
from harness.nginx import MODULE
from harness.process import Process, listening
from scripted_model import Status


def environment(lab, **settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("ATP_MODEL")}
    return {**inherited, "ATP_MODULE": str(MODULE), "ATP_PORT": str(lab.port()), **settings}


def run_once(lab, message, **settings):
    argv = [ROOT / "scripts/demo", "--once", message]
    env = environment(lab, **settings)
    return subprocess.run(argv, env=env, capture_output=True, text=True, timeout=3 * TIMEOUT)


def test_it_runs_a_turn_prints_working_commands_and_cleans_up(lab):
    env = environment(lab)

    # A test run that was started in the background ignores SIGINT, and would pass that on.
    argv = ["env", "--default-signal=INT", ROOT / "scripts/demo"]
    demo = Process(argv, lab.directory("demo") / "output", env=env)
    lab.cleanup(demo.wait_exit)
    lab.cleanup(demo.signal_group, signal.SIGTERM)
    demo.wait_ready(lambda: "Ctrl-C" in demo.log)
    work = Path(f"/proc/{demo.pid}/cwd").resolve()

    assert "scripted stand-in" in demo.log
    assert "[Drew chart.svg. Total 450, mean 150.]" in demo.log
    assert "tokens in" in demo.log
    assert "| Köln | 15 March 2026 |" in demo.log and "| 1,234.50 € | 7.5% |" in demo.log
    assert re.findall(r"\[to (\w+): ", demo.log) == ["analyst", "writer"]
    assert "my plan:" in demo.log and "analyst> " in demo.log and "writer> " in demo.log

    commands = re.findall(r"^  (?:AUTH=|CHAT=|curl .*/(?:messages|snapshot)).*", demo.log, re.M)
    output = subprocess.check_output(["sh", "-c", "\n".join(commands)], text=True, timeout=TIMEOUT)
    assert '"turn.completed"' in output and '"turns"' in output

    demo.signal_group(signal.SIGINT)
    demo.wait_exit()
    assert demo.popen.returncode == 0
    assert not listening(int(env["ATP_PORT"]))
    assert not work.exists()


def test_it_uses_the_model_that_the_environment_names(lab, model):
    model.reply("A real \x1b[2Janswer")
    settings = {"ATP_MODEL_URL": model.url, "ATP_MODEL": 'a "b" & c', "ATP_MODEL_KEY": "s3cret"}

    done = run_once(lab, 'Say "hi"', **settings)

    assert done.returncode == 0, done.stderr
    assert "A real [2Janswer" in done.stdout
    assert "stand-in" not in done.stderr and "s3cret" not in done.stdout + done.stderr
    request = model.wait()
    assert (request.prompt, request.body["model"]) == ('Say "hi"', 'a "b" & c')
    assert request.headers["Authorization"] == "Bearer s3cret"


def test_it_fails_with_the_cause_when_the_model_refuses(lab, model):
    model.reply(Status(404, {"error": {"message": "No such model"}}))

    done = run_once(lab, "Hi", ATP_MODEL_URL=model.url, ATP_MODEL="any")

    assert done.returncode == 1
    assert "failed" in done.stdout and "No such model" in done.stderr
