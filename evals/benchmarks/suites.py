"""Time and memory of `guardrail eval` on a generated suite. Linux only.

Usage: python evals/benchmarks/suites.py [CASES] [OPTIONS OF guardrail eval...]

Each answer is about 1.5 KB: 14 or so cited sentences over five passages. One in five has a fault.
Memory is the peak of the resident sizes of all the command's processes, added together, and that of the first
alone, which with --ray is the driver.
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

SUBJECTS = ["The northern plant", "The review board", "A second supplier", "The harbour authority", "Its auditor"]
VERBS = ["reported", "approved", "inspected", "ordered", "withdrew"]
THINGS = ["pumps", "permits", "shipments", "contracts", "turbines"]
ENDINGS = [
    "after demand from farms in the valley kept rising through the spring",
    "although the budget for the following year had not yet been agreed",
    "because the older equipment no longer met the national safety standard",
    "while the dispute over the access road was still before the court",
]
FAULTS = [" Nobody objected to the plan.", " The board met twice [9].", " It cost 987,654 euros [1]."]


def make_case(number, rng):
    passages = [[sentence(rng) for _ in range(3)] for _ in range(5)]
    facts = [(text, source) for source, texts in enumerate(passages, 1) for text in texts]
    answer = ""
    for index, (text, source) in enumerate(rng.sample(facts, len(facts))):
        if len(answer) < 1450:
            answer += f"{text} [{source}]." + ("\n\n" if index % 4 == 3 else " ")
    is_faulty = rng.random() < 0.2
    return {
        "id": f"case-{number}",
        "question": f"What happened in district {number}?",
        "evidence": [{"id": str(n), "text": ". ".join(texts) + "."} for n, texts in enumerate(passages, 1)],
        "answer": answer.rstrip() + (rng.choice(FAULTS) if is_faulty else ""),
        "model": rng.choice(["small", "large"]),
        "tags": [rng.choice(THINGS)],
        "expect": {"status": "blocked" if is_faulty else "grounded"},
    }


def sentence(rng):
    amount = rng.randrange(2, 900) if rng.random() < 0.5 else "several"
    return f"{rng.choice(SUBJECTS)} {rng.choice(VERBS)} {amount} {rng.choice(THINGS)} {rng.choice(ENDINGS)}"


def resident_bytes(pid, *, with_children=True):
    with suppress(OSError):  # it has just ended
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
        children = [
            child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
        ]
        return own + (sum(map(resident_bytes, children)) if with_children else 0)
    return 0


def main(count="100000", *options):
    with tempfile.TemporaryDirectory() as folder:
        suite, report, rng = Path(folder, "suite.jsonl"), Path(folder, "report.json"), random.Random(0)
        with suite.open("w") as file:
            file.writelines(json.dumps(make_case(number, rng)) + "\n" for number in range(int(count)))
        began, peak, driver = time.perf_counter(), 0, 0
        with report.open("w") as out:
            run = subprocess.Popen([sys.executable, "-m", "guardrail", "eval", suite, "--json", *options], stdout=out)
            while run.poll() is None:
                peak = max(peak, resident_bytes(run.pid))
                driver = max(driver, resident_bytes(run.pid, with_children=False))
                time.sleep(0.1)
        seconds, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
        figures = json.loads(report.read_text())
        print(f"{figures['cases']:,} cases ({suite.stat().st_size / 1e6:.0f} MB), {figures['failed']} failed")
        print(f"{seconds:.1f} s, {used.ru_utime + used.ru_stime:.1f} s of CPU, {peak / 1e6:.0f} MB")
        print(f"{driver / 1e6:.0f} MB in the first process")


if __name__ == "__main__":
    main(*sys.argv[1:])
