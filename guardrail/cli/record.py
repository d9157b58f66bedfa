"""`guardrail record`: capture a model's answers as a suite."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from guardrail.adapters.openai.endpoint import Endpoint, ModelUnreachable
from guardrail.cli.arguments import AsJson, BaseUrl, Config, guard_from
from guardrail.cli.calls import RESUME, call_each
from guardrail.cli.terminal import UNREACHABLE, complain, print_json, printable
from guardrail.io.writing import FileKind, check_output

if TYPE_CHECKING:
    from guardrail.evaluation.recording import Question
SUITE = FileKind("a JSONL suite", (".jsonl", ".ndjson"), (b'{"version": ',))
"""Cases are appended one by one, and never replace the file, so that a run which is cut off keeps what it paid for."""


def command(
    questions: Annotated[Path, typer.Argument(help="A JSONL, JSON or CSV file of questions, each with its evidence.")],
    model: Annotated[str, typer.Option("--model", metavar="NAME", help="The model to ask.")],
    out: Annotated[Path, typer.Option("--out", metavar="SUITE", help="The JSONL suite to write, or to go on with.")],
    evidence: Annotated[
        Path | None, typer.Option("--evidence", metavar="FILE", help="For the questions that have none of their own.")
    ] = None,
    config: Config = None,
    base_url: BaseUrl = None,
    jobs: Annotated[int, typer.Option("--jobs", min=1, metavar="N", help="Calls at a time.")] = 4,
    temperature: Annotated[float | None, typer.Option(min=0, metavar="T", help="Default: the endpoint's.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: the endpoint's.")] = None,
    as_json: AsJson = False,
) -> None:
    """Ask a model each question, and save its answers as a suite. Run it again to resume."""
    from guardrail.evaluation.recording import read_questions, record_answer, unanswered
    from guardrail.evaluation.replay import policy_of
    from guardrail.loading import load_evidence

    check_output(out, SUITE, inputs=[questions, evidence, config])
    policy = policy_of(guard_from(config, audit=None, audit_text=False, record=None))
    asked = read_questions(questions, policy, load_evidence(evidence) if evidence else ())
    given: dict[str, Any] = {"temperature": temperature, "max_tokens": max_tokens}
    endpoint = Endpoint(model, base_url)
    model, judge = endpoint.model_name, endpoint.judge(policy["judge_model"])
    ask = partial(endpoint, **{name: value for name, value in given.items() if value is not None})
    out.parent.mkdir(parents=True, exist_ok=True)
    pending = unanswered(asked, out, model)

    def record(question: Question) -> None:
        try:
            record_answer(question, ask, judge, model, out)
        except ModelUnreachable as error:
            error.add_note(question.case.id)
            raise

    try:
        recorded = call_each("recording", pending, len(pending), record, jobs).done
    except KeyboardInterrupt:
        complain(f"interrupted; the answers so far are in {out}; {RESUME}")
        raise
    counts = {"recorded": recorded, "kept": len(asked) - len(pending), "left": len(pending) - recorded}
    if as_json:
        print_json(counts)
    else:
        print(printable(f"{out}: {recorded:,} recorded, {counts['kept']:,} already there, {counts['left']:,} left"))
    if counts["left"]:
        complain(f"{counts['left']:,} of {len(asked):,} questions have no answer yet; {RESUME}")
        raise typer.Exit(UNREACHABLE)
