"""IDs in plain parentheses, and GraphRAG's markers."""

import pytest

import guardrail

MILL = "The mill (KB-77) grinds rye."
EVIDENCE = dict.fromkeys(["KB-1042", "mill.pdf", "lund2019 pages 3-4", "5", "7", "a", "reports-2"], MILL)


def read(marker):
    result = guardrail.check(f"The mill grinds rye{marker}.", EVIDENCE)
    markers = [marker for claim in result.claims for marker in claim.markers]
    return [name for marker in markers for name in marker.known], [n for marker in markers for n in marker.unknown]


@pytest.mark.parametrize(
    ("marker", "known", "unknown"),
    [
        (" (KB-1042)", ["KB-1042"], []), (" (mill.pdf, KB-1042)", ["mill.pdf", "KB-1042"], []),
        (" (lund2019 pages 3-4)", ["lund2019 pages 3-4"], []), (" (mill.pdf, p. 3)", ["mill.pdf"], []),
        (" (see mill.pdf)", ["mill.pdf"], []), ("（KB-1042）", ["KB-1042"], []), (" (KB-9999)", [], ["KB-9999"]),
        (" (KB-1042; KB-1043)", ["KB-1042"], ["KB-1043"]), (" (KB-1042, other.pdf)", ["KB-1042"], ["other.pdf"]),
        (" [Data: Entities (5, 7)]", ["5", "7"], []), (" [Data: Entities (5, 70)]", ["5"], ["70"]),
        (" [Data: Entities (5, +more); Reports (2)]", ["5", "reports-2"], []),
        (" [Data: Sources (5), Claims (7)]", ["5", "7"], []),
    ],
)  # fmt: skip
def test_a_marker(marker, known, unknown):
    assert read(marker) == (known, unknown)


@pytest.mark.parametrize(
    "text",
    [" (5)", " (a)", " (KB-77)", " (mill.pdf says that it is the best)", " with open(mill.pdf)", " [here](mill.pdf)"],
)
def test_ordinary_parentheses(text):
    assert read(text) == ([], [])
