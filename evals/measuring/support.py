"""Measure a support tier as it ships.

    python -m evals.measuring.support lexical DATA [claims] [answers] [reversals] [speed]
    python -m evals.measuring.support nli DATA claims --cache FOLDER
    python -m evals.measuring.support judge DATA claims --per-label 5    # asks the model MODEL at OPENAI_BASE_URL

claims      single claims against their labels
answers     whole answers from `answers-*.jsonl`, through a guard
reversals   sentences of the evidence with a negation added or dropped, or with two names exchanged
speed       wall and CPU time for each claim; never cached
"""

import argparse
import os
import random
import re
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from evals.data.labelled_claims import Row, by_source, keep_outputs, print_table, read_lines, read_rows
from guardrail import Guard, GuardrailError
from guardrail.support import Entailment, Judge, Lexical
from guardrail.text.passages import Passage

AUXILIARY = r"\b(is|are|was|were|can|will|should|does|do|did)"
NAME = r"[A-Z][a-z]+(?: [A-Z][a-z]+)*"
NAMES_AROUND_A_VERB = re.compile(
    rf"(?<=[a-z,] )({NAME})( (?:[a-z]+ )?[a-z]{{3,}}ed (?:by |to |the )?)({NAME})(?=[ ,.])"
)
REVERSALS_OF_A_KIND = 100


def claims(scorer: Any, rows: list[Row]) -> None:
    scores, unreadable = [], 0
    for row in rows:
        try:
            scores.append(scorer.score(row.claim, row.evidence))
        except GuardrailError:  # a guard blocks these as check-failed
            scores.append(0.0)
            unreadable += 1
    title = f"{len(rows)} claims, {unreadable} without a verdict, blocking below {scorer.block_below}"
    print_table(title, by_source(rows, scores, scorer.block_below))


def answers(scorer: Any, folder: Path, per_label: int | None) -> None:
    """A good answer has only supported claims among those that were labelled; a bad one has an unsupported claim."""
    guard, table = Guard(support=scorer), {}
    for path in sorted(folder.glob("answers-*.jsonl")):
        found: dict[bool, list[set[str]]] = {True: [], False: []}
        lines = read_lines(path)
        random.Random(0).shuffle(lines)
        for line in lines:
            labels = [claim["supported"] for claim in line["claims"] if claim["cites"]]
            is_usable = labels and None not in labels and all(item["text"] for item in line["evidence"])
            if is_usable and len(found[all(labels)]) != per_label:
                findings = guard.check(line["answer"], line["evidence"], question=line["question"]).findings
                found[all(labels)].append({f.severity for f in findings if f.rule == "unsupported-claim"})
        if all(found.values()):
            table[path.stem.removeprefix("answers-")] = {
                "bad answers": len(found[False]),
                "bad blocked": mean("error" in levels for levels in found[False]),
                "good answers": len(found[True]),
                "good blocked": mean("error" in levels for levels in found[True]),
                "good flagged": mean(map(bool, found[True])),
            }
    print_table("Whole answers, by unsupported-claim alone", table)


def reversed_copies(sentence: str) -> Iterator[tuple[str, str]]:
    if re.search(AUXILIARY + r" not (?!only|just)", sentence):
        yield "negation dropped", re.sub(AUXILIARY + r" not (?!only|just)", r"\1 ", sentence, count=1)
    elif re.search(AUXILIARY + " (?!only|just)", sentence) and not re.search(r"\bnot?\b|n['’]t", sentence):
        yield "negation added", re.sub(AUXILIARY + r" (?!only|just)", r"\1 not ", sentence, count=1)
    if (names := NAMES_AROUND_A_VERB.search(f"a {sentence}")) and names[1] != names[3]:
        yield "names exchanged", sentence.replace(names[0], names[3] + names[2] + names[1])


def reversals(scorer: Any, rows: list[Row]) -> None:
    kinds: dict[str, dict[str, list[str]]] = {}
    for row in rows:
        for sentence in (sentence.raw for text in row.evidence for sentence in Passage(text).sentences):
            if 30 < len(sentence) < 250 and sentence.endswith("."):
                for kind, claim in reversed_copies(sentence):
                    kinds.setdefault(kind, {})[claim] = row.evidence
    print("\nReversed copies that are blocked")
    for kind, made in sorted(kinds.items()):
        sample = random.Random(0).sample(sorted(made), min(len(made), REVERSALS_OF_A_KIND))
        print(
            f"{kind}: {sum(scorer.score(claim, made[claim]) < scorer.block_below for claim in sample)} of {len(sample)}"
        )


def speed(scorer: Any, rows: list[Row]) -> None:
    if isinstance(scorer, Entailment):
        scorer.load()
    scorer.score("The model is loaded first.", ["Loading is not timed."])
    wall, cpu = time.perf_counter(), time.process_time()
    for row in rows:
        scorer.score(row.claim, row.evidence)
    wall, cpu = (1000 * seconds / len(rows) for seconds in (time.perf_counter() - wall, time.process_time() - cpu))
    print(f"\n{len(rows)} claims, one at a time: {wall:.2f} ms each, {cpu:.2f} ms of CPU time")


def chat(messages: Any, schema: Any) -> str:
    from openai import OpenAI

    shape: Any = {"type": "json_schema", "json_schema": {"name": "verdicts", "strict": True, "schema": schema}}
    reply = OpenAI().chat.completions.create(
        model=os.environ["MODEL"], messages=messages, max_tokens=400, temperature=0, response_format=shape
    )
    return reply.choices[0].message.content or ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tier", choices=("lexical", "nli", "judge"))
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=("claims", "answers", "reversals", "speed"))
    parser.add_argument("--model", help="for nli: measure Entailment(MODEL), and not the recommended three")
    parser.add_argument("--cache", type=Path, help="for nli: a folder that keeps the models' outputs between runs")
    parser.add_argument("--per-label", type=int, help="take only this many rows of each label from each source")
    arguments = parser.parse_args()
    entailment = partial(Entailment, arguments.model) if arguments.model else Entailment.recommended
    scorer = {"lexical": Lexical, "nli": entailment, "judge": partial(Judge, chat)}[arguments.tier]()
    rows = read_rows(arguments.data, arguments.per_label)
    if "speed" in arguments.parts:
        speed(scorer, rows)
    if arguments.cache:
        keep_outputs(arguments.cache)
    if "claims" in arguments.parts:
        claims(scorer, rows)
    if "answers" in arguments.parts:
        answers(scorer, arguments.data, arguments.per_label)
    if "reversals" in arguments.parts:
        reversals(scorer, read_rows(arguments.data))


if __name__ == "__main__":
    main()
