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
    print(f"{'':20}{'check ms':>12}{'added ms':>12}{'import ms':>12}{'packages':>12}{'MB':>12}")
    for library, figures in results.items():
        print(
            f"{library:20}" + "".join(f"{'–' if value is None else f'{value:.4g}':>12}" for value in figures.values())
        )
    ours = results.pop("guardrail")
    targets = {
        "chain": results["guardrails-ai"]["chain"] / 2,
        "added": min(peer["added"] for peer in results.values() if peer["added"] is not None) / 2,
        "start_up": min(peer["start_up"] for peer in results.values()) / 10,
        "packages": 40,
        "megabytes": 70,
    }
    print(f"{'target':20}" + "".join(f"{target:12.4g}" for target in targets.values()))
    missed = [what for what, target in targets.items() if ours[what] > target]
    print(f"Missed: {', '.join(missed)}" if missed else "Every target is met.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
