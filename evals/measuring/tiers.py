"""Each tier's errors on whole answers, and a plot of them as its threshold rises.

    python -m evals.measuring.tiers ANSWERS [--tier lexical] [--cache FOLDER] [--plot FILE.png]

ANSWERS has rows with a `question`, `evidence`, an `answer` and the `label` good or bad. Each goes through a guard with
`coverage="verified"`, so every rule counts. The plot needs matplotlib.
"""

import argparse
from math import nan
from pathlib import Path
from statistics import mean
from typing import Any

from evals.data.labelled_claims import keep_outputs, read_lines
from guardrail import Guard
from guardrail.support import Cascade, Entailment, Lexical

TIERS = {"off": lambda: "off", "lexical": Lexical, "quick": Entailment, "nli": Entailment.recommended}
NAMES = {"lexical": '"lexical"', "quick": "Entailment()", "nli": '"nli"'}
THRESHOLDS = (0.01, 0.05, 0.3, 0.35, 0.42, 0.5)


def errors(rows: list[Any], **options: Any) -> tuple[float, float]:
    """The share of good answers that are blocked, and of bad ones that are released."""
    guard = Guard(coverage="verified", **options)
    wrong: dict[str, list[bool]] = {"good": [], "bad": []}
    for row in rows:
        is_blocked = guard.check(row["answer"], row["evidence"], question=row["question"]).status == "blocked"
        wrong[row["label"]].append(is_blocked == (row["label"] == "good"))
    return mean(wrong["good"] or [nan]), mean(wrong["bad"] or [nan])


def plot(rows: list[Any], tiers: dict[str, Any], defaults: dict[str, tuple[float, float]], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    axes = Figure(figsize=(6.4, 4.2), layout="constrained").subplots()
    for name in (name for name in tiers if name in NAMES):
        points = {below: errors(rows, support=tiers[name], support_block_below=below) for below in THRESHOLDS}
        points[tiers[name].block_below] = defaults[name]
        [line] = axes.plot(*zip(*map(points.get, sorted(points)), strict=True), marker=".", label=NAMES[name])
        axes.plot(*defaults[name], "o", markersize=10, color=line.get_color())
    axes.set(xlabel="Good answers blocked", ylabel="Bad answers released", xlim=(0, None), ylim=(0, None))
    axes.set_title(f"support_block_below from {THRESHOLDS[0]} to {THRESHOLDS[-1]}; a large dot is the default", size=10)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(alpha=0.3)
    axes.legend()
    axes.figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--tier", action="append", choices=TIERS, help="only this one; may be repeated")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the models' outputs")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    if arguments.cache:
        keep_outputs(arguments.cache)
    rows = read_lines(arguments.answers)
    tiers, defaults = {name: TIERS[name]() for name in arguments.tier or TIERS}, {}
    for name, tier in tiers.items():
        blocked, released = defaults[name] = errors(rows, support=tier)
        print(f"{name}: bad answers caught {1 - released:.1%}, good answers blocked {blocked:.1%}", flush=True)
        if name in NAMES:
            errors(rows, support=(cascade := Cascade(tier, tier)))  # it agrees with itself, and so only counts
            print(f"  in a cascade it passes on {cascade.shares[1]:.1%} of {cascade.asked[0]} claims", flush=True)
    if arguments.plot:
        plot(rows, tiers, defaults, arguments.plot)


if __name__ == "__main__":
    main()
