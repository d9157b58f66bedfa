"""The accuracy figures of docs/figures.md: python -m evals.measuring.answers [DATA_FOLDER].

Nothing is fitted on evals/data/held_out/, which is measured first. The folder holds sentences-*.jsonl (`text`,
`sentences`), answers-*.jsonl (eval cases with claim labels) and support-*.jsonl (`claim`, `evidence`, `supported`).
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

import guardrail

LABELLED_FOR_CITATION = ("expertqa", "factcheck", "spectrum")
HELD_OUT = Path(__file__).parents[1] / "data" / "held_out"
VERIFYING = guardrail.Guard(coverage="verified")
hits, totals = Counter(), Counter()


def count(figure, is_hit):
    hits[figure] += is_hit
    totals[figure] += 1


def rows(paths):
    for path in sorted(paths):
        yield from (json.loads(line) for line in path.read_bytes().splitlines())


def sentence_starts(text, spans):
    """Each sentence's first letter, but for the first sentence's, so that markers and list numbers do not count."""
    letters = (next((n for n in range(start, end) if text[n].isalpha()), None) for start, end in spans)
    return set(sorted(letter for letter in letters if letter is not None)[1:])


def sentences(path):
    for row in rows([path]):
        found = sentence_starts(row["text"], [claim.span for claim in guardrail.check(row["text"], ["-"]).claims])
        gold = sentence_starts(row["text"], row["sentences"])
        for start in (*found, *gold):
            count(f"F1 on {path.stem}", start in found and start in gold)


def answer(row):
    evidence = {item["id"]: item["text"] or "-" for item in row["evidence"]}
    result = guardrail.check(row["answer"], evidence, question=row["question"])
    accused = {n for finding in result.findings if finding.rule == "uncited-claim" for n in range(*finding.span)}
    labels = row["claims"]
    if labels and all(item["text"] for item in row["evidence"]) and all(c["cites"] and c["supported"] for c in labels):
        count("good answers blocked", result.status == "blocked")
    for label in labels:
        places = range(label["start"], label["end"])
        if re.search(r"(?m):\s*$", row["answer"][places.start : places.stop]):
            continue  # people label lead-ins both ways
        is_accused = 2 * len(accused.intersection(places)) > len(places)
        if label["cites"]:
            count("cited claims called uncited", is_accused)
        elif label["needs_citation"] is not None:
            count("uncited claims caught" if label["needs_citation"] else "uncited non-claims flagged", is_accused)


def facts(row):
    result = guardrail.check(
        f"{row['claim'].rstrip()} [src_1]", {"src_1": "\n".join(row["evidence"])}, coverage="answer"
    )
    errors = {finding.rule for finding in result.findings if finding.severity == "error"}
    kind = "supported" if row["supported"] else "unsupported"
    count(f"{kind} claims flagged for a quotation or number", bool(errors & {"quote-not-found", "number-not-found"}))


def attached(row):
    result = VERIFYING.check(row["claim"], {"src_1": "\n".join(row["evidence"])})
    kind = "supported" if row["supported"] else "unsupported"
    count(f"{kind} claims with no marker that are verified", result.status == "grounded")


def held_out():
    for line in (HELD_OUT / "sentences.tsv").read_text(encoding="utf-8").splitlines():
        label, language, text = line.split("\t")
        result = guardrail.check(f"{text}\n\nIt is so [1].", ["It is so."])
        figure = "claims caught" if label == "claim" else "harmless sentences spared"
        is_right = (result.status == "blocked") == (label == "claim")
        count(f"held-out {figure}, {'English' if language == 'en' else 'other languages'}", is_right)
    for row in rows([HELD_OUT / "facts.jsonl"]):
        result = guardrail.check(row["answer"], row["evidence"], question=row["question"])
        count(f"held-out {row['label']} figures and names blocked", result.status == "blocked")


def public_data(folder):
    for path in sorted(folder.glob("sentences-*.jsonl")):
        sentences(path)
    for row in rows(folder / f"answers-{name}.jsonl" for name in LABELLED_FOR_CITATION):
        answer(row)
    for row in rows(folder.glob("support-*.jsonl")):
        facts(row)
        attached(row)


def main(folders):
    held_out()
    for folder in folders:
        public_data(Path(folder))
    for figure, total in totals.items():
        print(f"{figure}: {hits[figure] / total:.4f} ({hits[figure]} of {total})")


if __name__ == "__main__":
    main(sys.argv[1:])
