"""The benchmarks' text: answers that a model wrote, and generated ones for when many or very large ones are needed.

A generated answer is about 1.5 KB of paragraphs, lists and tables, with headings, bold, quotations, abbreviations,
figures and links, on 5 evidence chunks of 1 KB. Both differ for every seed.
"""

import json
import random
from functools import cache
from pathlib import Path

EVALS = Path(__file__).resolve().parent.parent
LENGTHS = ("short", "long")

QUESTION = "What should I know before I take the ferry?"

_SUBJECTS = ["The harbour office", "The night ferry", "The travel desk", "The island depot", "The St. Anne terminal"]
# What the source says, and what the answer makes of it.
_FACTS = [
    ("accepts bookings up to {n} days before the first sailing", "takes bookings **up to {n} days** before sailing"),
    ("keeps a list of the passengers who travel with bicycles", "keeps a list of passengers with bicycles"),
    ("charges a deposit of ${n}.50 for every vehicle in the hold", "charges a **${n}.50** deposit for each vehicle"),
    ("sends a notice to all members when the timetable changes", "notifies members when the timetable changes"),
    ("is staffed by the U.S. Coast Guard throughout the winter", "is staffed by the U.S. Coast Guard in winter"),
    ("carries at most {n} passengers on the upper deck in summer", "carries at most {n} passengers on its upper deck"),
    (
        "gives priority to residents, such as teachers and nurses",
        "gives residents (e.g., teachers and nurses) priority",
    ),
    (
        "posts the rule that luggage travels at the owner's risk",
        'posts the rule that "luggage travels at the owner\'s risk"',
    ),
    ("does not open for boarding when the wind reaches storm strength", "doesn't open for boarding in *storm* winds"),
    ("refunds the fare if a crossing is cancelled by the crew", "refunds your fare if the crew cancels a crossing"),
    ("holds drills with the coastguard at 9:30 a.m. in early spring", "holds coastguard drills at 9:30 a.m. in spring"),
    ("offers a reduced fare to students and to retired people", "offers students and retired people a reduced fare"),
    (
        "lists its lost property at https://ferry.example/lost/{n}",
        "lists [lost property](https://ferry.example/lost/{n})",
    ),
]
_TOPICS = ["Booking", "Fares", "On board", "Safety", "Luggage", "Timetable", "Good to know"]
_LEAD_INS = ["Here are the main points:", "The following rules apply:", "Keep these in mind:"]
_LENGTH = 1_400


def cases_in(path):
    with (EVALS / path).open(encoding="utf-8") as file:
        return [*map(json.loads, file)]


def held_out(length):
    """A good or a bad answer to each question, in turn, so that no evidence comes twice."""
    pairs = {}
    for case in cases_in("data/held_out/answers.jsonl"):
        if length in case["tags"]:
            pairs.setdefault(case["question"], []).append(case)
    return [pair[place % 2] for place, pair in enumerate(pairs.values())]


def for_warming_up():
    """Other answers, after which a process has compiled its patterns and met the common words, as a service has."""
    return cases_in("suites/judged.jsonl")


@cache
def by_model(size):
    """The cases of one size, each after the name under which the benchmarks' upstream gives its answer."""
    if size == "huge":
        made = (make(seed, answer_scale=30, evidence_scale=15) for seed in range(3))
        cases = [{"question": QUESTION, "answer": answer, "evidence": evidence} for answer, evidence in made]
    else:
        cases = for_warming_up() if size == "warm" else held_out(size)
    return [(f"{size}-{place}", case) for place, case in enumerate(cases)]


def make(seed, answer_scale=1, evidence_scale=1, *, shares_markers=False):
    """Return an answer and its evidence.

    With `shares_markers`, only a block's last claim has a marker, and claims restate their source, as they then must.
    """
    generator = random.Random(seed)
    evidence, claims = [], {}
    for name in map(str, range(1, 5 * evidence_scale + 1)):
        subject = generator.choice(_SUBJECTS)
        facts = [
            [f"{subject} {wording.format(n=number)}" for wording in fact]
            for fact, number in zip(
                generator.sample(_FACTS, len(_FACTS)), generator.sample(range(10, 999), 13), strict=True
            )
        ]
        text = f"Notice {generator.getrandbits(64):x}. " + ". ".join(said for said, _ in facts) + "."
        evidence.append({"id": name, "text": text})
        claims[name] = [said if shares_markers else claim for said, claim in facts]
    blocks, length = [], 0
    while length < _LENGTH * answer_scale:
        name = generator.choice(list(claims))
        chosen = generator.sample(claims[name], generator.randint(2, 4))
        cited = [claim if shares_markers else f"{claim} [{name}]" for claim in chosen[:-1]] + [f"{chosen[-1]} [{name}]"]
        blocks.append(generator.choice(_UNLABELLED if shares_markers else _LAYOUTS)(cited, generator))
        length += len(blocks[-1]) + 2
    return "\n\n".join(blocks), evidence


def _paragraph(claims, generator):
    return ". ".join(claims) + "."


def _section(claims, generator):
    return f"## {generator.choice(_TOPICS)}\n\n{_paragraph(claims, generator)}"


def _bullets(claims, generator):
    return "\n".join([generator.choice(_LEAD_INS), "", *(f"- {claim}." for claim in claims)])


def _steps(claims, generator):
    return "\n".join(f"{number}. **{generator.choice(_TOPICS)}:** {claim}." for number, claim in enumerate(claims, 1))


def _table(claims, generator):
    return "\n".join(
        ["| Topic | Rule |", "|---|---|", *(f"| {generator.choice(_TOPICS)} | {claim} |" for claim in claims)]
    )


_UNLABELLED = [_paragraph, _section, _bullets]
_LAYOUTS = [*_UNLABELLED, _steps, _table]
