"""atp_credentials and atp_archive: their keys, their signatures and their mistakes."""

import hashlib

import pytest

from harness.files import PNG, attach
from harness.s3 import KEY_FILE, KEY_ID, SECRET, authorization

STORE = "atp_credentials store { type aws; key_file aws.keys; }"
ARCHIVE = "atp_archive { url http://127.0.0.1:@PORT@/bucket; credentials store; }"
FROM_ENVIRONMENT = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
NO_REGION = {"AWS_REGION": "", "AWS_DEFAULT_REGION": ""}


def using(config, directives, file=KEY_FILE):
    http = config["http"].replace("key_file aws.keys;", directives)
    return {"http": http, "files": {"aws.keys": file}}


def test_keys_from_the_environment(nginx, bucket):
    env = FROM_ENVIRONMENT | {"AWS_SESSION_TOKEN": ""}
    attach(nginx(**using(bucket.config(), ""), env=env).chat(), PNG, "cat.png")

    assert bucket.names()


def test_a_profile_of_a_file_from_windows(nginx, bucket):
    file = (
        "\ufeff[default]\r\naws_access_key_id=other\r\naws_session_token=other\r\n\r\n"
        f"[ chats ]\r\n# aws_access_key_id = old\r\nAWS_ACCESS_KEY_ID={KEY_ID}\r\n"
        f"output = json\r\naws_secret_access_key\t= {SECRET} \r\n"
    )
    config = using(bucket.config(), "key_file aws.keys; profile chats;", file)
    attach(nginx(**config).chat(), PNG, "cat.png")

    assert bucket.names()


def test_the_store_refuses_a_wrong_secret(nginx, bucket):
    node = nginx(**using(bucket.config(), "key_file aws.keys;", KEY_FILE.replace(SECRET, "wrong")))
    attach(node.chat(), PNG, "cat.png")

    node.wait_log("atp: archive: PUT .* status 403 SignatureDoesNotMatch")
    assert not bucket.names()


def test_the_body_and_a_session_token_are_signed(nginx, bucket, gateway):
    """libcurl 7.88 would sign an empty body."""
    file = KEY_FILE + "aws_session_token = a/token+=\n"
    node = nginx(
        **using(bucket.config(port=gateway.port), "key_file aws.keys;", file), env=NO_REGION
    )
    attach(node.chat(), PNG, "cat.png")

    put = gateway.requests[0]
    signed = {
        "host": put.headers["Host"],
        "x-amz-date": put.headers["x-amz-date"],
        "x-amz-content-sha256": hashlib.sha256(PNG).hexdigest(),
        "x-amz-security-token": "a/token+=",
    }
    assert put.headers["Authorization"] == authorization("PUT", put.path, "", signed)
    assert all(put.headers[name] == value for name, value in signed.items())
    assert "a/token" not in node.log


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("type aws;", "", 'no "type" is defined in atp_credentials "store"'),
        ("type aws", "type gcp", 'invalid value "gcp"'),
        ("key_file aws.keys;", "", '"AWS_ACCESS_KEY_ID" is empty or not set'),
        ("key_file aws.keys;", "profile other;", 'no "key_file"'),
        ("type aws;", "type aws; profile other;", '"aws_secret_access_key" under [other]'),
        ("type aws;", "type aws; region a/b;", 'invalid region "a/b"'),
        ("credentials store;", "", 'needs "credentials"'),
        ("credentials store;", "credentials other;", 'unknown atp_credentials "other"'),
        ("url http://127.0.0.1:@PORT@/bucket;", "", 'needs "url"'),
        ("/bucket", "/bucket?a=b", "without a query"),
        ("/bucket", "/my%20bucket", "only letters, digits"),
        ("/bucket", "/bucket//chats", 'without "//"'),
        ("/bucket;", "/bucket; idle 0;", 'invalid value "0"'),
        ("/bucket;", "/bucket; read_timeout 1h;", "at most 10m"),
        ("/bucket;", "/bucket; header X-Amz-Acl private;", "cannot sign"),
        ("/bucket;", "/bucket; key_env PATH;", 'from "credentials" alone'),
        (ARCHIVE, ARCHIVE * 2, "is duplicate"),
    ],
)
def test_a_mistake_is_named(lab, old, new, message):
    node = lab.nginx(
        f"127.0.0.1:{lab.port()}",
        f"http://127.0.0.1:{lab.port()}/v1",
        start=False,
        http=(STORE + ARCHIVE).replace(old, new),
        files={"aws.keys": KEY_FILE},
        env={"AWS_ACCESS_KEY_ID": ""},
    )

    status, output = node.test()

    assert status != 0 and message in output
