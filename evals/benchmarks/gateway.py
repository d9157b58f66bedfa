"""Load the gateway with wrk, beside guardrails-ai's server, before an upstream on loopback. Linux only."""

import argparse
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import httpx2
import workload
from compare import install, quiet_environment
from gateway_upstream import SEEDS, TOKENS_A_SECOND, case

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
CHAT = "/v1/chat/completions"

STREAMS = 200
WARM_UP, STEPS, STEP, CONNECTIONS = 4_000, 5, 10_000, 4
PEER, PEER_STEP, PEER_SECONDS = "guardrails-ai", 1_000, 60

MOST_BESIDE_MS, HEAVY_ROUNDS = 100, 5
MOST_GROWTH_MB = 7
"""Each request brings a new word, and the cache of words fills to 5 MB before it is emptied."""


class Target:
    """A server in a process of its own, and the load that it is put under."""

    def __init__(self, process, url, folder, takes_evidence):
        self.process, self.url, self._folder, self._takes_evidence = process, url, folder, takes_evidence
        self._sent = 0

    def load(self, count, connections=1, *, stream=False, seconds=3_600):
        """Send `count` requests in all. What has no reply after `seconds` is neither right nor wrong."""
        script = requests_file(self._folder, self._takes_evidence, stream)
        options = ["-t", connections, "-c", connections, "-d", seconds, "--timeout", 600, "-s", HERE / "gateway.lua"]
        command = ["wrk", *options, self.url, "--", script, self._sent, count // connections, SEEDS // connections]
        self._sent += count
        started = self.cpu_ms()
        with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, text=True) as wrk:
            for line in wrk.stdout:
                if line == "thread ended\n" and not (connections := connections - 1):
                    wrk.send_signal(signal.SIGINT)  # wrk knows only how long to run, and not how many to send
        if wrk.returncode:
            sys.exit(f"wrk failed on {self.url}")
        return json.loads(line) | {"cpu": (self.cpu_ms() - started) / count, "count": count}

    def cpu_ms(self):
        user, system = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) * 1000 / os.sysconf("SC_CLK_TCK")

    def megabytes(self):
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def requests_file(folder, takes_evidence, stream):
    """A server that takes no `evidence` is sent it in the prompt, as its caller would have to."""
    path = folder / f"requests-{takes_evidence}-{stream}"
    if not path.exists():
        with path.open("w") as file:
            for seed in range(SEEDS):
                answer, evidence = case(seed)
                evidence = [item | {"text": f"Issue @@. {item['text']}"} for item in evidence]
                listed = "" if takes_evidence else "".join(f"[{item['id']}] {item['text']}\n" for item in evidence)
                messages = [{"role": "user", "content": listed + workload.QUESTION}]
                body = {"model": f"openai/{seed}", "messages": messages, "stream": stream}
                print(json.dumps(body | {"evidence": evidence} if takes_evidence else body), file=file)
                print(json.dumps(answer)[1:-1], file=file)
    return path


