"""How a block with a `url` reaches its server, seen through calls to a model."""

import base64
import contextlib
import re
import select
import socket
import socketserver
import ssl
import threading
import time
from pathlib import Path

import pytest

from harness import PEERS, TIMEOUT, wait_until
from harness.mcp import mcp_config, use
from harness.process import holds_port
from harness.tls import Authority
from scripted_model import Gate, Pause, Reset, Silence, Status


def answered(chat):
    return chat.ask("Hello").outcome == "completed"


def counts(*models):
    return [len(model.requests) for model in models]


def pool(*servers):
    """Configuration for a model behind an upstream{} with these servers."""
    lines = "".join(f"server {server}; " for server in servers)
    return {"http": f"upstream pool {{ zone pool 64k; {lines}}}", "model": "url http://pool/v1;"}


def front(model, listen, seen="-", more=""):
    """A server block that passes requests to the model, with `seen` as X-Seen."""
    return f"""server {{
        listen {listen}; {more}
        location / {{ proxy_set_header X-Seen "{seen}"; proxy_pass http://{model.address}; }}
    }}"""


def seen(model):
    return [request.headers["X-Seen"] for request in model.requests]


def presenting(issued):
    return f"ssl_certificate {issued.cert}; ssl_certificate_key {issued.key};"


def trusting(authority):
    return f"ssl_trusted_certificate {authority.cert};"


@pytest.fixture
def black_hole(lab):
    """Makes an address on which connecting hangs: its backlog is full."""

    def make(host, port):
        listener = socket.create_server((host, port), backlog=0)
        lab.cleanup(listener.close)
        lab.cleanup(socket.create_connection((host, port)).close)
        return f"{host}:{port}"

    return make


# The request


def test_the_urls_query_follows_the_path(nginx, model):
    assert answered(nginx(model="url @MODEL@/?api-version=2024-10-21&x=a%20b;").chat())
    assert model.wait().path == "/v1/chat/completions?api-version=2024-10-21&x=a%20b"


@pytest.mark.parametrize("source", ["key_file model.key;", "key_env MODEL_KEY;"])
def test_the_key_goes_as_a_bearer_token(nginx, model, source):
    node = nginx(model=source, files={"model.key": "\ufeffsk-1\r\n"}, env={"MODEL_KEY": "sk-1"})
    assert answered(node.chat())
    assert model.wait().headers.get_all("Authorization") == ["Bearer sk-1"]


def test_key_header_carries_the_bare_key(nginx, model):
    node = nginx(model="key_env MODEL_KEY; key_header api-key;", env={"MODEL_KEY": "sk-$1"})
    assert answered(node.chat())
    headers = model.wait().headers
    assert (headers["api-key"], headers["Authorization"]) == ("sk-$1", None)


def test_headers_name_the_caller_and_an_empty_one_is_left_out(nginx, model):
    node = nginx(model='header X-Who "${atp_user}_in $atp_chat_id"; header X-Groups $atp_groups;')
    alice, bob = node.chat("alice"), node.chat("bob")
    assert answered(alice) and answered(bob)

    first, second = (request.headers for request in model.requests)
    assert (first["X-Who"], first["X-Groups"]) == (f"alice_in {alice.id}", "staff")
    assert (second["X-Who"], second["X-Groups"]) == (f"bob_in {bob.id}", None)


def test_a_configured_header_replaces_the_modules_own(nginx, model):
    node = nginx(model="protocol anthropic; header Anthropic-Version 2099-01-01;")
    assert answered(node.chat())
    assert model.wait().headers.get_all("anthropic-version") == ["2099-01-01"]


def test_body_is_merged_into_the_request(nginx, model):
    assert answered(nginx(model="""body '{"temperature": 0.25}';""").chat())
    assert (model.wait().body["temperature"], model.wait().body["model"]) == (0.25, "scripted")


def test_a_long_history_arrives_whole_without_asking_to_continue(chat, model):
    model.respond(lambda request: "Noted.")
    texts = [f"{n} é " * 80_000 for n in range(3)]
    for text in texts:
        assert chat.ask(text).outcome == "completed"

    last = model.requests[-1]
    assert len(last.raw) > 1 << 20
    assert all(text.strip() in str(last.messages) for text in texts)
    assert last.headers["Expect"] is None


