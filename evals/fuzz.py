"""Fuzz one of our parsers with atheris: python evals/fuzz.py TARGET [libFuzzer options].

A crash, a validator that raises, or a stream that disagrees with the whole text is a finding. Keep the text that it
prints in tests/fuzz_findings.json.
"""

import json
import random
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))

with atheris.instrument_imports(include=["guardrail"]):
    import guardrail.legal
    import guardrail.loading
    import guardrail.profiles._report
    import guardrail.profiles._review
    from guardrail import Guard, InputError, build_grounded_prompt
    from tests.helpers.laws import CASES, EVIDENCE, PIECES, assert_sound, assert_stream_agrees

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
    """The text is the evidence and the question too, for the readers of numbers, quotations and links."""
    assert_sound(Guard(support="lexical").check(f"{text[: len(text) // 2]} [1]", [text], question=text[::2]))
    assert build_grounded_prompt("", [text])[-1]["content"].count("</evidence>") == 1


def review(text):
    case = next(case for case in CASES if case.get("profile") == "review")
    assert_sound(Guard(profile="review", on_block="strip").check(text, case["evidence"], question=case["question"]))


def legal(text):
    assert all(0 <= finding.span[0] <= finding.span[1] <= len(text) for finding in guardrail.legal.lint(text))


def files(text):
    for suffix, read in [
        *((s, guardrail.loading.load_evidence) for s in ("json", "jsonl", "csv")),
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
    "files": files,
}


def main(name, *options):
    def run(data):
        text = data.decode("utf-8", "ignore")
        try:
            TARGETS[name](text)
        except Exception:
            print(json.dumps(text))
            raise

    (corpus := SCRATCH / "corpus").mkdir()
    for number, case in enumerate(CASES):
        seed = {"files": json.dumps(case["evidence"]), "legal": case.get("question", "")}.get(name, case["answer"])
        (corpus / str(number)).write_text(seed, encoding="utf-8")
    words = ("".join(f"\\x{byte:02x}" for byte in piece.encode()) for piece in PIECES)
    (SCRATCH / "words").write_text("".join(f'"{word}"\n' for word in words))
    atheris.Setup(
        [name, str(corpus), f"-dict={SCRATCH / 'words'}", f"-artifact_prefix={SCRATCH}/", "-timeout=20", *options], run
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
