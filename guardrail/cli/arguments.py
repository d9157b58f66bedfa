"""The options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Unpack

import typer

from guardrail._guard import Guard
from guardrail._options import OptionValues
from guardrail.cli.terminal import complain
from guardrail.types.evidence import Evidence

Config = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="A guardrail.toml with the policy.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
BaseUrl = Annotated[
    str | None,
    typer.Option("--base-url", metavar="URL", help="An OpenAI-compatible endpoint. Default: OPENAI_BASE_URL."),
]
EVIDENCE_HELP = (
    "A JSON, JSONL or CSV file of passages, or a text, Markdown, PDF, HTML or Word file, or a folder of those."
)


def guard_from(config: Path | None, **overrides: Unpack[OptionValues]) -> Guard:
    return Guard.from_file(config, **overrides) if config else Guard(**overrides)


def corpus_at(path: Path) -> list[Evidence]:
    from guardrail.loading.corpus import read_corpus

    return read_corpus(path, on_skip=complain)