def test_libcurl_would_follow_a_redirect_to_another_origin(lab, chat, model):
    elsewhere = lab.model()
    model.respond(lambda _: [Status(307, {}, {"Location": f"{elsewhere.url}/chat/completions"})])
    assert not answered(chat)
    assert model.requests and not elsewhere.requests


def test_an_endless_response_head_is_cut_off(node, model):
    model.reply(Status(200, {}, {f"X-{n}": "x" * 1000 for n in range(100)}))
    assert answered(node.chat())
    assert counts(model) == [2]
    node.wait_log("head is too large")


@pytest.mark.parametrize(
    ("directives", "message"),
    [
        ("url ftp://127.0.0.1/v1;", 'invalid url scheme "ftp"'),
        ("url api.test/v1?key=hunter2;", 'invalid url "api.test/v1": it must start with http'),
        ("url http://me:hunter2@api.test/v1;", "holds credentials"),
        ("url http://pool:81/v1;", 'upstream "pool" may not have port 81'),
        ("host api.test/v1;", 'invalid host "api.test/v1"'),
        ("proxy http://me:hunter2@127.0.0.1:port;", 'invalid proxy "127.0.0.1:port"'),
        ("proxy ftp://127.0.0.1;", 'invalid proxy scheme "ftp"'),
        ("header X-Ip $remote_addr;", 'but not "$remote_addr"'),
        ('header X-Who "${atp_user";', "closing bracket"),
        ("header X-Who: me;", '"X-Who:"'),
        ("header Content-Length 0;", 'invalid header name "Content-Length"'),
        (r'header X-Key "hunter2\r\nX-More: 1";', "control character"),
        ("key_env MODEL_KEY; header authorization x;", "already carries the key"),
        ("ssl_trusted_certificate atp.keys;", "cannot load ssl_trusted_certificate"),
        ("ssl_certificate atp.keys; ssl_certificate_key atp.keys;", "cannot load ssl_certificate"),
    ],
)
def test_a_bad_endpoint_is_named_with_its_line_but_no_secret(nginx, directives, message):
    config = {**pool("127.0.0.1"), "model": directives, "env": {"MODEL_KEY": "hunter2"}}
    status, said = nginx(start=False, **config).test()
    assert status == 1
    assert message in said and "nginx.conf:" in said
    assert "hunter2" not in said


# Connections


def test_turns_share_a_connection_until_it_has_been_idle_for_a_while(node, model):
    assert answered(node.chat()) and answered(node.chat())
    (port,) = {request.port for request in model.requests}

    (worker,) = node.workers
    wait_until(lambda: not holds_port(worker, port), "the idle connection to close")


def test_a_connection_that_the_server_closed_costs_no_attempt(nginx, model):
    chat = nginx(model="retry_tries 1;").chat()
    assert answered(chat)
    model.hang_up()
    assert answered(chat)


def test_libcurl_would_resend_a_request_dropped_on_a_reused_connection(nginx, model):
    chat = nginx(model="retry_tries 2;").chat()
    assert answered(chat)

    model.respond(lambda _: [Reset()])
    assert not answered(chat)
    assert counts(model) == [1 + 2]
    assert model.requests[1].port == model.requests[0].port


def test_a_tool_that_offers_http2_is_called_once_and_without_it(lab, nginx, model, authority):
    port, issued = lab.port(), authority.issue()
    server = lab.spawn_node([PEERS / "refusing_http2.mjs", port, issued.cert, issued.key], port)
    node = nginx(**mcp_config(f"https://127.0.0.1:{port}/mcp", trusting(authority)))
    [told] = use(node.chat(), model, "pay")
    assert told.startswith("Error")
    assert server.log.count("refused") == 1 and "refused over HTTP/1.1" in server.log


