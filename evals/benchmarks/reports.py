"""Time the check of a report whose 50 citations each take 100 ms to look up, and the writing of audit records.

Usage: python evals/benchmarks/reports.py
"""

import json
import os
import statistics
import tempfile
import threading
import time
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from guardrail import Guard
from guardrail.audit import verify

CLAIM = "The upgrade falls back to the image digest"
TIME = "2024-01-15T10:00:00Z"
RUNS = 5
CITATIONS = {
    "tickets": "[JIRA:ABC-{n}:Open:2024-01-15]",
    "pull requests": "[GitHub:org/pulls#{n}:open:2024-01-15]",
    "issues (two requests each)": "[GitHub:org/issues#{n}:open:2024-01-15]",
    "pages": "[Docs:{url}/page/{n}:{today}]",
}


class SlowSource(BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.1)
        ticket = {"fields": {"summary": CLAIM, "status": {"name": "Open"}, "updated": TIME}}
        self.send_response(404 if "/issues/pulls/" in self.path else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({**ticket, "title": CLAIM, "state": "open", "updated_at": TIME}).encode())

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def time_lookups(url):
    sources = {"jira": {"url": url}, "github": {"url": url}, "docs": {"allow_hosts": ["127.0.0.1"]}}
    guard = Guard(profile="report", sources={**sources, "limits": {"cache_seconds": 0}})
    for name, form in CITATIONS.items():
        report = "\n".join(f"- {CLAIM} {form.format(n=n, url=url, today=date.today())}." for n in range(1, 51))
        seconds, cpu = [], time.process_time()
        for _ in range(RUNS):
            start = time.perf_counter()
            result = guard.check(report)
            seconds.append(time.perf_counter() - start)
            if result.status != "grounded":
                raise SystemExit(result.explain())
        cpu = (time.process_time() - cpu) / RUNS
        print(f"50 {name}: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s, CPU {cpu:.2f} s")


def time_audit(count=500):
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "audit.jsonl")
        for name, guard in {"no log": Guard(), "with a log": Guard(audit=path)}.items():
            start = time.perf_counter()
            for _ in range(count):
                guard.check(f"{CLAIM} [1].", [CLAIM])
            print(f"one check, {name}: {(time.perf_counter() - start) / count * 1000:.2f} ms")
        start = time.perf_counter()
        records = verify(path).records
        print(f"verify: {records / (time.perf_counter() - start):,.0f} records a second")


if __name__ == "__main__":
    with Server(("127.0.0.1", 0), SlowSource) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        time_lookups(f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
    time_audit()
