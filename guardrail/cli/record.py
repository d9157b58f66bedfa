"""`guardrail record`: capture a model's answers as a suite."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from guardrail.adapters.openai.endpoint import Endpoint, ModelUnreachable
from guardrail.cli.arguments import AsJson, BaseUrl, Config, guard_from
from guardrail.cli.terminal import UNREACHABLE, complain, print_json, printable, progress
from guardrail.types.errors import InputError

if TYPE_CHECKING:
    from guardrail.evaluation.recording import Question

_FAILURES_IN_A_ROW = 8
_RESUME = "run the same command again to go on"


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

    if not (model := model.strip()):
        raise InputError("--model is blank; give the name of a model")
    if os.path.realpath(out) in (os.path.realpath(path) for path in (questions, evidence, config) if path):
        raise InputError(f"{out}: is also read by this run; give another --out")
    policy = policy_of(guard_from(config, audit=None, audit_text=False, record=None))
    asked = read_questions(questions, policy, load_evidence(evidence) if evidence else ())
    given: dict[str, Any] = {"temperature": temperature, "max_tokens": max_tokens}
    endpoint = Endpoint(model, base_url)
    judge = endpoint.judge(policy["judge_model"])
    ask = partial(endpoint, **{name: value for name, value in given.items() if value is not None})
    out.parent.mkdir(parents=True, exist_ok=True)
    pending = unanswered(asked, out, model)
    try:
        recorded = _record(pending, partial(record_answer, model=ask, judge=judge, model_name=model, out=out), jobs)
    except KeyboardInterrupt:
        complain(f"interrupted; the answers so far are in {out}; {_RESUME}")
        raise
    counts = {"recorded": recorded, "kept": len(asked) - len(pending), "left": len(pending) - recorded}
    if as_json:
        print_json(counts)
    else:
        print(printable(f"{out}: {recorded:,} recorded, {counts['kept']:,} already there, {counts['left']:,} left"))
    if counts["left"]:
        complain(f"{counts['left']:,} of {len(asked):,} questions have no answer yet; {_RESUME}")
        raise typer.Exit(UNREACHABLE)


def _record(questions: Sequence[Question], work: Callable[[Question], object], jobs: int) -> int:
    """Record the answers. One failed question does not stop the rest, but an endpoint that is down does."""
    from guardrail.evaluation.recording import Workers

    recorded = outages = 0
    workers = Workers(questions, work, jobs)
    with progress("recording", len(questions)) as advance, workers as ended:
        for done, (question, error) in enumerate(ended, 1):
            if error is None:
                recorded, outages = recorded + 1, 0
            elif isinstance(error, ModelUnreachable):
                complain(f"{question.case.id}: {error}")
                # A request that is refused for its own sake, as too long, would stop every resumed run at that row.
                outages += getattr(error.__cause__, "status_code", None) not in (400, 413, 422)
            else:
                raise error
            if outages >= _FAILURES_IN_A_ROW:
                workers.stop()
            advance(recorded, done)
    return recorded
