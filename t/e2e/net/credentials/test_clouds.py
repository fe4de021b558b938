"""Each source of credentials for Bedrock, Vertex and Azure, against stand-ins on loopback."""

import base64
import json
import re
import time

import pytest
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding

from harness import PROTOCOLS, wait_until
from harness.files import PNG, attach
from harness.issuer import NO_PLATFORM, Issuer, from_now, rsa_key, service_account, token
from harness.s3 import KEY_ID, SECRET
from scripted_model import Call, Status

KEYS = Credentials("ASIATEST", "a/secret+key", "a/session+token==")
AWS_ENV = {
    "AWS_ACCESS_KEY_ID": KEYS.access_key,
    "AWS_SECRET_ACCESS_KEY": KEYS.secret_key,
    "AWS_SESSION_TOKEN": KEYS.token,
}
ROLE = "arn:aws:iam::123456789012:role/chat"
ROLES = "/latest/meta-data/iam/security-credentials/"
CLOUD_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
VERTEX = "/v1/projects/p/locations/global"
AZURE_RESOURCE = "https://cognitiveservices.azure.com"


@pytest.fixture
def issuer(lab):
    return Issuer(lab)


@pytest.fixture
def start(nginx):
    def start(credentials, model="", env=None, files=None, use="", **config):
        return nginx(
            http=f"atp_credentials cloud {{ {credentials} }}",
            model=f"credentials cloud {use}; {model}",
            env=NO_PLATFORM | (env or {}),
            files=files or {},
            **config,
        )

    return start


def origin(model):
    return model.url.removesuffix("/v1")


def botocore_signature(request, service, region, keys=KEYS):
    """What botocore makes of the request as it came. It only signs, and asks nobody."""
    names = ["Host", "x-amz-date", "x-amz-content-sha256", "x-amz-security-token"]
    headers = {name: request.headers[name] for name in names if name in request.headers}
    theirs = AWSRequest("POST", f"http://127.0.0.1{request.path}", headers, request.raw)
    theirs.context["timestamp"] = headers["x-amz-date"]
    signer = (S3SigV4Auth if service == "s3" else SigV4Auth)(keys, service, region)
    assert headers["x-amz-content-sha256"] == signer.payload(theirs)

    signature = signer.signature(
        signer.string_to_sign(theirs, signer.canonical_request(theirs)), theirs
    )
    return (
        f"AWS4-HMAC-SHA256 Credential={signer.scope(theirs)}, "
        f"SignedHeaders={signer.signed_headers(signer.headers_to_sign(theirs))}, "
        f"Signature={signature}"
    )


def assert_signed(request, service="bedrock", region="us-east-1", keys=KEYS):
    assert request.headers["Authorization"] == botocore_signature(request, service, region, keys)


def aws_answer(keys=KEYS):
    fields = {"AccessKeyId": keys.access_key, "SecretAccessKey": keys.secret_key}
    return fields | {"Token": keys.token or "", "Expiration": from_now(3600)}


def instance(request, keys=KEYS):
    if (request.command, request.route) == ("PUT", "/latest/api/token"):
        return (
            "imds-token" if request.headers["x-aws-ec2-metadata-token-ttl-seconds"] else (400, "")
        )
    if request.headers["x-aws-ec2-metadata-token"] != "imds-token":
        return 401, ""
    return {ROLES: "chat+role", ROLES + "chat+role": aws_answer(keys)}.get(request.route, (404, ""))


# The URL that is configured, and what is sent before and after the protocol's own path.
AWKWARD = [
    ("/openai/v1", "/openai/v1", ""),
    ("/model/us.claude-v1:0", "/model/us.claude-v1:0", ""),
    ("/arn%3Aaws%2Fprofile%2fx", "/arn%3Aaws%2Fprofile%2fx", ""),
    ("/a//b/./c/../d", "/a//b/d", ""),
    ("/caf%C3%A9/é/a%20b", "/caf%C3%A9/%C3%A9/a%20b", ""),
    ("/-._~!*(),=@+", "/-._~!*(),=@+", ""),
    ("/v1?b=2&a=1&B=3&a=0", "/v1", "?B=3&a=0&a=1&b=2"),
    ("/v1?a-b=1&a=2&a1=3", "/v1", "?a=2&a-b=1&a1=3"),
    ("/v1?flag&empty=&&x=a=b", "/v1", "?empty=&flag=&x=a%3Db"),
    ("/v1?q=a+b%2bc%20d/e:f%7E&p=100%", "/v1", "?p=100%25&q=a%20b%2Bc%20d%2Fe%3Af~"),
    ("/v1?%C3%A9=é&z=%00", "/v1", "?%C3%A9=%C3%A9&z=%00"),
]


