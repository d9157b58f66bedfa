"""Scripted loopback servers, real git repositories, and short ways to check a report."""

import json
import subprocess
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from guardrail import Guard

CLAIM = "The upgrade falls back to the image digest"
HEAD, MERGE, EARLIER = "a1b2c3d" + "0" * 33, "b2c3d4e" + "1" * 33, "c3d4e5f" + "2" * 33
GO = """package upgrade

// Pick chooses the image for an upgrade.
func fallBackToImageDigest(release Release) string {
\tconst maxRetries = 3
\treturn release.Digest
}
"""


def days_ago(days):
    return min(date.today(), datetime.now(UTC).date()) - timedelta(days)


def check(report, *sources, **options):
    return Guard(profile="report", sources=sources, **options).check(report)


def rules(result):
    return [finding.rule for finding in result.findings if finding.severity == "error"]


def ticket(key="ABC-123", status="In Progress", updated="2024-01-15T10:00:00.000+0000", **fields):
    description = "When no tag is found, the upgrade falls back to the image digest. It retries 3 times."
    own = {"summary": "Upgrade by digest", "status": {"name": status}, "updated": updated, "description": description}
    return {"key": key, "fields": {**own, **fields}}


def pull(**fields):
    return {
        "title": "Upgrade by digest",
        "body": "The upgrade now falls back to the image digest.",
        "state": "closed",
        "merged": True,
        "merge_commit_sha": MERGE,
        "head": {"sha": HEAD},
        "commits": 2,
        "created_at": "2024-01-10T09:00:00Z",
        "updated_at": "2024-01-20T09:00:00Z",
        "closed_at": "2024-01-15T09:00:00Z",
        "merged_at": "2024-01-15T09:00:00Z",
        "html_url": "https://forge.test/org/repo/pull/468",
        **fields,
    }


@dataclass
class Answer:
    """A dict or list is sent as JSON, and a string as HTML."""

    body: object = field(default_factory=dict)
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    drips: bool = False


@dataclass
class Request:
    path: str
    headers: object
    time: float


class Server:
    def __init__(self, tls=None):
        self.requests = []
        self._routes = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._server.request_queue_size = 128
        self._server.server_bind()
        self._server.server_activate()
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self._server.owner = self
        self._server.handle_error = lambda *_: None
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def on(self, path, *answers):
        """Each request takes the next answer, and the last repeats. A function is given the request."""
        self._routes[path] = list(answers)
        return self

    @property
    def paths(self):
        return [request.path.partition("?")[0] for request in self.requests]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request):
        self.requests.append(request)
        routes = self._routes
        script = routes.get(request.path) or routes.get(request.path.partition("?")[0]) or routes.get("*")
        answer = Answer({"message": "Not Found"}, 404) if not script else script.pop(0) if script[1:] else script[0]
        answer = answer(request) if callable(answer) else answer
        return answer if isinstance(answer, Answer) else Answer(answer)


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        answer = self.server.owner._answer(Request(self.path, self.headers, time.time()))
        time.sleep(answer.delay)
        body, kind = answer.body, "text/html; charset=utf-8"
        if isinstance(body, dict | list):
            body, kind = json.dumps(body), "application/json"
        self.send_response(answer.status)
        for name, value in {"Content-Type": kind, **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else body.encode())
        while answer.drips:
            self.wfile.write(b" ")
            time.sleep(0.02)

    def log_message(self, *_):
        pass


class Repository:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        command = ["git", "-C", self.folder, *identity, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, files):
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", "Change")
        return self.git("rev-parse", "HEAD")
