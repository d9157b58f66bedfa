"""A gateway in a thread or as the real command, and what the tests say to it."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time

import httpx2
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from guardrail.gateway.server import configure, listen
from tests.helpers.callers import EVIDENCE, MESSAGES, QUESTION

ROUTES = {
    "chat": ("/v1/chat/completions", {"messages": MESSAGES}),
    "responses": ("/v1/responses", {"input": QUESTION}),
    "anthropic": ("/v1/messages", {"messages": MESSAGES, "max_tokens": 99}),
}
HTTP = httpx2.Client(timeout=30, limits=httpx2.Limits(max_keepalive_connections=0))
COMMAND = [sys.executable, "-m", "guardrail"]


def body_for(api="chat", **fields):
    return {"model": "scripted", "evidence": EVIDENCE, **ROUTES[api][1], **fields}


def events_in(text):
    return [json.loads(data) for data in re.findall(r"(?m)^data: (\{.*)$", text)]


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


class Reachable:
    """With `root` and `url` as a `Provider` has them, so that the same clients can be pointed at either."""

    def __init__(self, port):
        self.port = port
        self.root = f"http://127.0.0.1:{port}"
        self.url = f"{self.root}/v1"

    def ask(self, api="chat", headers=None, **fields):
        return self.post(ROUTES[api][0], body_for(api, **fields), headers)

    def stream(self, api="chat", **fields):
        return HTTP.stream("POST", self.root + ROUTES[api][0], json=body_for(api, stream=True, **fields))

    def post(self, path, body, headers=None):
        content = body if isinstance(body, str) else json.dumps(body)
        headers = {"content-type": "application/json", **(headers or {})}
        return HTTP.post(self.root + path, content=content, headers=headers)

    def get(self, path, headers=None):
        return HTTP.get(self.root + path, headers=headers)

    def connect(self, sent=b"", *, buffer=None):
        connection = socket.socket()
        if buffer:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, buffer)
        connection.settimeout(20)
        connection.connect(("127.0.0.1", self.port))
        connection.sendall(sent)
        return connection

    def metric(self, name, **labels):
        samples = (s for family in text_string_to_metric_families(self.get("/metrics").text) for s in family.samples)
        return sum(s.value for s in samples if s.name == f"guardrail_{name}" and labels.items() <= s.labels.items())


def raw_request(body, path="/v1/chat/completions", length=None):
    content = json.dumps(body)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {length or len(content)}\r\n\r\n{content}".encode()


class InThread(Reachable):
    def __init__(self, setup):
        listener = listen(setup, "127.0.0.1", 0)
        super().__init__(listener.getsockname()[1])
        self._server = uvicorn.Server(configure(setup, logs=False))
        threading.Thread(target=self._server.run, args=([listener],), daemon=True).start()

    def close(self):
        self._server.should_exit = True


class AsCommand(Reachable):
    def __init__(self, arguments, environment):
        command = [*COMMAND, "serve", "--port", "0", *map(str, arguments)]
        self.process = subprocess.Popen(command, env=os.environ | environment, stderr=subprocess.PIPE, text=True)
        self.log = ""
        for line in self.process.stderr:
            self.log += line
            if found := re.search(r"listening on http://127\.0\.0\.1:(\d+)", line):
                super().__init__(int(found[1]))
                return
        raise AssertionError(self.log)

    def close(self):
        if self.process.returncode is None:
            self.process.terminate()
            self.log += self.process.communicate(timeout=60)[1]
