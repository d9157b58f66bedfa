"""Time the cite-checker.

python evals/benchmarks/legal.py speed [N]   500 footnotes, one in N faulty, in Python and by the command
python evals/benchmarks/legal.py growth      how time grows on long runs of awkward text
"""

import resource
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

from guardrail.legal import fix, lint, review_manuscript

FOOTNOTE = (
    "See Natl. Ass'n v. Brill, No. 21-CV-{n} (PKC), {n} F. 3d 1230, 1240-1241 (3rd Cir. 1994) (Holding that § {n} "
    '"does not reach the claim"); *see also* Marlow, *supra *note {n} at *8 (“Notice alone does not start the '
    "clock.”); Ann Hale, *On Notice*, 99 [SC]Yale L.J.[/SC] 1, 12–15 (1990) (EPA may waive it). "
    "The court went no further."
)
AWKWARD = [
    *"()\"'“*_[§1.| \n`",
    "(A ",
    "(1) ",
    "*a* ",
    "See ",
    "id. ",
    "Compare A, 1; ",
    "1-2, ",
    "A v. ",
    "1 A. ",
    "[SC]",
    "Hale, *supra* note 1, at 2; ",
    "1 U.S. 2, ",
    "1 U.S. at 2; ",
    "§ 1, ",
    ". ",
    "A (1990) ",
    "[hereinafter A] ",
    "*Id.* ",
    "A ",
]


def speed(one_in: str = "1") -> None:
    """Every `one_in`th footnote has fifteen faults. Python is timed with its tables loaded."""
    notes = [FOOTNOTE.format(n=number) for number in range(1, 501)]
    notes = [note if number % int(one_in) == 0 else fix(note) for number, note in enumerate(notes)]
    lint(FOOTNOTE)
    print(f"{sum(map(len, notes)):,} characters")
    for name, count in (
        ("lint, a footnote at a time", lambda: sum(len(lint(note)) for note in notes)),
        ("review_manuscript", lambda: sum(len(r["errors"] + r["warnings"]) for r in review_manuscript(notes))),
    ):
        wall, cpu = time.perf_counter(), time.process_time()
        found = count()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"{name}: {wall:.2f} s ({cpu:.2f} s of CPU), {found:,} findings")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "notes.txt")
        path.write_text("".join(f"{number}. {note}\n" for number, note in enumerate(notes, 1)), encoding="utf-8")
        for options in (["--json"], []):
            wall, cpu = time.perf_counter(), _children_cpu()
            ran = subprocess.run([sys.executable, "-m", "guardrail", "citecheck", path, *options], capture_output=True)
            assert ran.returncode == 1 and not ran.stderr, ran.stderr
            wall, cpu = time.perf_counter() - wall, _children_cpu() - cpu
            print(f"{' '.join(['citecheck', *options])}, with start-up: {wall:.2f} s ({cpu:.2f} s of CPU)")


def growth() -> None:
    lint(FOOTNOTE)
    for unit in AWKWARD:
        _compare(repr(unit), *([unit * (length // len(unit))] for length in (3_000, 30_000)))
    _compare("200 and 2,000 footnotes", *([FOOTNOTE.format(n=n + 1) for n in range(count)] for count in (200, 2_000)))


def _compare(name: str, small: list[str], large: list[str]) -> None:
    def cost(notes: list[str], tries: int) -> float:
        return min(timeit.repeat(lambda: review_manuscript(notes), timer=time.process_time, repeat=tries, number=1))

    few, many = cost(small, 3), cost(large, 2)
    print(f"{name:34} {many:.2f} s, {many / few:.1f} times that for a tenth of it")


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (speed, growth)}
    if len(sys.argv) < 2 or sys.argv[1] not in measures:
        raise SystemExit(__doc__)
    measures[sys.argv[1]](*sys.argv[2:])
