"""A scripted model behind a real loopback server that speaks the OpenAI and Anthropic wire formats."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.helpers import judges, wire


@dataclass
class Say:
    """One scripted reply. A plain string stands for `Say(text)`."""

    text: str | list | None = None
    """A list gives one text for each choice."""
    tool: tuple[str, dict] | None = None
    reasoning: str | None = None
    refusal: str | None = None
    citations: list = field(default_factory=list)
    """For Anthropic: (text, document index or None) blocks, in place of `text`."""
    finish: str = "stop"
    cut: bool = False
    """End a stream with no closing events."""
    endless: bool = False
    """Keep a stream going until the client hangs up."""
    body: dict | None = None
    """The whole reply as it is on the wire, in place of the fields above. A stream is made from it."""


@dataclass
class Raw:
    status: int
    body: str
    content_type: str = "application/json"
    delay: float = 0

    @classmethod
    def events(cls, *events):
        return cls(200, "".join(map(_encoded, events)), "text/event-stream")


def _encoded(event):
    name = f"event: {event['type']}\n" if event and "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


class Provider:
    def __init__(self):
        self.requests = []
        self.judge_requests = []
        """Kept apart from the requests for answers."""
        self._judges = [judges.agreeing]
        self.hung_up = threading.Event()
        self._script = []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self._server.handle_error = lambda *_: None
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def says(self, *replies):
        """Each request takes the next reply, and the last repeats. A function is given the request's body."""
        self._script = list(replies)
        return self

    def judges(self, *replies):
        """As `says`, for the judge's calls. A function takes the JSON that is asked about, and gives a verdict."""
        self._judges = list(replies)
        return self

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _next(self, body):
        asked = judges.asked_in(body)
        requests, script = (self.judge_requests, self._judges) if asked else (self.requests, self._script)
        with self._lock:
            requests.append(body)
            reply = script.pop(0) if len(script) > 1 else script[0]
        reply = reply(asked or body) if callable(reply) else reply
        reply = json.dumps(reply) if isinstance(reply, dict) else reply
        return Say(reply) if isinstance(reply, str) else reply


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.provider._next(body)
        if isinstance(reply, Raw):
            time.sleep(reply.delay)
            return self._send(reply.status, reply.content_type, reply.body)
        whole, events = wire.FORMATS[self.path.partition("?")[0].rpartition("/")[2]]
        if not body.get("stream"):
            return self._send(200, "application/json", json.dumps(whole(reply)))
        self._send(200, "text/event-stream")
        try:
            for event in events(reply, body):
                self.wfile.write(_encoded(event).encode())
        except OSError:
            self.server.provider.hung_up.set()
        return None

    def _send(self, status, content_type, body=""):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