@pytest.mark.parametrize("service", ["bedrock", "s3"])
def test_signatures_equal_botocores_for_awkward_paths_and_queries(nginx, model, service):
    names = [f"m{number}" for number in range(len(AWKWARD))]
    http = "".join(
        f'atp_model {name} {{ url "{origin(model)}{url}"; model m; '
        f"credentials cloud service={service}; }} atp_agent {name} {{ model {name}; }}"
        for name, (url, _, _) in zip(names, AWKWARD, strict=True)
    )
    api = nginx(
        http=http + "atp_credentials cloud { type aws; region eu-west-3; }",
        location=f"atp {' '.join(names)};",
        env=AWS_ENV,
    ).api()

    for name, (_, path, query) in zip(names, AWKWARD, strict=True):
        assert api.chat(team_id=name).ask("Ünïcode").outcome == "completed"
        assert model.requests[-1].path == f"{path}/chat/completions{query}"
        assert_signed(model.requests[-1], service, "eu-west-3")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_body_in_pieces_is_signed(start, model, protocol):
    chat = start("type aws;", f"protocol {protocol};", AWS_ENV).chat()
    picture = attach(chat, PNG, "cat.png")

    turn = chat.ask("Look", attachment_ids=[picture], headers={"Idempotency-Key": "1"})

    assert turn.outcome == "completed"
    assert base64.b64encode(PNG) in model.requests[0].raw
    assert "x-api-key" not in model.requests[0].headers
    assert_signed(model.requests[0])


@pytest.mark.parametrize(
    ("host", "service", "region"),
    [
        ("bedrock-runtime.eu-central-1.amazonaws.com", "bedrock", "eu-central-1"),
        ("bedrock-mantle.us-gov-west-1.api.aws:80", "bedrock-mantle", "us-gov-west-1"),
        ("vpce-1.bedrock-runtime.ap-south-1.vpce.amazonaws.com", "bedrock", "ap-south-1"),
        ("my-bucket-1.s3.amazonaws.com", "bedrock", "sa-east-1"),
    ],
)
def test_the_host_tells_service_and_region(start, model, host, service, region):
    """`host` is only a name: the connection goes to the URL, on loopback."""
    start("type aws;", f"host {host};", AWS_ENV | {"AWS_REGION": "sa-east-1"}).chat().ask()

    assert_signed(model.requests[0], service, region)


def test_a_redirect_is_signed_anew(start, model):
    model.reply(Status(307, "", {"Location": "/other:place/chat/completions?b&a=1"}))

    assert start("type aws;", env=AWS_ENV).chat().ask().outcome == "completed"

    assert model.requests[1].path == "/other:place/chat/completions?a=1&b="
    assert_signed(model.requests[1])


def test_aws_with_a_web_identity(start, issuer, model):
    issuer.answer = lambda _: (
        '<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/">'
        f"<Credentials>\n<SessionToken>\n{KEYS.token}\n</SessionToken>"
        f"<SecretAccessKey>{KEYS.secret_key}</SecretAccessKey>"
        f"<Expiration>{from_now(3600)}</Expiration><AccessKeyId>{KEYS.access_key}</AccessKeyId>"
        "</Credentials></AssumeRoleWithWebIdentityResponse>"
    )
    env = {"AWS_ROLE_ARN": ROLE, "AWS_WEB_IDENTITY_TOKEN_FILE": "jwt"}

    start(
        f"type aws; from workload; token_url {issuer.url};", "", env, {"jwt": "a.b.c"}
    ).chat().ask()

    assert issuer.requests[0].form == {
        "Action": "AssumeRoleWithWebIdentity",
        "Version": "2011-06-15",
        "RoleArn": ROLE,
        "RoleSessionName": "ngx_atp_module",
        "WebIdentityToken": "a.b.c",
    }
    assert "json" not in issuer.requests[0].headers["Accept"]
    assert_signed(model.requests[0])


