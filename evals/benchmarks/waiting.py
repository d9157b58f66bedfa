"""What a user waits and pays for a checked answer, beside the peers' groundedness checks: waiting.py FOLDER.

FOLDER has an environment for each library. The checks run side by side, since they only wait for the provider.
"""

import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

import tiktoken
import workload
from compare import HERE, install, isolated
from paced_provider import FIRST_TOKEN_SECONDS, TOKENS_A_SECOND, PacedProvider
from waiting_probe import CHECKS

ANSWERS_OF_EACH_LENGTH = 4
BY_CLAIM = ("guardrails-ai, provenance", "openai-guardrails, with reasoning")
MOST_SHARE = 0.5
COLUMNS = {
    "calls": "calls",
    "tokens_in": "tokens in",
    "tokens_out": "tokens out",
    "first": "first s",
    "added": "added s",
}


def measure(root, cases):
    """For each check, the figures of each case."""
    pythons = {name: install(library, root / library) for name, (library, _) in CHECKS.items()}
    # LiteLLM ships the vocabulary, so nothing is downloaded.
    [folder] = (root / "guardrails-ai").glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
    os.environ["TIKTOKEN_CACHE_DIR"] = str(folder)
    provider = PacedProvider(cases, tiktoken.get_encoding("o200k_base"))
    threading.Thread(target=provider.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{provider.server_port}/v1"

    def times(name):
        printed = isolated([pythons[name], HERE / "waiting_probe.py", name, url], json.dumps(cases))
        return [*map(json.loads, printed.splitlines()[-2:])]

    with ThreadPoolExecutor(len(CHECKS)) as pool:
        taken = dict(zip(CHECKS, pool.map(times, CHECKS), strict=True))
    figures = {name: [] for name in CHECKS}
    for run, (name, (wholes, firsts)) in enumerate(taken.items()):
        for place, (whole, first, bare) in enumerate(zip(wholes, firsts, taken["no check"][0], strict=True)):
            usages = [provider.usage[f"{mode}{run}/{place}"] for mode in ("whole", "first")]
            assert name == "no check" or all(usages), f"{name} released text with no check"
            figures[name].append({**usages[0], "first": first, "added": whole - bare})
    return figures


def report(figures, cases, length):
    """Print the means for the answers of one length, and return whether a target is missed."""
    places = [place for place, case in enumerate(cases) if length in case["tags"]]
    means = {
        name: {what: mean(rows[place].get(what, 0) for place in places) for what in COLUMNS}
        for name, rows in figures.items()
    }
    size = mean(len(cases[place]["answer"]) for place in places)
    print(f"\n{f'{len(places)} answers of {size:,.0f} characters':36}", *(f"{title:>10}" for title in COLUMNS.values()))
    for name, row in means.items():
        print(f"{name:36}", *(f"{row[what]:10.{0 if 'tokens' in what else 2}f}" for what in COLUMNS))
    ours, _ = means.pop("guardrail"), means.pop("no check")
    shares = {
        "first checked text / the best peer's": ours["first"] / min(row["first"] for row in means.values()),
        "added / the best peer's with a verdict for each claim": ours["added"]
        / min(means[n]["added"] for n in BY_CLAIM),
    }
    for name, share in shares.items():
        print(f"{name:56}{share:6.2f}   target {MOST_SHARE}  {'missed' if share > MOST_SHARE else 'met'}")
    return max(shares.values()) > MOST_SHARE


def main(root):
    print(f"A provider that takes {FIRST_TOKEN_SECONDS} s to its first token, and gives {TOKENS_A_SECOND} a second")
    cases = []
    for length in workload.LENGTHS:
        good = [case for case in workload.held_out(length) if case["label"] == "good"]
        cases += good[:: len(good) // ANSWERS_OF_EACH_LENGTH]
    figures = measure(Path(root).resolve(), cases)
    return max(report(figures, cases, length) for length in workload.LENGTHS)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
