"""Which redirects are followed, seen through calls to a model."""

import pytest

from scripted_model import Status


@pytest.mark.parametrize(
    ("status", "location", "path"),
    [
        (307, "/v2/chat/completions", "/v2/chat/completions"),
        (308, "HTTP://{address}/v1/../v3/chat/completions?a=%20#b", "/v3/chat/completions?a=%20"),
        (307, "../../v4/chat/completions", "/v4/chat/completions"),
    ],
)
def test_307_and_308_are_followed_within_the_origin(nginx, model, status, location, path):
    model.reply(
        Status(status, {"moved": True}, {"Location": location.format(address=model.address)})
    )
    node = nginx(model="key_env MODEL_KEY; retry_tries 1;", env={"MODEL_KEY": "sk-1"})

    assert node.chat().ask("x" * 50_000).text == "You said: " + "x" * 50_000

    first, second = model.requests
    assert (second.path, second.raw, second.port) == (path, first.raw, first.port)
    assert second.headers["Authorization"] == "Bearer sk-1"


@pytest.mark.parametrize("listen", ["ssl", "ssl http2"])
def test_a_redirect_that_comes_before_the_body_is_sent_is_followed(
    lab, nginx, model, authority, listen
):
    address, issued = f"127.0.0.1:{lab.port()}", authority.issue()
    front = f"""server {{
        listen {address} {listen}; client_max_body_size 4m;
        ssl_certificate {issued.cert}; ssl_certificate_key {issued.key};
        location /old/ {{ return 308 /v1/chat/completions; }}
        location /v1/ {{ proxy_pass http://{model.address}; }}
    }}"""
    trusting = f"ssl_trusted_certificate {authority.cert};"
    node = nginx(http=front, model=f"url https://{address}/old; retry_tries 1; {trusting}")
    model.reply("Got it")

    assert node.chat().ask("x" * 500_000).text == "Got it"
    assert "x" * 500_000 in model.wait().prompt


def test_a_redirect_stays_with_its_peer(lab, nginx, model):
    other = lab.model()
    model.reply(Status(307, {}, {"Location": "http://pool:80/v2/chat/completions"}))
    upstream = f"upstream pool {{ server {model.address}; server {other.address}; }}"

    assert nginx(http=upstream, model="url http://pool/v1;").chat().ask().outcome == "completed"
    assert (len(model.requests), other.requests) == (2, [])


@pytest.mark.parametrize(
    ("status", "location", "requests"),
    [
        (302, "/v2/chat/completions", 1),
        (307, "https://{address}/v2/chat/completions", 1),
        (307, "/v1/chat/completions", 1),
        (307, "http://[", 1),
        (307, "/{count}/chat/completions", 4),
    ],
    ids=["not as it is", "other scheme", "to itself", "malformed", "endless"],
)
def test_other_redirects_fail_the_turn(chat, model, status, location, requests):
    @model.respond
    def _(request):
        to = location.format(address=model.address, count=len(model.requests))
        return [Status(status, {}, {"Location": to})]

    assert chat.ask().end.data["code"] == "model_not_found"
    assert len(model.requests) == requests
