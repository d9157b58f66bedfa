"""The laws that the property tests and the fuzzer both hold the gate to."""

import json
import re
from pathlib import Path

from guardrail import REFUSAL

REASONING = re.compile(r"</?think>")
SUITES = Path(__file__).parent.parent.parent / "evals" / "suites"
CASES = [
    json.loads(line)
    for name in ("answers", "reviews")
    for line in (SUITES / f"{name}.jsonl").read_text(encoding="utf-8").split("\n")
    if line
]
EVIDENCE = {
    "1": 'The shop shuts at six. It has 30 seats and "no fee at all". See https://a.example/x',
    "doc_2": "rows[7]",
}
NOTICE = "\n\n(I could not confirm the rest of this answer, so it stops here.)"
PIECES = [
    *"\n\n\n\r\n \t.!?。:;,\"'“”‘’()[]【】<>|*_`$\\#-&",
    *(
        "\n\n",
        ". ",
        " [1]",
        " [1].",
        "[doc_2]",
        "[9]",
        "[1-3]",
        " (Source 1)",
        "Source: ",
        "The shop shuts at six",
        "It is free",
    ),
    *(
        " and",
        " U.S.",
        " e.g.",
        "Dr. ",
        " 30",
        " 90",
        "Sure!",
        "Yes.",
        "\n- ",
        "\n  - ",
        "\n1. ",
        "\n## ",
        "\n> ",
        "**",
        "Hours",
    ),
    *(
        "\n```\n",
        "\n```py\n",
        "\n  ```py\n",
        "\n> ```\n",
        "<think>",
        "</think>",
        "<!--",
        "-->",
        "<p>",
        "</p>",
        "<br>",
        "<sup>",
        "\n| a | b |",
        "\n|---|---|",
    ),
    *(
        "\n---",
        "\nSources:\n",
        "Here is a list:",
        "https://a.example/x",
        "](https://b.example)",
        "$$",
        REFUSAL,
        "no fee at all",
    ),
    *(
        "\n[1]: ",
        "[^1]",
        "&#91;",
        "&#93;",
        "rows[7]",
        "...",
        "\ue200",
        "The shop shuts at six [1]. ",
        "It has 30 seats [1].\n",
        "It has 30 seats. ",
        "The shop shuts at six.\n",
        "Yes, it does. ",
        "So the shop has seats.",
    ),
]


def cut(text, generator):
    position, longest = 0, generator.choice([1, 3, 12])
    while position < len(text):
        yield text[position : (position := position + generator.randint(1, longest))]


def assert_stream_agrees(guard, text, evidence, question, generator):
    whole = guard.check(text, evidence, question=question)
    stream = guard.stream(cut(text, generator), evidence, question=question)
    released = "".join(stream)
    assert (stream.result.status, stream.result.answer) == (whole.status, released)
    if whole.status != "blocked":
        assert released == whole.answer
    elif released != REFUSAL:
        errors = [finding.span for finding in whole.findings if finding.severity == "error"]
        failing = [
            claim.span[0]
            for claim in whole.claims
            if any(claim.span[0] <= start < claim.span[1] for start, _ in errors)
        ]
        first_failure = min(failing + [start for start, _ in errors])
        assert all(end <= first_failure for _, end in stream.result.released)
        assert_is_start_of_draft(stream.result, first_failure)
    if stream.result.status == "blocked":  # how much gets out before a block does not depend on the chunks either
        assert "".join(guard.stream([text], evidence, question=question)) == released


def assert_is_start_of_draft(result, limit):
    """Apart from attached markers, which are added, and reasoning, which is left out with the space around it."""
    added = {citation.span for citation in result.citations if citation.attached}
    assert result.answer.endswith(NOTICE)
    written = result.answer.removesuffix(NOTICE)
    for start, end in reversed([marker["span"] for marker in result.to_dict()["markers"]]):
        if any(first <= start < last for first, last in added):
            written = written[:start].removesuffix(" ") + written[end:]
    before = result.draft[:limit]
    if not before.startswith(written):  # a stream that is cut closes its emphasis and fences
        written = written.rstrip("*_~`").removesuffix("\n")
    if not before.startswith(written):
        assert REASONING.search(before)
        rest = iter(before)
        assert all(character in rest for character in written if not character.isspace())
        assert all(result.draft[slice(*span)] in written for span in result.released)


def assert_sound(result):
    text = result.draft
    assert all(0 <= item.span[0] <= item.span[1] <= len(text) for item in (*result.claims, *result.findings))
    assert all(text[slice(*claim.span)] == claim.text for claim in result.claims)
    cited = [claim for claim in result.claims if claim.span in result.released]
    for citation in result.citations:
        shown = result.answer[slice(*citation.span)]
        assert any(citation.id in claim.cited_sources and (claim.attached or claim.text == shown) for claim in cited)
        assert any(item.id == citation.id and citation.quote in item.text for item in result.sources)
    assert not any("was raised" in finding.message for finding in result.findings), result.explain()
