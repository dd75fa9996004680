"""Drives the system's Firefox over WebDriver BiDi. Playwright can drive only a Firefox of its own."""

import itertools
import json
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.support.servers import Process, free_port, program

_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 1,
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.socks_port": 1,
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


@contextmanager
def firefox_on(folder, url):
    """Yields a function that evaluates JavaScript in that page. The browser can reach only loopback."""
    (profile := folder / "firefox").mkdir()
    lines = (f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    port, numbers = free_port(), itertools.count()
    command = ["env", f"HOME={profile}", program("firefox-esr"), "--headless", "--profile", profile]
    with (
        Process([*command, "--remote-debugging-port", port], folder / "firefox.log", port),
        connect(f"ws://127.0.0.1:{port}/session", proxy=None, open_timeout=60) as socket,
    ):

        def ask(method, **parameters):
            socket.send(json.dumps({"id": next(numbers), "method": method, "params": parameters}))
            answer = json.loads(socket.recv(90))
            assert answer["type"] == "success", answer
            return answer["result"]

        ask("session.new", capabilities={})
        tab = ask("browsingContext.create", type="tab")["context"]
        ask("browsingContext.navigate", context=tab, url=url, wait="complete")
        target = {"target": {"context": tab}, "awaitPromise": False}
        yield lambda expression: ask("script.evaluate", expression=expression, **target)["result"].get(
            "value"
        )