def test_read_timeout_limits_a_silence_and_not_the_whole_answer(nginx, model):
    model.reply("Lost", Silence())
    model.reply(*["a", Pause(0.1)] * 10)
    turn = nginx(model="read_timeout 700ms;").chat().ask("Hello")
    assert (turn.text, len(turn.of("agent.retry"))) == ("a" * 10, 1)


@pytest.mark.parametrize(
    "limit",
    [{"connections": 32}, {"main": "worker_rlimit_nofile 40;"}],
    ids=["connections", "descriptors"],
)
def test_libcurl_would_blame_the_peer_or_crash_when_no_socket_is_free(nginx, model, limit):
    """The call waits while visitors hold all there is, and loses no try."""
    node = nginx(**limit, model="retry_tries 2; retry_delay 2s;")
    node.allow_log(r"worker_connections are not enough|Too many open files|worker_rlimit_nofile")
    full = re.compile(r"worker_connections are not enough(?!, reusing)|Too many open files")
    model.reply(gate := Gate(), Reset())
    model.reply("Hi")
    chat = node.chat()
    stream = chat.stream()
    turn_id = chat.send("Hello")
    gate.wait()

    with contextlib.ExitStack() as visitors:

        def visit():
            visitor = visitors.enter_context(socket.create_connection(("127.0.0.1", node.port)))
            with contextlib.suppress(ConnectionError):
                visitor.sendall(b"GET / HTTP/1.1\r\n")

        # To make room, nginx closes visitors whose first bytes it has not read yet.
        def crowd_in():
            refused = len(full.findall(node.log))
            wait_until(lambda: visit() or len(full.findall(node.log)) > refused, "a refusal")

        crowd_in()
        gate.release()
        stream.wait("agent.retry")
        crowd_in()
        time.sleep(3)  # past the pause before the second try
        assert len(model.requests) == 1

    turn = stream.turn(turn_id)
    assert (turn.text, len(turn.of("agent.retry")), len(model.requests)) == ("Hi", 1, 2)


def test_worker_shutdown_timeout_ends_a_call_in_flight(nginx, model):
    model.reply("Once", Silence())
    node = nginx(main="worker_shutdown_timeout 200ms;", http="atp_lease_time 1s;")
    chat = node.chat()
    turn = chat.send("Hello")
    request = model.wait()

    node.wait_gone(node.reload())
    assert request.hung_up.wait(5)
    assert chat.wait(turn).outcome == "completed"


# Peers of an upstream{}


def test_peers_share_the_calls_by_weight_and_the_backup_rests(lab, nginx, model):
    light, backup = lab.model(), lab.model()
    servers = (f"{model.address} weight=2", light.address, f"{backup.address} backup")
    chat = nginx(**pool(*servers)).chat()
    assert all(answered(chat) for _ in range(6))
    assert counts(model, light, backup) == [4, 2, 0]
    assert model.wait().headers["Host"] == "pool"


@pytest.mark.parametrize(
    "fault", [Status(503, {}), Reset(), Silence()], ids=["503", "reset", "silence"]
)
def test_a_peer_is_left_alone_after_max_fails(lab, nginx, model, fault):
    failing = lab.model()
    failing.respond(lambda _: [fault])
    config = pool(f"{failing.address} max_fails=2 fail_timeout=1h", f"{model.address} backup")
    config["model"] += "read_timeout 500ms;"

    chat = nginx(**config).chat()
    assert all(answered(chat) for _ in range(4))
    assert counts(failing, model) == [2, 4]


def test_a_retry_goes_to_the_next_peer_first(lab, nginx, model):
    heavy = lab.model()
    heavy.reply(Status(429, {}))
    assert answered(nginx(**pool(f"{heavy.address} weight=100", model.address)).chat())
    assert counts(heavy, model) == [1, 1]


def test_peers_that_refuse_or_hang_are_passed_over(lab, nginx, model, black_hole):
    servers = (f"127.0.0.1:{lab.port()}", black_hole("127.0.0.1", lab.port()))
    config = pool(*servers, f"{model.address} backup")
    config["model"] += "connect_timeout 300ms;"

    node = nginx(**config)
    assert answered(node.chat())
    assert node.log.count("upstream server temporarily disabled") == 2


