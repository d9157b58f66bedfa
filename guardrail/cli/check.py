"""`guardrail check`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from guardrail.adapters.openai.endpoint import ModelUnreachable
from guardrail.cli.arguments import EVIDENCE_HELP, AsJson, BaseUrl, Config, corpus_at, guard_from
from guardrail.cli.calls import DEFAULT_CACHE, CacheFolder, JudgeName, NamedJudge
from guardrail.cli.diagnostics import print_verdict
from guardrail.cli.record import SUITE
from guardrail.cli.terminal import BLOCKED, RELEASED, console, print_json, printable
from guardrail.io.files import decode, read_text
from guardrail.io.writing import check_output
from guardrail.support import Judge
from guardrail.types.errors import InputError
from guardrail.types.result import Blocked, ProviderError


def command(
    answer_file: Annotated[str, typer.Argument(metavar="ANSWER_FILE", help="The answer, or - for standard input.")],
    evidence: Annotated[Path | None, typer.Option(metavar="PATH", help=EVIDENCE_HELP)] = None,
    question: Annotated[str, typer.Option(metavar="TEXT", help="The question, or the citation under review.")] = "",
    profile: Annotated[str | None, typer.Option(metavar="P", help="answer, review or report.")] = None,
    support: Annotated[
        str | None,
        typer.Option(metavar="TIER", help="Also check that the cited text backs each claim: lexical or nli."),
    ] = None,
    model: JudgeName = None,
    base_url: BaseUrl = None,
    cache: CacheFolder = DEFAULT_CACHE,
    config: Config = None,
    record: Annotated[Path | None, typer.Option(metavar="SUITE", help="Append the answer to an eval suite.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check an answer that is already written."""
    if record:
        check_output(record, SUITE, inputs=[Path(answer_file), evidence, config])
    given: dict[str, Any] = {"profile": profile, "support": support, "record": record}
    guard = guard_from(config, **{name: value for name, value in given.items() if value})
    if judge := NamedJudge.from_options(model, base_url, cache):
        if not guard._policy.wants_called_model:
            raise InputError(
                '--model has no effect, since the policy asks no judge; leave support unset, or set "judge"'
            )
        asked = judge.cached(may_call=True)
        guard = guard._with({"support": Judge(asked, max_characters=asked.max_characters), "judge_model": None})
    elif guard.support == "judge":
        raise InputError('support = "judge" needs a model; add --model NAME')
    if evidence is None and guard._policy.profile.needs_evidence:
        raise InputError(f"the {guard.profile} profile needs evidence; add --evidence PATH")
    if guard.profile == "review" and not question:
        raise InputError("a review is checked against its citation; add --question TEXT")
    name = "<stdin>" if answer_file == "-" else answer_file
    answer = decode(sys.stdin.buffer.read(), name) if answer_file == "-" else read_text(answer_file)
    try:
        result = guard.check(answer, corpus_at(evidence) if evidence else (), question=question)
    except ProviderError as error:
        raise ModelUnreachable(str(error)) from None
    except Blocked as blocked:
        result = blocked.result
    if as_json:
        print_json(result.to_dict(include_draft=True))
    else:
        print_verdict(result, name)
        if result.status == "trimmed" or (result.status != "blocked" and any(one.attached for one in result.claims)):
            console().print(f"\n{printable(result.answer)}")
    raise typer.Exit(BLOCKED if result.status == "blocked" else RELEASED)
