"""A tab of Debian's Firefox, by WebDriver BiDi. Playwright needs commands that an ESR lacks."""

import base64
import json
import os
import shutil
from contextlib import ExitStack
from itertools import count

from websockets.sync.client import connect

from .process import TIMEOUT, wait_until

ENTER, ESCAPE = "\ue007", "\ue00c"

# It is to talk to the test's nginx alone, so it can look no name up, and starts nothing by itself.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.region.update.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "ui.prefersReducedMotion": 1,
    # without a screen it would say that there is no mouse
    "ui.primaryPointerCapabilities": 6,
}

REPORT_VIOLATIONS = """() => addEventListener('securitypolicyviolation',
    (event) => console.error(`CSP: ${event.violatedDirective} ${event.blockedURI}`))"""

FIND = """(selector, text) => [...document.querySelectorAll(selector)].find((node) =>
    node.checkVisibility() && (node.ariaLabel ?? node.textContent).includes(text))"""

# a page that has just grown scrolls to its end a frame later
IS_STILL = f"""async (selector, text) => {{
    const place = () => JSON.stringify(({FIND})(selector, text)?.getBoundingClientRect());
    const before = place();
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
    return before !== undefined && place() === before;
}}"""


class Firefox:
    """`errors` has what the page's scripts threw, and its breaches of the CSP."""

    def __init__(self, lab):
        name = os.environ.get("ATP_FIREFOX", "firefox-esr")
        assert shutil.which(name), f"{name} is not installed; scripts/test browser installs it"

        profile, port = lab.directory("firefox"), lab.port()
        lines = (
            f'user_pref("{key}", {json.dumps(value)});\n' for key, value in PREFERENCES.items()
        )
        (profile / "user.js").write_text("".join(lines))
        argv = [name, "--headless", "--profile", profile, "--remote-debugging-port", port]
        env = {"PATH": os.environ["PATH"], "HOME": str(profile)}
        process = lab.spawn(argv, port, timeout=3 * TIMEOUT, env=env)
        wait_until(lambda: "WebDriver BiDi listening" in process.log, "Firefox")

        self.errors = []
        self._ids = count()
        stack = ExitStack()
        lab.cleanup(stack.close)
        address = f"ws://127.0.0.1:{port}/session"
        self._socket = stack.enter_context(connect(address, proxy=None, max_size=None))

        self._call("session.new", capabilities={})
        self._call("script.addPreloadScript", functionDeclaration=REPORT_VIOLATIONS)
        self._tab = self._call("browsingContext.getTree")["contexts"][0]["context"]
        self._call("session.subscribe", events=["log.entryAdded"], contexts=[self._tab])

    def _call(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))

        while (message := json.loads(self._socket.recv(3 * TIMEOUT))).get("id") != number:
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def _run(self, function, *texts):
        reply = self._call(
            "script.callFunction",
            functionDeclaration=function,
            arguments=[{"type": "string", "value": text} for text in texts],
            target={"context": self._tab},
            awaitPromise=True,
        )
        assert reply["type"] == "success", reply
        return reply["result"]

    def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._call("input.performActions", context=self._tab, actions=[source])

    def open(self, url):
        self._call("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def reload(self):
        self._call("browsingContext.reload", context=self._tab, wait="complete")

    def find(self, selector, text=""):
        """Waits for a visible element whose label, or else text, has that in it."""
        found = wait_until(
            lambda: self._run(FIND, selector, text).get("sharedId"), f"{selector} {text}"
        )
        return {"sharedId": found}

    def wait_count(self, selector, number):
        function = "(selector) => document.querySelectorAll(selector).length"
        wait_until(lambda: self._run(function, selector)["value"] == number, f"{number} {selector}")

    def click(self, selector, text=""):
        wait_until(lambda: self._run(IS_STILL, selector, text)["value"], f"{selector} {text}")
        origin = {"type": "element", "element": self.find(selector, text)}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [move, *press])

    def type(self, keys):
        self._act("key", [{"type": t, "value": key} for key in keys for t in ("keyDown", "keyUp")])

    def choose_file(self, selector, path):
        node = self._run("(selector) => document.querySelector(selector)", selector)
        element = {"sharedId": node["sharedId"]}
        self._call("input.setFiles", context=self._tab, element=element, files=[str(path)])

    def screenshot(self, path):
        picture = self._call("browsingContext.captureScreenshot", context=self._tab)
        path.write_bytes(base64.b64decode(picture["data"]))
