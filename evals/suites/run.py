"""Run each suite in evals/suites against its baseline in evals/baselines.

Usage: python evals/suites/run.py [--update]

With --update, the baselines are written anew after the flips are shown. An unmet expect still fails.
"""

import contextlib
import io
import os
import sys
from pathlib import Path

from guardrail.cli import main as guardrail

EVALS = Path(os.path.relpath(Path(__file__).parents[1]))


def run(suite, *, update):
    baseline = EVALS / "baselines" / f"{suite.stem}.json"
    print(f"\n== {suite}", flush=True)
    against = [] if update and not baseline.exists() else ["--baseline", str(baseline)]
    code = guardrail(["eval", str(suite), *against])
    if update:
        with contextlib.redirect_stdout(io.StringIO()) as report:
            code = guardrail(["eval", str(suite), "--json"])
        if code == 0:
            baseline.write_text(report.getvalue(), encoding="utf-8")
    return code


if __name__ == "__main__":
    if sys.argv[1:] not in ([], ["--update"]):
        sys.exit(__doc__)
    sys.exit(max(run(suite, update=bool(sys.argv[1:])) for suite in sorted(EVALS.glob("suites/*.jsonl"))))
