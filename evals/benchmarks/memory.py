"""Peak memory and time on 45 MB of evidence, each kind of work in a process of its own."""

import random
import resource
import subprocess
import sys
import time
from itertools import accumulate

from guardrail import Guard

MEGABYTES = 45
ITEMS = 10
MOST_TIMES = 5
WORK = {
    "quotations": ({}, 'It says "{opening}" [{name}].'),
    "missing quotations": ({}, 'It says "nothing of the kind at all" [{name}].'),
    "missing numbers": ({}, "The fee is $7,654,321.09 [{name}]."),
    "missing names": ({}, "It follows Marlow v. Acme Corp., 512 U.S. 218 (1994) [{name}]."),
    "missing links": ({}, "See https://ferry.example/{name} [{name}]."),
    "lexical support": ({"support": "lexical"}, "In short, {opening} [{name}]."),
    "verified coverage": ({"coverage": "verified"}, "In short, {opening}. It says so [{name}].\n\n"),
}


def item(seed):
    """Sentences over 30,000 words, of which a few are common and most are rare, with a price in every tenth."""
    generator = random.Random(0)
    words = ["".join(generator.choices("aeioubcdfglmnprst", k=generator.randint(3, 9))) for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    generator, sentences, size = random.Random(seed), [], 0
    while size < MEGABYTES * 1_000_000 / ITEMS:
        price = f" for ${generator.randint(1, 999)}" * (len(sentences) % 10 == 9)
        sentences.append(f"The {' '.join(generator.choices(words, cum_weights=weights, k=16))}{price}.")
        size += len(sentences[-1]) + 1
    return " ".join(sentences)


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure(work):
    options, template = WORK[work]
    guard, evidence = Guard(**options), {str(name): item(name) for name in range(ITEMS)}
    openings = {name: text.partition(".")[0].lower() for name, text in evidence.items()}
    answer = " ".join(template.format(opening=opening, name=name) for name, opening in openings.items())
    started = time.process_time()
    result = guard.check(answer, evidence)
    result.to_dict()
    print(f"{work:24}{result.status:>10}{time.process_time() - started:8.1f}{peak():8.0f}{peak() / MEGABYTES:7.1f}x")
    return peak() > MOST_TIMES * MEGABYTES


def main():
    print(f"{f'{MEGABYTES} MB of evidence':34}{'s':>8}{'MB':>8}   target {MOST_TIMES}x", flush=True)
    return max(subprocess.run([sys.executable, __file__, work]).returncode for work in WORK)


if __name__ == "__main__":
    sys.exit(measure(sys.argv[1]) if sys.argv[1:] else main())
