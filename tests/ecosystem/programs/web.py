"""Ask a program on loopback over HTTP."""

import json
from contextlib import suppress
from http.client import HTTPException
from urllib.request import ProxyHandler, Request, build_opener

from tests.pipeline.harness.backend import PATIENCE


def fetch(url, body=None, headers=None):
    with build_opener(ProxyHandler({})).open(Request(url, body, headers or {}), timeout=PATIENCE) as response:
        return response.read()


def fetch_json(url, body=None, headers=None):
    posted = None if body is None else json.dumps(body).encode()
    return json.loads(fetch(url, posted, {"Content-Type": "application/json", **(headers or {})}))


def answers(url):
    with suppress(OSError, HTTPException):
        fetch(url)
        return True
    return False