def test_a_retry_is_still_sent_when_every_peer_has_just_failed(lab, nginx, model):
    other = lab.model()
    model.reply(Status(503, {}))
    other.reply(Status(503, {}))
    assert answered(nginx(**pool(model.address, other.address)).chat())
    assert sorted(counts(model, other)) == [1, 2]


def test_a_peer_at_max_conns_gets_no_more_until_a_call_is_cancelled(lab, nginx, model):
    backup = lab.model()
    model.reply("Once", Silence())
    node = nginx(**pool(f"{model.address} max_conns=1", f"{backup.address} backup"))
    held = node.chat()
    turn = held.send("Hello")
    model.wait()

    assert answered(node.chat())
    assert counts(model, backup) == [1, 1]

    held.cancel()
    held.wait(turn)
    assert answered(node.chat())
    assert counts(model, backup) == [2, 1]


def test_a_peer_may_be_a_unix_socket(nginx, model):
    config = pool("unix:@DIR@/model.sock")
    config["http"] += front(model, "unix:@DIR@/model.sock", "$server_addr")
    node = nginx(**config)
    assert answered(node.chat())
    assert seen(model) == [f"unix:{node.dir}/model.sock"]


# TLS


@pytest.fixture
def secure(lab, nginx, model, authority):
    """Starts an nginx whose model is behind a certificate for api.test."""

    def start(directives, seen="-", listen="", server=""):
        address = f"127.0.0.1:{lab.port()}"
        server += presenting(authority.issue("api.test"))
        return nginx(
            http=front(model, f"{address} ssl {listen}", seen, server),
            model=f"url https://{address}/v1; {directives}",
        )

    return start


def test_host_is_the_name_for_the_header_sni_and_the_certificate(secure, model, authority):
    node = secure(f"host api.test; {trusting(authority)}", "$http_host $ssl_server_name")
    assert answered(node.chat())
    assert seen(model) == ["api.test api.test"]


def test_a_certificate_for_another_name_gets_no_request(secure, model, authority):
    node = secure(f"host other.test; {trusting(authority)}")
    assert not answered(node.chat())
    assert not model.requests
    node.wait_log("certificate.*other.test")


@pytest.mark.parametrize("own_list", [False, True])
def test_a_certificate_from_an_unknown_authority_gets_no_request(lab, secure, model, own_list):
    node = secure("host api.test;" + trusting(Authority(lab.directory("ca"))) * own_list)
    assert not answered(node.chat())
    assert not model.requests
    node.wait_log("certificate problem")


def test_the_systems_authorities_are_trusted_by_default(lab, nginx, authority):
    model = lab.model(tls=authority.server_context())
    node = nginx(model=f"url {model.url};", env={"SSL_CERT_FILE": str(authority.cert)})
    assert answered(node.chat())


def test_ssl_verify_off_accepts_any_certificate(secure):
    assert answered(secure("ssl_verify off;").chat())


def test_libcurl_would_read_the_key_of_a_client_certificate_in_the_worker(secure, model, authority):
    issued = authority.issue("gateway")
    node = secure(
        f"host api.test; {trusting(authority)} {presenting(issued)}",
        "$ssl_client_s_dn",
        server=f"ssl_verify_client on; ssl_client_certificate {authority.cert};",
    )
    issued.key.unlink()
    issued.cert.unlink()

    assert answered(node.chat())
    assert seen(model) == ["CN=gateway"]


def test_a_client_certificate_can_be_asked_for_after_the_handshake(lab, nginx, authority):
    context = authority.server_context()
    context.load_verify_locations(authority.cert)
    context.verify_mode = ssl.CERT_REQUIRED
    context.post_handshake_auth = True
    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(TIMEOUT)
    lab.cleanup(listener.close)
    url = f"https://127.0.0.1:{listener.getsockname()[1]}/v1"
    node = nginx(model=f"url {url}; {trusting(authority)} {presenting(authority.issue('gate'))}")
    node.chat().send()

    with context.wrap_socket(listener.accept()[0], server_side=True) as server:
        assert server.recv(5) == b"POST " and server.getpeercert() is None
        server.verify_client_post_handshake()
        server.do_handshake()
        server.settimeout(0.05)

        def presented():
            with contextlib.suppress(TimeoutError):
                server.recv(65536)
            with contextlib.suppress(ValueError):  # it is halfway through the exchange
                return server.getpeercert()

        assert wait_until(presented)["subject"] == ((("commonName", "gate"),),)


