"""Measure guardrail beside its peers in one run: compare.py FOLDER, where each gets an environment of its own."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import workload
from probe import CALLS, LIBRARIES

HERE = Path(__file__).resolve().parent
ROUNDS = 5
OURS_ONLY = ("warm", "verified", "streamed", "first_check")
QUIET = {
    "DO_NOT_TRACK": "1",
    "NEMO_GUARDRAILS_NO_USAGE_STATS": "1",
    "OTEL_SDK_DISABLED": "true",
    "HF_HUB_OFFLINE": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
}
ANSWERS = [workload.make(seed)[0] for seed in range(CALLS)]


class Model(BaseHTTPRequestHandler):
    """The model's name is the seed of the answer to give."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self):
        seed = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"]
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": ANSWERS[int(seed)]}}
        usage = {"prompt_tokens": 1200, "completion_tokens": 350, "total_tokens": 1550}
        reply = {
            "id": "1",
            "object": "chat.completion",
            "created": 1,
            "model": seed,
            "choices": [choice],
            "usage": usage,
        }
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def install(library, folder):
    """Peers are installed once. Ours is installed anew from the checkout, as a user would."""
    python = folder / "bin" / "python"
    if library == "guardrail" or not (folder / "installed").exists():
        print(f"Installing {library}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        package = HERE.parent.parent if library == "guardrail" else library
        subprocess.run([python, "-m", "pip", "install", "--quiet", package], check=True)
        (folder / "installed").touch()
    return python


def footprint(folder):
    """Packages and megabytes, without bytecode and without pip and setuptools."""
    [site] = folder.glob("lib/*/site-packages")
    own = [path for path in site.iterdir() if path.name.split("-")[0] not in ("pip", "setuptools", "pkg_resources")]
    files = (file for path in own for file in (path, *path.rglob("*")) if file.is_file() and file.suffix != ".pyc")
    return sum(path.suffix == ".dist-info" for path in own), sum(file.stat().st_size for file in files) / 1e6


def probe(python, home, *arguments):
    environment = {"PATH": os.environ["PATH"], "HOME": home, **QUIET}
    ran = subprocess.run(
        [python, HERE / "probe.py", *arguments], env=environment, cwd=home, capture_output=True, text=True
    )
    if ran.returncode:
        sys.exit(ran.stderr)
    figure = ran.stdout.split()[-1]
    return None if figure == "None" else float(figure)


def measure(root, home, url):
    """Rounds go through every library in turn, and each one's best counts, so that a busy moment falls on none."""
    pythons = {library: install(library, root / library) for library in LIBRARIES}
    samples = {library: {"chain": [], "added": [], "start_up": []} for library in LIBRARIES}
    samples["guardrail"] |= {what: [] for what in OURS_ONLY}
    for _ in range(ROUNDS):
        for library, python in pythons.items():
            for what, taken in samples[library].items():
                taken.append(probe(python, home, library, what, *[url] * (what == "added")))
    return {
        library: {what: None if None in taken else min(taken) for what, taken in figures.items()}
        | dict(zip(("packages", "megabytes"), footprint(root / library), strict=True))
        for library, figures in samples.items()
    }


def main(root):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as home:
        Path(home, ".guardrailsrc").write_text("enable_metrics=false\nuse_remote_inferencing=false\n")
        results = measure(Path(root).resolve(), home, f"http://127.0.0.1:{server.server_port}/v1")
    columns = {
        "chain": "check ms",
        "added": "added ms",
        "start_up": "import ms",
        "packages": "packages",
        "megabytes": "MB",
    }
    print(f"{'':20}" + "".join(f"{title:>12}" for title in columns.values()))
    for library, figures in results.items():
        print(
            f"{library:20}"
            + "".join(f"{'–' if figures[what] is None else f'{figures[what]:.4g}':>12}" for what in columns)
        )
    ours = results.pop("guardrail")
    print(*(f"{what}: {ours[what]:.4g} ms" for what in OURS_ONLY), sep=", ")
    regex = results["guardrails-ai"]["chain"]

    def best_peer(what):
        return min(peer[what] for peer in results.values() if peer[what] is not None)

    figures = [
        ("default chain / guardrails-ai's regex", ours["chain"] / regex, 0.6),
        ("the same with a warm cache", ours["warm"] / regex, 0.6),
        ('coverage="verified" / that regex', ours["verified"] / regex, 1.5),
        ("stream / whole answer", ours["streamed"] / ours["chain"], 2),
        ("added to a call / best peer", ours["added"] / best_peer("added"), 0.5),
        ("import / best peer", ours["start_up"] / best_peer("start_up"), 0.1),
        ("packages", ours["packages"], 40),
        ("megabytes", ours["megabytes"], 70),
    ]
    for name, figure, target in figures:
        print(f"{name:40}{figure:8.3g}   target {target:<6}{'missed' if figure > target else 'met'}")
    return any(figure > target for _, figure, target in figures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
