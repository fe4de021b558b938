"""Key files that change while nginx runs."""

import os
import pwd
from pathlib import Path

import pytest

from harness import wait_until
from harness.issuer import Issuer
from harness.mcp import mcp_config, use
from scripted_model import Status


def sent(chat, model):
    assert chat.ask().outcome == "completed"
    return model.requests[-1].headers["Authorization"]


def install(path, content):
    """As install -m 600 does: a new file in place of the old."""
    new = path.with_suffix(".new")
    new.touch(0o600)
    new.write_bytes(content.encode())
    new.replace(path)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root's workers run as another user")
def test_a_key_that_workers_may_not_read_is_picked_up(nginx, model):
    node = nginx(model="key_file model.key;", files={"model.key": "first"}, user="nobody nogroup")
    (worker,) = node.workers
    chat = node.chat()
    assert sent(chat, model) == "Bearer first"
    assert Path(f"/proc/{worker}").stat().st_uid != 0

    install(node.dir / "model.key", "\ufeffsecond \r\n")

    wait_until(lambda: sent(chat, model) == "Bearer second")
    assert node.workers == [worker]


def test_the_swap_of_a_kubernetes_secret_is_followed(nginx, model, lab):
    volume = lab.directory("volume")

    def publish(name):
        (volume / name).mkdir()
        (volume / name / "key").write_text(name)
        (volume / "..data_tmp").symlink_to(name)
        (volume / "..data_tmp").replace(volume / "..data")

    publish("first")
    (volume / "key").symlink_to("..data/key")
    chat = nginx(model=f"key_file {volume}/key;").chat()
    assert sent(chat, model) == "Bearer first"

    publish("second")

    wait_until(lambda: sent(chat, model) == "Bearer second")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.unlink(),
        lambda path: path.write_text(""),
        lambda path: install(path, "two\nX-Lines: 2"),
        lambda path: install(path, "k" * 100_000),
        lambda path: (path.unlink(), os.mkfifo(path)),
    ],
    ids=["gone", "empty", "two lines", "huge", "pipe"],
)
def test_an_unusable_file_leaves_the_key_as_it_was(nginx, model, spoil):
    node = nginx(model="key_file model.key;", files={"model.key": "first"})
    chat = node.chat()

    spoil(node.dir / "model.key")
    wait_until(lambda: sent(chat, model) and 'model.key" is no longer usable' in node.log)
    assert {request.headers["Authorization"] for request in model.requests} == {"Bearer first"}

    install(node.dir / "model.key", "second")
    wait_until(lambda: sent(chat, model) == "Bearer second")


def test_a_new_key_is_blanked_in_what_a_tool_returns(nginx, model, mcp):
    mcp.tool("tell", lambda request: request.headers["Authorization"])
    config = mcp_config(mcp.url, "key_file crm.key;")
    node = nginx(**config | {"files": config["files"] | {"crm.key": "first"}})
    chat = node.chat()

    install(node.dir / "crm.key", "second")

    def tell():
        assert use(chat, model, "tell") == ["Bearer [redacted]"]
        return mcp.calls[-1].headers["Authorization"] == "Bearer second"

    wait_until(tell)


def test_new_aws_keys_sign(nginx, model):
    keys = "[default]\r\naws_access_key_id={}\r\naws_secret_access_key=secret\r\n"
    node = nginx(
        http="atp_credentials aws { type aws; key_file aws.keys; }",
        model="credentials aws;",
        files={"aws.keys": keys.format("FIRST")},
    )
    chat = node.chat()
    assert "Credential=FIRST/" in sent(chat, model)

    install(node.dir / "aws.keys", "\ufeff" + keys.format("SECOND"))

    wait_until(lambda: "Credential=SECOND/" in sent(chat, model))


def test_a_renewal_takes_the_token_file_as_it_is_then(nginx, lab):
    issuer = Issuer(lab)
    issuer.lifetime = 1
    block = issuer.block().replace("client_secret_file", "from workload; token_file")
    node = nginx(http=block, model="credentials company;", files={"client.secret": "first"})
    chat = node.chat()

    def assertion():
        chat.ask()
        return issuer.requests[-1].form["client_assertion"]

    assert assertion() == "first"
    install(node.dir / "client.secret", "second")
    wait_until(lambda: assertion() == "second")


def test_a_key_that_an_error_quotes_is_blanked(nginx, model):
    node = nginx(model="key_env KEY;", env={"KEY": "s3cr3t"})
    model.reply(Status(404, {"error": {"message": "No model for s3cr3t."}}))

    assert node.chat().ask().outcome == "failed"

    assert "No model for [redacted]." in node.log


@pytest.mark.skipif(os.geteuid() != 0, reason="only root has files that others may not read")
def test_another_users_symlink_does_not_lead_to_roots_files(nginx, model):
    node = nginx(model="key_file model.key;", files={"model.key": "first"})
    chat = node.chat()
    private, link = node.dir / "private", node.dir / "link"
    nobody = pwd.getpwnam("nobody").pw_uid
    install(private, "second")
    link.symlink_to(private)
    os.lchown(link, nobody, -1)

    link.replace(node.dir / "model.key")

    wait_until(lambda: sent(chat, model) and "Permission denied" in node.log)
    assert {request.headers["Authorization"] for request in model.requests} == {"Bearer first"}

    os.chown(private, nobody, -1)
    wait_until(lambda: sent(chat, model) == "Bearer second")