def test_a_key_that_does_not_fit_the_certificate_fails_the_configuration(nginx, authority):
    cert, key = authority.issue("one").cert, authority.issue("two").key
    node = nginx(model=f"ssl_certificate {cert}; ssl_certificate_key {key};", start=False)
    status, said = node.test()
    assert status == 1
    assert f'cannot load ssl_certificate_key "{key}"' in said


def test_libcurl_would_lend_a_connection_to_a_model_that_distrusts_it(lab, nginx, authority):
    model = lab.model(tls=authority.server_context())
    model.reply(Status(404, {}))
    node = nginx(
        model=f"url {model.url}; {trusting(authority)} fallback wary;",
        http=f"atp_model wary {{ url {model.url}; model scripted; retry_tries 1; }}",
    )
    assert not answered(node.chat())
    assert counts(model) == [1]


def test_a_resumed_session_does_not_excuse_the_wrong_name(secure, model, authority):
    wrong = f"host other.test; retry_tries 3; {trusting(authority)}"
    chat = secure(wrong, server="ssl_session_cache shared:sessions:1m;").chat()
    assert not answered(chat)
    assert not answered(chat)
    assert counts(model) == [0]


def test_a_model_that_offers_http2_gets_a_kept_connection_for_each_call(secure, model, authority):
    way = "$server_protocol $ssl_session_reused $connection"
    node = secure(f"host api.test; {trusting(authority)}", way, "http2", "ssl_protocols TLSv1.3;")
    assert answered(node.chat())

    for asked in (6, 11):
        gate = Gate()
        model.respond(lambda request, gate=gate: [gate, *[request.prompt * 5000] * 4])
        chats = [node.chat() for _ in range(5)]
        turns = [chat.send(str(n)) for n, chat in enumerate(chats)]
        model.wait(asked)
        gate.release()

        for n, chat in enumerate(chats):
            assert chat.wait(turns[n]).text == str(n) * 20_000

    # Only the first connection has had a full handshake.
    ways = sorted(way.rpartition(" ")[0] for way in set(seen(model)))
    assert ways == ["HTTP/1.1 ."] + ["HTTP/1.1 r"] * 4


# Proxies


class Tunnel(socketserver.StreamRequestHandler):
    """Answers any CONNECT with a connection to the server's one `target`."""

    def handle(self):
        self.server.heads.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
        with socket.create_connection(self.server.target) as far, contextlib.suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


def test_plain_http_goes_through_the_proxy_whatever_no_proxy_says(nginx, model):
    node = nginx(
        model=f"url http://api.test/v1; proxy http://me:p%40ss@{model.address};",
        main="env no_proxy=*;",
    )
    assert answered(node.chat())
    assert model.wait().path == "http://api.test/v1/chat/completions"
    credentials = model.wait().headers["Proxy-Authorization"].removeprefix("Basic ")
    assert base64.b64decode(credentials) == b"me:p@ss"


def test_https_is_tunnelled_and_the_proxy_sees_no_key(lab, nginx, authority):
    model = lab.model(tls=authority.server_context("api.test"))
    proxy = socketserver.TCPServer(("127.0.0.1", 0), Tunnel)
    proxy.heads, proxy.target = [], ("127.0.0.1", model.port)
    lab.cleanup(proxy.server_close)
    threading.Thread(target=proxy.handle_request, daemon=True).start()

    node = nginx(
        model=f"""url https://api.test/v1; proxy http://127.0.0.1:{proxy.server_address[1]};
            key_env MODEL_KEY; {trusting(authority)}""",
        env={"MODEL_KEY": "hunter2"},
    )
    assert answered(node.chat())
    (head,) = proxy.heads
    assert head.startswith("CONNECT api.test:443 ") and "hunter2" not in head