@contextmanager
def started(command, path, folder, *, takes_evidence=False, **environment):
    """The command's last argument is a free port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment |= {"PYTHONPATH": ROOT, **quiet_environment(folder)}
    log = folder / f"{port}.log"
    with log.open("w") as output:
        process = subprocess.Popen([*command, str(port)], env=environment, cwd=folder, stdout=output, stderr=output)
    try:
        while not is_up(port):
            if process.poll() is not None:
                sys.exit(f"{command[1]} did not start:\n{log.read_text()}")
            time.sleep(0.2)
        yield Target(process, f"http://127.0.0.1:{port}{path}", folder, takes_evidence)
    finally:
        process.kill()
        process.wait()


def is_up(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def faults(*loads):
    return sum(load["count"] - load["right"] + load["errors"] for load in loads)


def streams(upstream, servers):
    print(f"\n{STREAMS} streams at once, each of its own text, at {TOKENS_A_SECOND} tokens a second")
    seen = {}
    for name, server in {"upstream alone": upstream, **servers}.items():
        load = server.load(STREAMS, STREAMS, stream=True, seconds=PEER_SECONDS)
        most = httpx2.get(upstream.url).json()["most"]
        seen[name] = load["right"], load["errors"], most
        ended = f"{load['right']} right, {load['wrong']} wrong, {load['errors']} errors within {PEER_SECONDS} s"
        figures = f"{most} open at once; median {load['median'] / 1000:.1f} s; {load['cpu']:.0f} ms of CPU each"
        print(f"  {name:15}{ended}; {figures}")
    return seen["guardrail"] == (STREAMS, 0, STREAMS)


def memory(upstream, servers):
    print(f"\nResident memory, with {CONNECTIONS} connections and new evidence in every request")
    is_flat = {}
    for name, server in servers.items():
        step = PEER_STEP if name == PEER else STEP
        server.load(min(step, WARM_UP), CONNECTIONS)
        sizes, loads, began = [server.megabytes()], [], time.perf_counter()
        for _ in range(STEPS):
            loads.append(server.load(step, CONNECTIONS))
            sizes.append(server.megabytes())
        rate = STEPS * step / (time.perf_counter() - began)
        figures = f"{', '.join(f'{size:.1f}' for size in sizes)} MB, every {step:,} requests; {rate:.0f} a second"
        print(f"  {name:15}{figures}; {faults(*loads)} wrong or failed")
        is_flat[name] = max(sizes) - sizes[0] <= MOST_GROWTH_MB and not faults(*loads)
    return is_flat["guardrail"]


def beside_heavy(upstream, servers):
    """Time small requests, one after another, for as long as heavy checks run. Each has new text, so none is cached."""
    print("\nA one-sentence request beside a heavy check")
    url, slowest = servers["guardrail"].url, []
    small = {"model": str(SEEDS), "messages": [{"role": "user", "content": "When?"}], "evidence": case(SEEDS)[1]}
    with httpx2.Client(timeout=600) as client, httpx2.Client(timeout=600) as other, ThreadPoolExecutor(1) as pool:
        client.post(url, json=small)
        for cases, repeats in ((2, 12), (10, 3), (100, 1)):
            bodies = [heavy_body(range(n * cases, (n + 1) * cases), repeats) for n in range(HEAVY_ROUNDS)]
            times, began = [], time.perf_counter()
            for body in bodies:
                check = url.replace(CHAT, "/v1/check")
                heavy = pool.submit(other.post, check, content=body, headers={"content-type": "application/json"})
                while not heavy.done():
                    times.append(client.post(url, json=small).raise_for_status().elapsed.total_seconds() * 1000)
                heavy.result().raise_for_status()
            took = (time.perf_counter() - began) * 1000 / HEAVY_ROUNDS
            figures = f"median {median(times):.1f} ms, slowest {max(times):.0f} ms, of {len(times)}"
            print(f"  beside {len(bodies[0]) // 1000} KB that takes {took:.0f} ms: {figures}")
            slowest.append(max(times))
    return max(slowest) <= MOST_BESIDE_MS


def heavy_body(seeds, repeats):
    answers, evidence = zip(*map(case, seeds), strict=True)
    texts = {}
    for item in (item for items in evidence for item in items):
        texts[item["id"]] = f"{texts.get(item['id'], '')} {item['text']}"
    return json.dumps({"answer": "\n\n".join(answers * repeats), "evidence": texts})


# The peer may still be at its streams when their time is up, so they come last.
TARGETS = {
    beside_heavy: f"at most {MOST_BESIDE_MS} ms for a small request beside a heavy one",
    memory: f"at most {MOST_GROWTH_MB} MB more after {STEPS * STEP:,} requests",
    streams: f"{STREAMS} streams at once, with no error and no mixed-up text",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=ROOT / ".venv-bench", help="where the peer is installed")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--only", choices=[part.__name__ for part in TARGETS])
    arguments = parser.parse_args()
    if arguments.only != "beside_heavy" and not shutil.which("wrk"):
        sys.exit("wrk is not on PATH; install it, as with `apt install wrk`")
    sys.stdout.reconfigure(line_buffering=True)
    python = None if arguments.no_peer else install(f"{PEER}[api]", arguments.peers.resolve() / f"{PEER}-api")
    print(f"{os.cpu_count()} cores, with a load average of {os.getloadavg()[0]:.1f} before the run")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

        upstream = stack.enter_context(started([sys.executable, HERE / "gateway_upstream.py"], CHAT, folder))
        base = upstream.url.removesuffix("/chat/completions")
        (config := folder / "rules.toml").write_text('support = "off"\n')  # the peer makes no second call either
        serve = [sys.executable, "-m", "guardrail", "serve", "--config", config, "--upstream", base, "--port"]
        servers = {"guardrail": stack.enter_context(started(serve, CHAT, folder, takes_evidence=True))}
        if python:
            command, path = [python, HERE / "gateway_peer.py"], f"/guards/marker/openai{CHAT}"
            peer = started(command, path, folder, OPENAI_BASE_URL=base, OPENAI_API_BASE=base, OPENAI_API_KEY="none")
            servers[PEER] = stack.enter_context(peer)
        met = {part: part(upstream, servers) for part in TARGETS if arguments.only in (None, part.__name__)}
    print("", *(f"{'met' if is_met else 'missed':8}{TARGETS[part]}" for part, is_met in met.items()), sep="\n")
    return not all(met.values())


if __name__ == "__main__":
    sys.exit(main())
