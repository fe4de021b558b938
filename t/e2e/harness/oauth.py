"""A scripted OAuth issuer, an MCP server that wants its tokens, and a browser without a page."""

import base64
import hashlib
import json
import re
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx

from .mcp import mcp_config
from .process import TIMEOUT

SITE = "https://chat.example.test"
CALLBACK = f"{SITE}/oauth/callback"
CALLBACK_LOCATION = f"location /oauth/callback/ {{ atp_oauth_callback {CALLBACK}; }}"
COOKIE_USER = "atp_user $cookie_user;"


def oauth_config(url, parameters="", directives="", identity="", callback=CALLBACK, **config):
    """The keywords for an nginx whose source "crm" has `oauth`."""
    location = CALLBACK_LOCATION.replace(CALLBACK, callback)
    server = identity + location + config.pop("server", "")
    return mcp_config(url, f"oauth {parameters}; {directives}", server=server, **config)


def query(url):
    return dict(parse_qsl(urlsplit(url).query))


class Browser:
    """Keeps cookies and follows redirects. To it, SITE is the node."""

    def __init__(self, node, user=None, headers=None):
        self.node = node
        self.headers = headers or {}
        self.cookies = {"user": user} if user else {}

    def get(self, url):
        ours = url.startswith(SITE)
        url = url.replace(SITE, self.node.origin, 1) if ours else url
        assert urlsplit(url).hostname in {"127.0.0.1", "localhost"}
        cookie = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        headers = {"Cookie": cookie} if ours and cookie else {}
        headers |= self.headers if ours else {}
        reply = httpx.get(url, headers=headers, timeout=TIMEOUT, verify=False, trust_env=False)
        for line in reply.headers.get_list("Set-Cookie"):
            name, value = line.split(";")[0].split("=", 1)
            self.cookies[name] = value
        return reply

    def next(self, url):
        return self.get(url).headers["Location"]

    def open(self, url):
        while (reply := self.get(url)).is_redirect:
            url = reply.headers["Location"]
        return reply


def code_on(page):
    return re.search(r"<code>(.+?)</code>", page.text)[1]


def sign_in(node, url, user="alice", source="crm"):
    """Follows a link as a user with a key does."""
    page = Browser(node).open(url)
    assert page.status_code == 200, page.text
    node.api(user).put(f"/connections/{source}", {"code": code_on(page)}, status=204)


def connect(node, user="alice", source="crm"):
    sign_in(node, node.api(user).post(f"/connections/{source}").json["url"], user, source)


def connected(api):
    return [entry["source"] for entry in api.get("/connections").json["data"] if entry["connected"]]


class Issuer:
    """Grants whatever is asked, and takes each code and refresh token once.

    `on_token` sees each token request's form first, and may return a status and a body.
    """

    def __init__(self, lab):
        port = lab.port()
        self.url = f"http://127.0.0.1:{port}"
        self.metadata = {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "registration_endpoint": f"{self.url}/register",
            "code_challenge_methods_supported": ["S256"],
        }
        self.lifetime = 3600
        self.refreshes = True
        self.on_token = lambda form: None
        self.moved = {}  # a status and an address, by path
        self.paths = []
        self.authorizations = []
        self.token_requests = []
        self.clients = {}
        self.secrets = []  # every code, token and client secret that it has made
        self.access = {}  # the scopes of each valid token
        self.grants = {}  # the authorization behind each valid code or refresh token
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
                status, content = owner._serve(self.path, self.headers, body)
                self.send_response(status)
                if status // 100 == 3:
                    self.send_header("Location", content)
                self.end_headers()
                self.wfile.write(json.dumps(content).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            def handle_error(self, *_):
                pass  # a test has killed the worker that was asking

        server = Server(("127.0.0.1", port), Handler)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        lab.cleanup(server.server_close)
        lab.cleanup(server.shutdown)

    @property
    def refresh_requests(self):
        return [form for form in self.token_requests if form["grant_type"] == "refresh_token"]

    def guard(self, mcp, open_methods=(), scopes=None):
        """Has the server refuse requests without a token, or without a tool's scope."""
        self.resource = {"resource": mcp.url, "authorization_servers": [self.url]}
        self.challenge = 'Bearer realm="a, b=c", scope="read"'

        def intercept(request):
            token = (request.headers["Authorization"] or "").removeprefix("Bearer ")
            needed = (scopes or {}).get(request.params.get("name"))
            if request.path == "/.well-known/oauth-protected-resource/mcp":
                request.reply(200, self.resource)
            elif request.path != "/mcp":
                request.reply(404)
            elif request.method in open_methods:
                pass
            elif token not in self.access:
                request.reply(401, headers={"WWW-Authenticate": self.challenge})
            elif needed and needed not in self.access[token]:
                challenge = f'Bearer error="insufficient_scope", scope="{needed}"'
                request.reply(403, headers={"WWW-Authenticate": challenge})

        mcp.intercept = intercept

    def _secret(self):
        self.secrets.append(secrets.token_urlsafe(24))
        return self.secrets[-1]

    def _serve(self, target, headers, body):
        self.paths.append(path := urlsplit(target).path)
        if path in self.moved:
            return self.moved[path]
        match path:
            case "/.well-known/oauth-authorization-server":
                return 200, self.metadata
            case "/register":
                client = f"client-{secrets.token_hex(4)}"
                self.clients[client] = self._secret()
                return 201, {"client_id": client, "client_secret": self.clients[client]}
            case "/authorize":
                self.authorizations.append(asked := query(target))
                self.grants[code := self._secret()] = asked
                answer = urlencode({"code": code, "state": asked["state"]})
                return 302, f"{asked['redirect_uri']}?{answer}"
            case "/token":
                self.token_requests.append(form := dict(parse_qsl(body)))
                return self.on_token(form) or self._token(form, headers["Authorization"])
        return 404, {}

    def _token(self, form, basic):
        client, secret = form.get("client_id"), form.get("client_secret")
        if basic:
            client, secret = base64.b64decode(basic.removeprefix("Basic ")).decode().split(":")
        if client not in self.clients or self.clients[client] != secret:
            return 401, {"error": "invalid_client"}

        asked = self.grants.pop(form.get("code") or form["refresh_token"], None)
        digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        proof = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        if not asked or ("code" in form and proof != asked["code_challenge"]):
            return 400, {"error": "invalid_grant"}

        tokens = {"access_token": self._secret(), "expires_in": self.lifetime}
        self.access[tokens["access_token"]] = asked.get("scope", "").split()
        if self.refreshes:
            tokens["refresh_token"] = self._secret()
            self.grants[tokens["refresh_token"]] = asked
        return 200, tokens