@pytest.mark.parametrize("trusted", [True, False])
def test_an_https_proxy_is_verified_even_with_ssl_verify_off(lab, nginx, authority, trusted):
    proxy = lab.model(tls=authority.server_context())
    directives = f"url http://api.test/v1; proxy https://{proxy.address}; ssl_verify off;"
    assert answered(nginx(model=directives + trusting(authority) * trusted).chat()) == trusted
    assert counts(proxy) == [trusted]


def test_no_proxy_is_taken_from_the_environment(lab, nginx, model):
    proxy = lab.model()
    names = ("http_proxy", "all_proxy", "ALL_PROXY")
    node = nginx(main="".join(f"env {name}=http://{proxy.address};" for name in names))
    assert answered(node.chat())
    assert counts(model, proxy) == [1, 0]


def test_a_failure_logs_no_credentials(lab, nginx):
    node = nginx(
        model=f"""url http://api.test/v1?key=hunter2; key_env MODEL_KEY;
            proxy http://me:hunter2@127.0.0.1:{lab.port()};""",
        env={"MODEL_KEY": "hunter2"},
    )
    assert not answered(node.chat())
    node.wait_log("Failed to connect")
    assert "hunter2" not in node.log


# Names


@pytest.fixture
def named(lab, nginx, model, names):
    """Starts an nginx whose model is api.test, and answers on 127.0.0.1 and 127.0.0.2."""
    port = lab.port()

    def start(directives="", **config):
        return nginx(
            http=front(model, f"127.0.0.1:{port}", "$server_addr", f"listen 127.0.0.2:{port};"),
            model=f"url http://api.test:{port}/v1; {directives}",
            env=names.env,
            **config,
        )

    start.port = port
    return start


def test_the_configuration_is_checked_without_dns(named, names):
    assert named(start=False).test()[0] == 0
    assert names.lookups == []


def test_a_changed_address_is_followed_without_a_reload(named, names, model):
    names.point("127.0.0.1")
    node = named()
    assert answered(node.chat())

    names.point("127.0.0.2")
    connection = f" 0100007F:{named.port:04X} 01 "
    wait_until(lambda: connection not in Path("/proc/net/tcp").read_text(), "an idle close")
    assert answered(node.chat())
    assert seen(model) == ["127.0.0.1", "127.0.0.2"]


def test_a_burst_of_calls_shares_a_few_lookups(named, names):
    names.point("127.0.0.1", delay_ms=1000)
    node = named("retry_tries 1;")

    turns = [(chat, chat.send()) for chat in [node.chat() for _ in range(30)]]

    assert {chat.wait(turn_id).outcome for chat, turn_id in turns} == {"completed"}
    assert len(names.lookups) <= 8


def test_an_address_that_refuses_is_looked_up_again_at_once(named, names):
    names.point("127.0.0.3")
    chat = named("retry_tries 1;").chat()
    assert not answered(chat)

    names.point("127.0.0.1")
    assert answered(chat)


def test_libcurl_would_stall_before_a_names_next_address(named, names, model, black_hole):
    black_hole("127.0.0.4", named.port)
    names.point("127.0.0.3", "127.0.0.4", "127.0.0.2")
    assert answered(named("retry_tries 1; connect_timeout 2s;").chat())
    assert seen(model) == ["127.0.0.2"]


def test_libcurl_would_wait_for_a_hanging_lookup_at_a_timeout_cancel_or_exit(named, names):
    names.point("127.0.0.1", delay_ms=600_000)
    node = named("retry_tries 1; connect_timeout 200ms;")
    assert not answered(node.chat())

    node.wait_gone(node.reload(model=f"url http://api.test:{named.port}/v1; connect_timeout 1h;"))
    chat = node.chat()
    turn = chat.send("Hello")
    wait_until(lambda: len(names.lookups) == 2, "the second lookup")
    chat.cancel()
    assert chat.wait(turn).outcome == "cancelled"

    node.stop(graceful=True)
