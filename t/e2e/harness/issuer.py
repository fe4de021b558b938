"""A stand-in for token endpoints and for the credential services of containers and machines."""

import functools
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from .process import TIMEOUT

# So that nothing of the machine that runs the tests can stand in for a test's own values.
NO_PLATFORM = dict.fromkeys(
    [
        *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ROLE_ARN"),
        *("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_WEB_IDENTITY_TOKEN_FILE"),
        *("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
        *("AWS_CONTAINER_AUTHORIZATION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
        *("AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET", "AZURE_FEDERATED_TOKEN_FILE"),
        *("IDENTITY_ENDPOINT", "IDENTITY_HEADER", "GOOGLE_APPLICATION_CREDENTIALS"),
    ],
    "",
)


def token(number):
    return f"issued-{number}-0123456789abcdef"


def from_now(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + seconds))


@functools.cache
def rsa_key():
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8)
    key = rsa.generate_private_key(65537, 2048)
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


def service_account(token_url):
    """The key file of one at Google."""
    fields = {"type": "service_account", "client_email": "chat@p.iam.example"}
    return json.dumps(
        fields | {"private_key_id": "key-1", "private_key": rsa_key(), "token_uri": token_url}
    )


class Issuer(ThreadingHTTPServer):
    """Answers with `token(1)`, `token(2)` and so on, unless `answer` is replaced.

    That is a function of the request, which has `command`, `route`, `query`, `headers`, `body`
    and `form`. It returns a body, a status and a body, or None to hang up. While `open` is
    clear, requests wait.
    """

    daemon_threads = True

    def __init__(self, lab):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests = []
        self.issued = 0
        self.lifetime = 3600
        self.answer = self.issue
        self.open = threading.Event()
        self.open.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        lab.cleanup(self.server_close)
        lab.cleanup(self.shutdown)
        lab.cleanup(self.open.set)

    def issue(self, _request=None):
        self.issued += 1
        return {"access_token": token(self.issued), "expires_in": self.lifetime}

    def block(self, name="company"):
        """Credentials of type oauth that ask here. They need a file `client.secret`."""
        return f"""atp_credentials {name} {{
            type oauth; token_url {self.url}/token;
            client_id chat; client_secret_file client.secret;
        }}"""

    def handle_error(self, *_):
        """nginx hangs up on a slow answer."""


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        url = urlsplit(self.path)
        self.route, self.query = url.path, dict(parse_qsl(url.query))
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.form = dict(parse_qsl(self.body))

        self.server.requests.append(self)
        self.server.open.wait(TIMEOUT)

        answer = self.server.answer(self)
        if answer is None:
            return
        status, body = answer if isinstance(answer, tuple) else (200, answer)
        content = (body if isinstance(body, str) else json.dumps(body)).encode()

        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = serve  # noqa: N815

    def log_message(self, *_):
        pass
