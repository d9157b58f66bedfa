"""Compare the answers recorded under each prompt wording, on the questions that all of them were asked.

Usage: python -m evals.measuring.prompts

An answer is on target if it is grounded and cites just the passages that answer its question (`sources` in
questions.jsonl, model-labelled), or is a refusal where there are none. The share grounded alone would reward a model
for copying out any passage.

On 32 questions, SmolLM2-360M-Instruct is on target 16 times under the default prompt, whose worked example is a turn of
its own, 8 times under cite-first.toml and 6 under example-in-system.toml. So small a model says little about others. To
add a wording, record evals/data/questions.jsonl with its config into evals/data/prompts/NAME.jsonl.
"""

import contextlib
import io
import json
import tempfile
from pathlib import Path

from guardrail.cli import main as guardrail

EVALS = Path(__file__).parents[1]


def rows_by_id(path):
    with path.open(encoding="utf-8") as lines:
        return {row["id"]: row for row in map(json.loads, lines)}


def target_of(question):
    return (
        {"status": "grounded", "cited_sources": question["sources"]} if question["sources"] else {"status": "refused"}
    )


def report_on(cases):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()) as printed:
        (suite := Path(folder, "suite.json")).write_text(json.dumps(cases), encoding="utf-8")
        guardrail(["eval", str(suite), "--json"])
    return json.loads(printed.getvalue())


def main():
    questions = rows_by_id(EVALS / "data/questions.jsonl")
    suites = {
        path.stem: rows_by_id(path)
        for path in [EVALS / "suites/recorded.jsonl", *sorted(EVALS.glob("data/prompts/*.jsonl"))]
    }
    shared = [name for name in questions if all(name in suite for suite in suites.values())]
    print(f"{len(shared)} questions")
    for wording, suite in suites.items():
        report = report_on([{**suite[name], "expect": target_of(questions[name])} for name in shared])
        rates = {name: report[name] for name in ("grounded", "refused", "blocked", "coverage", "valid_citations")}
        figures = ", ".join(f"{name} {rate['count']}/{rate['of']}" for name, rate in rates.items())
        print(f"{wording}: on target {len(shared) - report['failed']}, {figures}")


if __name__ == "__main__":
    main()
