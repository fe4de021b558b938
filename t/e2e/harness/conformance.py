"""MCP's conformance runner, for which a test's nginx is the client."""

import json
import os

from .pages import NODE_22
from .process import NODE_MODULES, PEERS, Process

RUNNER = NODE_MODULES / "@modelcontextprotocol/conformance/dist/index.js"


class Scenario:
    """Serves `url` until `finish()`, which fails unless the runner's checks have passed."""

    def __init__(self, lab, name, version):
        self._directory = directory = lab.directory("conformance")
        argv = [NODE_22, "-r", PEERS / "loopback.cjs", RUNNER, "client"]
        argv += ["--command", f"'{PEERS}/hand_over.sh' {directory}"]
        argv += ["--scenario", name, "--spec-version", version, "--timeout", "120000"]
        env = {"PATH": os.environ["PATH"]}
        self._runner = Process(argv, directory / "log", cwd=directory, env=env)
        lab.cleanup(self._runner.kill)
        self._runner.wait_ready((directory / "scenario").exists)
        self.url, context = (directory / "scenario").read_text().splitlines()
        self.context = json.loads(context) or {}

    def finish(self):
        (self._directory / "done").touch()
        self._runner.wait_exit()
        assert self._runner.popen.returncode == 0, self._runner.log
