"""The options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Unpack

import typer

from guardrail._guard import Guard
from guardrail._options import OptionValues

Config = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="A guardrail.toml with the policy.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
BaseUrl = Annotated[
    str | None,
    typer.Option("--base-url", metavar="URL", help="An OpenAI-compatible endpoint. Default: OPENAI_BASE_URL."),
]


def guard_from(config: Path | None, **overrides: Unpack[OptionValues]) -> Guard:
    return Guard.from_file(config, **overrides) if config else Guard(**overrides)
