"""`--evidence PATH`."""

from __future__ import annotations

from pathlib import Path

from guardrail._types.evidence import Evidence
from guardrail.cli._terminal import complain

EVIDENCE_HELP = (
    "A JSON, JSONL or CSV file of passages, or a text, Markdown, PDF, HTML or Word file, or a folder of those."
)


def corpus_at(path: Path) -> list[Evidence]:
    from guardrail.loading._corpus import read_corpus

    return read_corpus(path, on_skip=complain)
