"""A page in headless Chromium, driven over the DevTools protocol."""

import asyncio
import base64
import json
import os
import shutil
from contextlib import contextmanager

import aiohttp
import pytest

from tests.ecosystem.programs.running import free_ports, running
from tests.ecosystem.programs.web import answers, fetch_json
from tests.pipeline.harness.backend import eventually
from tests.render.test_html import FLAGS

PATIENCE = 300
LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Page:
    def __init__(self, runner, socket):
        self._run, self._socket, self._calls = runner.run, socket, 0

    def call(self, method, **params):
        self._calls += 1
        self._run(self._socket.send_json({"id": self._calls, "method": method, "params": params}))
        while (reply := self._run(self._socket.receive_json(timeout=PATIENCE))).get("id") != self._calls:
            pass
        return reply.get("result", {})  # A call fails while the page is being replaced.

    def evaluate(self, script):
        return self.call("Runtime.evaluate", expression=script, returnByValue=True).get("result", {}).get("value")

    def open(self, url, width=1400, height=800):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Page.navigate", url="about:blank")
        self.call("Page.navigate", url=url)

    def text(self):
        return self.evaluate("document.body.innerText") or ""

    def shows(self, *phrases):
        """Wait until the page has rendered them all."""
        try:
            eventually(lambda: all(map(self.text().__contains__, phrases)), PATIENCE)
        except AssertionError:
            pytest.fail(f"the page does not show {phrases}:\n{self.text()}")

    def click(self, phrase):
        """On the first text that starts so."""
        path = json.dumps(f"//body//*[text()[starts-with(., {json.dumps(phrase)})]]")
        script = f"document.evaluate({path}, document).iterateNext().click(), true"
        eventually(lambda: self.evaluate(script), PATIENCE)

    def screenshot(self, path, **area):
        """Of the whole window, or of `x`, `y`, `width` and `height`."""
        clip = {"clip": area | {"scale": 1.5}} if area else {}
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot", **clip)["data"]))


@contextmanager
def chromium(folder):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on PATH")
    (port,) = free_ports(1)
    options = [f"--user-data-dir={folder / 'profile'}", f"--remote-debugging-port={port}"]
    command = [program, *FLAGS, *LOOPBACK_ONLY, *options, *["--no-sandbox"] * (os.geteuid() == 0), "about:blank"]
    targets = f"http://127.0.0.1:{port}/json"

    def tabs():
        return answers(targets) and [target for target in fetch_json(targets) if target["type"] == "page"]

    async def connect():
        session = aiohttp.ClientSession()
        return session, await session.ws_connect(tabs()[0]["webSocketDebuggerUrl"], max_msg_size=0)

    with running(command, folder / "chromium.log", tabs), asyncio.Runner() as runner:
        session, socket = runner.run(connect())
        try:
            yield Page(runner, socket)
        finally:
            runner.run(session.close())