@pytest.mark.parametrize(
    ("code", "failure"),
    [("AccessDenied", "model_access_denied"), ("Throttling", "model_unreachable")],
)
def test_an_error_of_sts_is_told_by_its_code(start, issuer, code, failure):
    error = f"<Error><Code>{code}</Code><Message>a.b.c</Message></Error>"
    issuer.answer = lambda _: (400, f"<ErrorResponse>{error}</ErrorResponse>")
    block = f"type aws; from workload; token_url {issuer.url}; role {ROLE}; token_file jwt;"
    node = start(block, files={"jwt": "a.b.c"})

    assert node.chat().ask().end.data["code"] == failure
    assert f"status 400 {code}" in node.log and "a.b.c" not in node.log


def test_aws_on_ecs(start, issuer, model):
    issuer.answer = lambda _: aws_answer()
    env = {"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "/v2/credentials/task"}

    start(f"type aws; from container {issuer.url}/;", env=env).chat().ask()

    assert issuer.requests[0].route == "/v2/credentials/task"
    assert_signed(model.requests[0])


def test_aws_with_a_pod_identity(start, issuer, model):
    issuer.answer = lambda _: aws_answer()
    env = {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{issuer.url}/v1/credentials",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "jwt",
    }

    start("type aws; from container;", "", env, {"jwt": "a.b.c"}).chat().ask()

    (asked,) = issuer.requests
    assert (asked.route, asked.headers["Authorization"]) == ("/v1/credentials", "a.b.c")
    assert_signed(model.requests[0])


def test_aws_on_an_instance_renews_after_a_403(start, issuer, model):
    newer = Credentials("ASIANEWER", "newer", "newer-token")
    issuer.answer = lambda request: instance(request, newer if model.requests else KEYS)
    model.reply(Status(403, {"message": "The security token included in the request is expired"}))

    assert start(f"type aws; from machine {issuer.url};").chat().ask().outcome == "completed"

    assert_signed(model.requests[0])
    assert_signed(model.requests[1], keys=newer)


def test_the_archive_takes_the_same_sources(nginx, issuer, bucket):
    issuer.answer = lambda request: instance(request, Credentials(KEY_ID, SECRET))
    http = bucket.config()["http"].replace("key_file aws.keys;", f"from machine {issuer.url};")

    attach(nginx(http=http, env=NO_PLATFORM).chat(), PNG, "cat.png")

    assert bucket.names() and len(issuer.requests) == 3


def test_a_service_is_not_asked_unless_it_is_named(start, issuer, model):
    env = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": issuer.url, "IDENTITY_ENDPOINT": issuer.url}
    node = start("type aws;", env=AWS_ENV | env)
    model.reply(Status(403, {}))

    assert node.chat().ask().outcome == "failed"

    status, output = node.test(env=NO_PLATFORM | env)
    assert status != 0 and "AWS_ACCESS_KEY_ID" in output and not issuer.requests


def test_google_with_a_service_accounts_key(start, issuer, model):
    files = {"account.json": service_account(f"{issuer.url}/token")}

    start(
        "type google;", "", {"GOOGLE_APPLICATION_CREDENTIALS": "account.json"}, files
    ).chat().ask()

    form = issuer.requests[0].form
    text = form["assertion"].rpartition(".")[0].encode()
    head, claims, signature = (
        base64.urlsafe_b64decode(part + "==") for part in form["assertion"].split(".")
    )
    public = serialization.load_pem_private_key(rsa_key().encode(), None).public_key()
    public.verify(signature, text, padding.PKCS1v15(), hashes.SHA256())
    claims = json.loads(claims)

    assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
    assert json.loads(head) == {"alg": "RS256", "typ": "JWT", "kid": "key-1"}
    assert claims == {
        "iss": "chat@p.iam.example",
        "scope": CLOUD_SCOPE,
        "aud": "https://oauth2.googleapis.com/token",
        "iat": pytest.approx(time.time(), abs=60),
        "exp": claims["iat"] + 3600,
    }
    assert model.requests[0].headers["Authorization"] == f"Bearer {token(1)}"


@pytest.mark.parametrize("impersonates", [False, True])
def test_google_with_a_workloads_token(start, issuer, model, impersonates):
    account = {
        "type": "external_account",
        "audience": "//iam.example/pools/1",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": f"{issuer.url}/v1/token",
        "credential_source": {"file": "jwt", "format": {"type": "text"}},
    }
    if impersonates:
        account["service_account_impersonation_url"] = f"{issuer.url}/chat:generateAccessToken"
    borrowed = {"accessToken": "borrowed", "expireTime": from_now(3600)}
    issuer.answer = lambda request: issuer.issue() if request.route == "/v1/token" else borrowed
    files = {"account.json": json.dumps(account), "jwt": "a.b.c"}

    start("type google; from workload; key_file account.json;", files=files).chat().ask()

    assert issuer.requests[0].form == {
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "audience": account["audience"],
        "scope": CLOUD_SCOPE,
        "subject_token": "a.b.c",
        "subject_token_type": account["subject_token_type"],
    }
    sent = model.requests[0].headers["Authorization"]
    assert sent == ("Bearer borrowed" if impersonates else f"Bearer {token(1)}")
    if impersonates:
        second = issuer.requests[1]
        assert second.headers["Authorization"] == f"Bearer {token(1)}"
        assert second.headers["Content-Type"] == "application/json"
        assert json.loads(second.body) == {"lifetime": "3600s", "scope": [CLOUD_SCOPE]}


def marks(body):
    return re.findall(r'"cache_control": (\{.*?\})', json.dumps(body))


def test_claude_on_vertex_from_the_metadata_server(start, issuer, model):
    url = f"{origin(model)}{VERTEX}/publishers/anthropic/models"
    block = f"protocol anthropic; url {url}; model claude-sonnet-4-5@20250929;"
    model.reply(Call("plan", {"plan": "1. Look."}))
    node = start(f"type google; from machine {issuer.url};", block, agent="tools plan;")

    assert node.chat().ask().outcome == "completed"

    (asked,) = issuer.requests
    assert asked.route == "/computeMetadata/v1/instance/service-accounts/default/token"
    assert asked.headers["Metadata-Flavor"] == "Google"
    for request in model.requests:
        assert request.path.endswith("/models/claude-sonnet-4-5@20250929:streamRawPredict")
        assert request.headers["Authorization"] == f"Bearer {token(1)}"
        assert request.body["messages"][-1]["content"][-1]["cache_control"] == {"type": "ephemeral"}
        assert len(marks(request.body)) == 2


@pytest.mark.parametrize(
    ("control", "expected"),
    [("null", []), ('{"ttl": "1h"}', ['{"type": "ephemeral", "ttl": "1h"}'])],
)
def test_bedrock_would_refuse_a_cache_mark_at_the_top(nginx, model, control, expected):
    block = f"""protocol anthropic; host bedrock-mantle.us-east-1.api.aws; key_file api.key;
                body '{{"cache_control": {control}}}';"""

    nginx(model=block, files={"api.key": "bedrock-api-key"}).chat().ask()

    (request,) = model.requests
    assert request.headers["x-api-key"] == "bedrock-api-key"
    assert "cache_control" not in request.body and marks(request.body) == expected


@pytest.mark.parametrize(
    ("path", "signed"), [(f"{VERTEX}/endpoints/openapi", True), ("/v1", False)]
)
def test_gemini_is_known_by_its_name_on_vertex(nginx, model, path, signed):
    model.reply(Call("plan", {"plan": "1. Look."}))
    block = f"url {origin(model)}{path}; model google/gemini-3-flash;"

    nginx(model=block, agent="tools plan;").chat().ask()

    assert (b"skip_thought_signature_validator" in model.requests[1].raw) == signed


@pytest.mark.parametrize(
    ("directives", "env", "proof"),
    [
        ("client_secret_file secret;", {}, {"client_secret": "a~b c&d"}),
        ("", {"AZURE_CLIENT_SECRET": "other"}, {"client_secret": "other"}),
        (
            "from workload;",
            {"AZURE_FEDERATED_TOKEN_FILE": "secret"},
            {
                "client_assertion": "a~b c&d",
                "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            },
        ),
    ],
)
def test_azure_at_entra(start, issuer, model, directives, env, proof):
    block = f"type azure; token_url {issuer.url}/tenant/oauth2/v2.0/token; {directives}"

    start(block, "", env | {"AZURE_CLIENT_ID": "app"}, {"secret": "a~b c&d"}).chat().ask()

    assert issuer.requests[0].form == proof | {
        "grant_type": "client_credentials",
        "client_id": "app",
        "scope": f"{AZURE_RESOURCE}/.default",
    }
    assert model.requests[0].headers["Authorization"] == f"Bearer {token(1)}"


def test_azure_on_a_machine_says_its_numbers_as_strings(start, issuer, model):
    issuer.lifetime = "1"
    chat = start(f"type azure; from machine {issuer.url}; client_id app;").chat()

    wait_until(lambda: chat.ask() and token(2) in model.requests[-1].headers["Authorization"])

    asked = issuer.requests[0]
    assert (asked.route, asked.headers["Metadata"]) == ("/metadata/identity/oauth2/token", "true")
    assert asked.query == {
        "api-version": "2018-02-01",
        "resource": AZURE_RESOURCE,
        "client_id": "app",
    }


def test_azure_in_a_container_says_only_when_a_token_expires(start, issuer, model):
    issuer.lifetime = None
    issuer.answer = lambda _: issuer.issue() | {"expires_on": str(int(time.time()) + 2)}
    env = {"IDENTITY_ENDPOINT": f"{issuer.url}/msi/token", "IDENTITY_HEADER": "guard"}
    chat = start("type azure; from container; scope https://ai.example/.default;", env=env).chat()

    wait_until(lambda: chat.ask() and token(2) in model.requests[-1].headers["Authorization"])

    asked = issuer.requests[0]
    assert (asked.route, asked.headers["X-IDENTITY-HEADER"]) == ("/msi/token", "guard")
    assert asked.query == {"api-version": "2019-08-01", "resource": "https://ai.example"}


CLIENT = "token_url http://127.0.0.1:1; client_id a; client_secret_file secret;"


@pytest.mark.parametrize(
    ("block", "use", "message"),
    [
        ("type aws; from machine;", "", "needs the URL of the machine's metadata service"),
        ("type aws; from container;", "", '"AWS_CONTAINER_CREDENTIALS_FULL_URI"'),
        ("type aws; from instance;", "", 'invalid value "instance"'),
        ("type aws; from keys http://127.0.0.1:1;", "", "takes a URL only with"),
        ("type aws; from workload; role r; token_file secret;", "", 'no "token_url"'),
        ("type aws; from workload; token_file secret;", "", 'needs "role", or the environment'),
        ("type aws; scope s;", "", '"scope" is of no use with "type aws" and "from keys"'),
        ("type google; from container;", "", 'type google cannot come from "container"'),
        ("type google; key_file other.json;", "", 'must be "service_account"'),
        ("type google; key_file keyless.json;", "", 'an RSA "private_key"'),
        ("type google; from workload; key_file other.json;", "", 'must be a "file" of text'),
        ("type azure; client_id a; client_secret_file secret;", "", 'no "token_url"'),
        ("type oauth; token_url http://127.0.0.1:1; client_id a;", "", 'no "client_secret_file"'),
        (f"type oauth; {CLIENT} client_secret_env PATH;", "", "not both"),
        (f"type oauth; {CLIENT}", "service=s3", "only for credentials of type aws"),
        (f"type oauth; {CLIENT}", "; key_file secret", 'a key or "credentials", not both'),
        (f"type oauth; {CLIENT}", "; header Authorization x", "already carries the key"),
        ("type aws; from machine http://127.0.0.1:1;", "; key_header k", 'no "key_header"'),
    ],
)
def test_a_mistake_is_named(lab, block, use, message):
    files = {
        "secret": "s",
        "other.json": '{"type": "external_account"}',
        "keyless.json": '{"type": "service_account", "client_email": "a", "private_key": "b"}',
    }
    node = lab.nginx(
        f"127.0.0.1:{lab.port()}",
        f"http://127.0.0.1:{lab.port()}/v1",
        start=False,
        http=f"atp_credentials cloud {{ {block} }}",
        model=f"credentials cloud {use};",
        files=files,
        env=NO_PLATFORM,
    )

    status, output = node.test()

    assert status != 0 and message in output
