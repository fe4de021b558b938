import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import PEERS, s3
from harness.lab import Lab
from harness.mcp import McpServer
from harness.names import Names
from harness.relay import Relay
from harness.tls import Authority


def pytest_configure(config):
    """pytest-xdist's workers inherit this directory, and so share one S3 server."""
    if not hasattr(config, "workerinput"):
        directory = os.environ["ATP_S3_DIRECTORY"] = tempfile.mkdtemp(prefix="atp-s3-")
        config.add_cleanup(functools.partial(shutil.rmtree, directory, ignore_errors=True))
        config.add_cleanup(functools.partial(s3.stop_shared, Path(directory)))


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def lab(authority):
    lab = Lab(authority)
    yield lab
    if problems := lab.finish():
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.fixture
def redis(lab):
    return lab.redis()


@pytest.fixture
def relay(lab, redis):
    return Relay(lab, redis.port)


@pytest.fixture
def model(lab):
    return lab.model()


@pytest.fixture
def nginx(lab, redis, model):
    """Starts an nginx on this test's Redis and model, each time it is called."""
    return functools.partial(lab.nginx, redis.address, model.url)


@pytest.fixture
def node(nginx):
    return nginx()


@pytest.fixture
def api(node):
    return node.api()


@pytest.fixture
def chat(api):
    return api.chat()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (lab := item.funcargs.get("lab")):
        for node in lab.nodes:
            report.sections.append((f"error log of {node.address}", node.log[-8000:]))
    return report


@pytest.fixture
def mcp(lab):
    return McpServer(lab)


@pytest.fixture(params=[False, True], ids=["2025", "2026"])
def any_mcp(lab, request):
    return McpServer(lab, stateless=request.param)


@pytest.fixture(scope="session")
def name_server(tmp_path_factory):
    library = tmp_path_factory.mktemp("names") / "name_server.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, PEERS / "name_server.c"], check=True)
    return library


@pytest.fixture
def names(lab, name_server):
    return Names(name_server, lab.directory("names"))


@pytest.fixture
def bucket():
    return s3.Bucket(s3.shared_port(Path(os.environ["ATP_S3_DIRECTORY"])))


@pytest.fixture
def gateway(lab, bucket):
    return s3.Gateway(lab, bucket.port)
