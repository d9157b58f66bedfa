"""Our own CPU time, start-up and size beside the peers': compare.py FOLDER, where each gets an environment."""

import json
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import workload
from probe import LIBRARIES

HERE = Path(__file__).resolve().parent
ROUNDS = 5
MOST_TIMES_A_REGEX = 5
QUIET = {
    "DO_NOT_TRACK": "1",
    "NEMO_GUARDRAILS_NO_USAGE_STATS": "1",
    "OTEL_SDK_DISABLED": "true",
    "HF_HUB_OFFLINE": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
}
# The validator asks for an embedding model too, with several GB of dependencies, which the benchmark does not use.
FURTHER = {"guardrails-ai": (["nltk", "numpy"], ["--no-deps", "guardrails-ai-provenance-llm"])}


@cache
def install(library, folder):
    """Peers are installed once. Ours is installed anew from the checkout, as a user would."""
    python = folder / "bin" / "python"
    if library == "guardrail" or not (folder / "installed").exists():
        print(f"Installing {library}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        pip = [python, "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, HERE.parent.parent if library == "guardrail" else library], check=True)
        size = footprint(folder)
        for arguments in FURTHER.get(library, ()):
            subprocess.run([*pip, *arguments], check=True)
        (folder / "installed").write_text(json.dumps(size))
    return python


def footprint(folder):
    """Packages and megabytes, without bytecode and without pip and setuptools."""
    [site] = folder.glob("lib/*/site-packages")
    own = [path for path in site.iterdir() if path.name.split("-")[0] not in ("pip", "setuptools", "pkg_resources")]
    files = (file for path in own for file in (path, *path.rglob("*")) if file.is_file() and file.suffix != ".pyc")
    return sum(path.suffix == ".dist-info" for path in own), sum(file.stat().st_size for file in files) / 1e6


def quiet_environment(home):
    """Switch telemetry off in this home, and return variables that hold no keys."""
    Path(home, ".guardrailsrc").write_text("enable_metrics=false\nuse_remote_inferencing=false\n")
    return {"PATH": os.environ["PATH"], "HOME": home, **QUIET}


def isolated(command, given=""):
    """Run a command with a home of its own, no keys and no telemetry, and return what it prints."""
    with tempfile.TemporaryDirectory() as home:
        environment = quiet_environment(home)
        ran = subprocess.run(command, input=given, env=environment, cwd=home, capture_output=True, text=True)
    if ran.returncode:
        sys.exit(ran.stderr)
    return ran.stdout


def measure(root):
    """Rounds go through every library in turn, and each one's best counts, so that a busy moment falls on none."""
    pythons = {library: install(library, root / library) for library in LIBRARIES}
    samples = {library: {what: [] for what in (*workload.LENGTHS, "import")} for library in LIBRARIES}
    for _ in range(ROUNDS):
        for library, python in pythons.items():
            for what, taken in samples[library].items():
                figure = isolated([python, HERE / "probe.py", library, what]).split()[-1]
                taken += [] if figure == "None" else [float(figure)]
    return {
        library: {what: min(taken, default=None) for what, taken in figures.items()}
        | dict(zip(("packages", "MB"), json.loads((root / library / "installed").read_text()), strict=True))
        for library, figures in samples.items()
    }


def main(root):
    results = measure(Path(root).resolve())
    print("\nMilliseconds for a check with no model: all of our rules, or one regex of a peer's")
    print(f"{'':20}", *(f"{title:>10}" for title in results["guardrail"]))
    for library, figures in results.items():
        print(f"{library:20}", *(f"{'–' if each is None else f'{each:.4g}':>10}" for each in figures.values()))
    ours, regex = results.pop("guardrail"), results["guardrails-ai"]
    figures = [
        *((f"{n} answers / guardrails-ai's regex", ours[n] / regex[n], MOST_TIMES_A_REGEX) for n in workload.LENGTHS),
        ("import / the best peer's", ours["import"] / min(peer["import"] for peer in results.values()), 0.1),
        ("packages", ours["packages"], 40),
        ("megabytes", ours["MB"], 70),
    ]
    for name, figure, target in figures:
        print(f"{name:40}{figure:8.3g}   target {target:<6}{'missed' if figure > target else 'met'}")
    return any(figure > target for _, figure, target in figures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
