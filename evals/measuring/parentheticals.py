"""Measure the classifier on labelled parentheticals in JSONL: python -m evals.measuring.parentheticals FILE"""

import json
import sys
import zlib
from collections import defaultdict

from guardrail.legal import lint


def parentheticals(path: str) -> None:
    """Rows have `id`, `text`, `start`, `kind` and `flag`. Half of the documents were kept out of development."""
    tallies: dict[tuple[str, str], list[str | None]] = defaultdict(list)
    with open(path, encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            half = "held out" if zlib.crc32(row["id"].partition("-")[0].encode()) % 2 else "development"
            found = [finding for finding in lint(row["text"]) if finding.rule == "parenthetical-capital"]
            severity = next((finding.severity for finding in found if 0 <= finding.span[0] - row["start"] <= 1), None)
            for group in ["wrongly capitalized"] if row["flag"] else ["correct", f"correct, {row['kind']}"]:
                tallies[half, group].append(severity)
    for (half, group), seen in sorted(tallies.items()):
        print(
            f"{half:12} {group:22} {len(seen):5} rows {seen.count('error'):4} errors {seen.count('warning'):3} warnings"
        )


if __name__ == "__main__":
    parentheticals(*sys.argv[1:])
