"""How time and memory grow with ten times the input, and how quickly each limit is refused."""

import gc
import logging
import resource
import sys
import time
import tracemalloc
from contextlib import suppress
from functools import partial
from timeit import timeit

import workload

from guardrail import Guard, InputError

MOST_GROWTH = 12
MEMORY_CAP = 1 << 30
GUARD = Guard()
VERIFYING = Guard(coverage="verified")
EVIDENCE = {"1": "The shop shuts at six and has 30 seats."}
RUNS = [
    "[",
    "]",
    "[1]",
    "[9]",
    "(",
    '"',
    "“",
    "'a ",
    "1",
    "1,",
    "*",
    ".",
    ". ",
    "|",
    "| a ",
    " ",
    "\n",
    "`",
    "$",
    "<",
    "- a\n",
    "🎉 A b ",
    "$5 a month, ",
    "two ",
    "1 + ",
    "Hale v. ",
    "§ 1 ",
    "(Hale, 2020) ",
    "555-0142 ",
    "Thanks. ",
    "It is so. See Hale ",
    "\n> a. ",
    "\n| 12 |\n|---|",
]


def seconds(small, large):
    """The least CPU time of each. They take turns, the small ten times at once, so that noise falls on both alike."""
    rounds = []
    while len(rounds) < 4 or (sum(map(sum, rounds)) < 1 and len(rounds) < 30):
        rounds.append(
            [
                timeit(action, "gc.enable()", time.process_time, runs, {"gc": gc})
                for action, runs in ((small, 10), (large, 1))
            ]
        )
    return min(pair[0] for pair in rounds) / 10, min(pair[1] for pair in rounds)


def peak_bytes(action):
    gc.collect()  # it empties the interpreter's free lists, which would hide much of a small run's memory
    tracemalloc.start()
    action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def checking(answer, evidence=EVIDENCE, guard=GUARD):
    return lambda: guard.check(answer, evidence)


def streaming(text, guard=GUARD):
    chunks = [text[start : start + 4] for start in range(0, len(text), 4)]
    return lambda: list(guard.stream(chunks, EVIDENCE))


def filled(opening, unit, length):
    return opening + unit * (length // len(unit))


def growths():
    """A name, and the same work at two sizes."""
    yield "the answer", *(checking(*workload.make(0, answer_scale=scale)) for scale in (10, 100))
    yield "the evidence", *(checking(*workload.make(0, evidence_scale=scale)) for scale in (10, 100))
    unmarked = partial(workload.make, 0, shares_markers=True)
    yield "the answer, verified", *(checking(*unmarked(answer_scale=scale), VERIFYING) for scale in (10, 100))
    yield "the evidence, verified", *(checking(*unmarked(evidence_scale=scale), VERIFYING) for scale in (10, 100))
    lexical = Guard(support="lexical")
    yield "the answer, lexical", *(checking(*workload.make(0, answer_scale=scale), lexical) for scale in (10, 100))
    for name, unit in (("one paragraph", "The shop shuts at six. "), ("paragraphs", "The shop shuts at six.\n\n")):
        yield f"a verified stream of {name}", *(streaming(filled("", unit, n), VERIFYING) for n in (5_000, 50_000))
    for name, opening, unit in (
        ("cited sentences", "", "The shop shuts at six [1]. "),
        ("no sentence end", "The", " shop and"),
        ("an unclosed bracket", "The [", " shop and"),
        ("an unclosed quote", "The “", " shop and"),
        ("unclosed reasoning", "<think>", "The shop. "),
        ("an unclosed fence", "```\n", "shop = 6\n"),
    ):
        yield f"a stream of {name}", *(streaming(filled(opening, unit, length)) for length in (20_000, 200_000))
    for unit in RUNS:
        yield f"a run of {unit!r}", *(checking(filled("It is so [1] ", unit, length)) for length in (3_000, 30_000))


def limits():
    yield "an answer of 50 MB", lambda: GUARD.ask(lambda messages: "a" * 50_000_000, "", EVIDENCE)
    yield "endless evidence", lambda: GUARD.check("a", iter(str, None))
    yield "100 MB of evidence", lambda: GUARD.check("a", ["a" * 1_000_000] * 100)
    yield "a range of a billion IDs", checking("a [1-1000000000]")
    yield "JSON nested 400,000 deep", lambda: Guard(profile="review").check("[" * 400_000)


def main():
    logging.disable()
    worst = 0
    print(f"{'Ten times':40}{'ms':>9}{'time':>8}{'memory':>8}")
    for name, small, large in growths():
        small_time, large_time = seconds(small, large)
        ratios = (large_time / small_time, peak_bytes(large) / peak_bytes(small))
        worst = max(worst, *ratios)
        print(f"{name:40}{large_time * 1000:9.1f}{ratios[0]:7.1f}x{ratios[1]:7.1f}x", flush=True)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    for name, action in limits():
        started = time.process_time()
        with suppress(InputError):
            assert action().status == "blocked"
        print(f"{name}: refused in {(time.process_time() - started) * 1000:.1f} ms")
    print(f"The worst growth is {worst:.1f}x; the target is {MOST_GROWTH}x.")
    return worst > MOST_GROWTH


if __name__ == "__main__":
    sys.exit(main())
