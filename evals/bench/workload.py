"""The benchmark's text: an answer of 19 cited sentences (1.5 KB) on 5 evidence chunks of 1 KB, different every call."""

import random

_SUBJECTS = ["The harbour office", "The night ferry", "The travel desk", "Each season ticket", "The island depot"]
_FACTS = [
    "accepts bookings up to {n} days before the first sailing",
    "keeps a list of the passengers who travel with bicycles",
    "charges a deposit of ${n} for every vehicle in the hold",
    "sends a notice to all members when the timetable changes",
    "is staffed by the port authority throughout the winter",
    "carries at most {n} passengers on the upper deck in summer",
    "gives priority to residents of the outer islands at noon",
    "posts the rule that “luggage travels at the owner’s risk”",
    "closes for repairs when the wind reaches storm strength",
    "refunds the fare if a crossing is cancelled by the crew",
    "works with the coastguard on drills in the early spring",
    "offers a reduced fare to students and to retired people",
    "holds lost property until the end of the following month",
]
QUESTION = "What should I know before I take the ferry?"


def make(seed, answer_scale=1, evidence_scale=1):
    """Return an answer and its evidence. About a quarter of the sentences have a number, and some a quotation."""
    generator = random.Random(seed)
    chunks = {}
    for number in range(1, 5 * evidence_scale + 1):
        subject = generator.choice(_SUBJECTS)
        facts = generator.sample(_FACTS, len(_FACTS))
        chunks[str(number)] = [f"{subject} {fact.format(n=generator.randint(10, 999))}" for fact in facts]
    evidence = [
        {"id": name, "text": f"Notice {generator.getrandbits(64):x}. " + ". ".join(sentences) + "."}
        for name, sentences in chunks.items()
    ]
    cited = generator.choices(list(chunks), k=19 * answer_scale)
    return " ".join(f"{generator.choice(chunks[name])} [{name}]." for name in cited), evidence
