"""Fuzz one of our parsers with atheris: python tests/fuzz.py TARGET [libFuzzer options].

A crash, a validator that raises, or a stream that disagrees with the whole text is a finding. Keep the text that it
prints in tests/fuzz_findings.json.
"""

import json
import random
import sys
import tempfile
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import atheris

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))

with atheris.instrument_imports(include=["guardrail"]):
    import guardrail.legal
    import guardrail.legal.profile
    import guardrail.loading
    import guardrail.reports.profile
    from guardrail import Guard, InputError, build_grounded_prompt
    from guardrail.cli.citecheck import _write_copy
    from guardrail.evaluation.cases import read_cases
    from guardrail.legal.documents import open_document
    from tests.helpers.laws import CASES, EVIDENCE, PIECES, assert_sound, assert_stream_agrees
    from tests.legal import word as docx

SCRATCH = Path(tempfile.mkdtemp())
POLICIES = [
    {"coverage": c, "on_block": o} for c in ("sentence", "verified", "paragraph", "answer") for o in ("refuse", "strip")
]


def prose(profile):
    guards = [Guard(profile=profile, **policy) for policy in POLICIES]

    def fuzz(text):
        guard = guards[len(text) % len(guards)]
        assert_sound(result := guard.check(text, EVIDENCE))
        assert "<script" not in result.render("html")
        assert_stream_agrees(guard, text, EVIDENCE, "", random.Random(0))

    return fuzz


def facts(text):
    """The text is the evidence and the question too, for the readers of quantities, names, quotations and links."""
    assert_sound(Guard(support="lexical").check(f"{text[: len(text) // 2]} [1]", [text], question=text[::2]))
    assert build_grounded_prompt("", [text])[-1]["content"].count("</evidence>") == 1


def review(text):
    case = next(case for case in CASES if case.get("profile") == "review")
    assert_sound(Guard(profile="review", on_block="strip").check(text, case["evidence"], question=case["question"]))


def legal(text):
    assert all(0 <= finding.span[0] <= finding.span[1] <= len(text) for finding in guardrail.legal.lint(text))


def manuscript(text):
    """Paragraphs are footnotes. Spans hold, and fixing twice equals fixing once."""
    notes, config = text.split("\n\n")[:20], {"style": ("academic", "practitioner")[len(text) % 2]}
    reviews = guardrail.legal.review_manuscript(notes, config=config)
    for note, found in zip(notes, reviews, strict=True):
        assert all(0 <= each["span"][0] <= each["span"][1] <= len(note) for each in found["errors"] + found["warnings"])
    once = [found["corrected_version"] for found in reviews]
    assert [found["corrected_version"] for found in guardrail.legal.review_manuscript(once, config=config)] == once


def word(text):
    """Asterisks switch italics. Rejecting our changes gives back the original."""
    pieces = "".join(filter(str.isprintable, text)).replace(">", "").split("*")
    runs = "".join(docx.run(piece, docx.ITALIC * (n % 2)) for n, piece in enumerate(pieces) if piece)
    path, out = docx.save(SCRATCH / "a.docx", docx.parts_of({1: runs})), SCRATCH / "b.docx"
    document = open_document(path, comments_in_notes=len(text) % 2 == 0)
    _write_copy(document, dict(enumerate(guardrail.legal.review_manuscript([document.notes[0].text]))), out)
    assert docx.with_ours_rejected(out) == docx.with_ours_rejected(path)


def suites(text):
    for suffix in ("json", "jsonl", "csv"):
        (path := SCRATCH / f"suite.{suffix}").write_text(text, encoding="utf-8")
        with suppress(InputError):
            list(read_cases(path, "answer"))


def files(text):
    for suffix, read in [
        *((s, guardrail.loading.load_evidence) for s in ("json", "jsonl", "csv", "html")),
        ("toml", Guard.from_file),
    ]:
        (path := SCRATCH / f"input.{suffix}").write_text(text, encoding="utf-8")
        with suppress(InputError):
            read(path)


TARGETS = {
    "answer": prose("answer"),
    "report": prose("report"),
    "facts": facts,
    "review": review,
    "legal": legal,
    "manuscript": manuscript,
    "word": word,
    "suites": suites,
    "files": files,
}


def seeds(name):
    if name in ("legal", "manuscript", "word"):
        notes = (ROOT / "evals/suites/manuscript.txt").read_text(encoding="utf-8").splitlines()
        return map("\n\n".join, pairwise(notes))
    if name in ("suites", "files"):
        return [json.dumps(case if name == "suites" else case["evidence"]) for case in CASES]
    return [case["answer"] for case in CASES]


def main(name, *options):
    def run(data):
        text = data.decode("utf-8", "ignore")
        try:
            TARGETS[name](text)
        except Exception:
            print(json.dumps(text))
            raise

    (corpus := SCRATCH / "corpus").mkdir()
    for number, seed in enumerate(seeds(name)):
        (corpus / str(number)).write_text(seed, encoding="utf-8")
    words = ("".join(f"\\x{byte:02x}" for byte in piece.encode()) for piece in PIECES)
    (SCRATCH / "words").write_text("".join(f'"{word}"\n' for word in words))
    atheris.Setup(
        [name, str(corpus), f"-dict={SCRATCH / 'words'}", f"-artifact_prefix={SCRATCH}/", "-timeout=20", *options], run
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
