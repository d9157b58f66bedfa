"""`guardrail ask`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from guardrail.adapters.openai.endpoint import Endpoint, ModelUnreachable
from guardrail.cli.arguments import EVIDENCE_HELP, AsJson, BaseUrl, Config, corpus_at, guard_from
from guardrail.cli.diagnostics import print_verdict
from guardrail.cli.terminal import BLOCKED, RELEASED, console, print_json, printable
from guardrail.loading.retrieval import ExtractiveAnswerer, Retriever
from guardrail.types.errors import InputError
from guardrail.types.result import Blocked, ProviderError


def command(
    question: Annotated[str, typer.Argument(metavar="QUESTION")],
    evidence: Annotated[Path, typer.Option(metavar="PATH", help=EVIDENCE_HELP)],
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Without one, the best evidence is quoted, or the answer refused."),
    ] = None,
    base_url: BaseUrl = None,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many of the best-ranked items to use.")] = 8,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Answer a question from your files, and release the answer only if it passes."""
    if not question.strip():
        raise InputError("the question is blank; put it in quotation marks after `ask`")
    if base_url and not model:
        raise InputError("--base-url has no effect without a model; add --model NAME")
    guard = guard_from(config)
    items = Retriever(corpus_at(evidence), top=top)(question)
    refusal = guard._policy.fixed_sentences.refusal_for(question)
    answerer = Endpoint(model, base_url) if model else ExtractiveAnswerer(items, question, refusal)
    try:
        result = guard.ask(answerer, question, items)
    except ProviderError as error:
        raise ModelUnreachable(str(error)) from None
    except Blocked as blocked:
        result = blocked.result
    if as_json:
        print_json({**result.to_dict(include_draft=True), "answered_by": answerer.model_name})
    else:
        if not model:
            console(stderr=True).print(
                "No --model was given, so the built-in extractive answerer was used.", style="dim"
            )
        print_verdict(result, "draft", stderr=True)
        console().print(printable(result.answer))
    raise typer.Exit(BLOCKED if result.status == "blocked" else RELEASED)
