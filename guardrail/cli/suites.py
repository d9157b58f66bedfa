"""What `eval` and `tune` share: their options, the run over the suites, and the checks on what they write."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from guardrail.adapters.openai.endpoint import ModelUnreachable
from guardrail.cli.arguments import guard_from
from guardrail.cli.calls import RESUME, NamedJudge, call_each
from guardrail.cli.terminal import complain, progress
from guardrail.engine.judging import JudgeFailed, JudgeRequest, JudgeUnavailable
from guardrail.engine.steps import run as run_steps
from guardrail.evaluation.judging import FetchedJudge, RequestFinder, judgement_of, key_of
from guardrail.evaluation.report import DiskList, plural
from guardrail.evaluation.runner import (
    Batch,
    MakeExaminer,
    NamedCase,
    Pool,
    SuiteRun,
    batches_of,
    on_processes,
    usable_cores,
)
from guardrail.io.files import read_text
from guardrail.types.errors import InputError

if TYPE_CHECKING:
    from guardrail.evaluation.policies import NamedPolicy

_MOST_JOBS_BY_DEFAULT = 8

SUITES = typer.Argument(metavar="SUITE...", help="JSONL, JSON or CSV files of cases, or exported traces.")
Jobs = Annotated[
    int | None, typer.Option("--jobs", min=1, metavar="N", help="Processes. Default: one for each core, up to 8.")
]
RayAddress = Annotated[
    str | None, typer.Option("--ray", metavar="ADDRESS", help="Run on the Ray cluster at HOST:PORT; local starts one.")
]
SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Leave out the rows that cannot be used, and count them.")]


class WorkerOptions(NamedTuple):
    """The options that say which processes or cluster do the work."""

    jobs: int | None
    ray: str | None
    uses_model: bool


def run_suites(
    verb: str,
    suites: Sequence[Path],
    make: MakeExaminer,
    take: Callable[[NamedCase[Any]], object],
    *,
    spread: WorkerOptions,
    judge: NamedJudge | None,
    skips_bad: bool,
    are_slow: bool,
) -> SuiteRun:
    """Give each examined case to `take`, and then say which rows were skipped and which suites look misread."""
    size = sum(path.stat().st_size for path in suites if path.is_file())
    batches: Iterable[Batch] = batches_of([*map(str, suites)], are_slow=are_slow)
    with _pool(spread) as pool:
        if judge:
            batches = DiskList(batches, 1)  # a pipe can be read only once
            with progress("reading", size) as advance:
                first = SuiteRun(batches, pool, skips_bad=skips_bad, on_progress=advance)
                requests = _by_batch(first.cases(partial(RequestFinder, make)), len(batches))
            _ask(judge, requests)
            stored = judge.cached(may_call=False)
            batches = (b._replace(judge=FetchedJudge(stored, own)) for b, own in zip(batches, requests, strict=True))
        with progress(verb, size) as advance:
            run = SuiteRun(batches, pool, skips_bad=skips_bad, on_progress=advance)
            for case in run.cases(make):
                take(case)
    for message in run.bad_rows.messages():
        complain(f"skipped {message}")
    for notice in run.unread_ids.notices():
        complain(notice)
    return run


def _pool(spread: WorkerOptions) -> AbstractContextManager[Pool]:
    # Each process would load a copy of the entailment model, which uses every core as it is.
    is_alone = spread.uses_model and spread.ray is None
    jobs = spread.jobs or (1 if is_alone else min(usable_cores(), _MOST_JOBS_BY_DEFAULT))
    if spread.ray is None:
        return nullcontext(partial(on_processes, jobs))
    from guardrail.evaluation.ray import ray_pool

    if spread.jobs and spread.ray != "local":
        raise InputError("--jobs has no effect on a cluster, where every CPU is used; leave it out")
    return ray_pool(spread.ray, jobs)


def _by_batch(cases: Iterable[NamedCase[list[JudgeRequest]]], count: int) -> DiskList[list[JudgeRequest]]:
    """The requests of each of `count` batches. A batch of only bad rows has none."""
    requests: DiskList[list[JudgeRequest]] = DiskList(in_a_block=1)
    for number, own in chain(groupby(cases, lambda case: case.batch), [(count, iter(()))]):
        while len(requests) < number:
            requests.append([])
        if number < count:
            requests.append([request for case in own for request in case.found])
    return requests


def _ask(judge: NamedJudge, requests: Iterable[list[JudgeRequest]]) -> None:
    """Fill the cache. A report is made only when the endpoint has answered every request that it accepts."""
    stored, live, name = judge.cached(may_call=False), judge.cached(may_call=True), judge.endpoint.describe()
    seen: set[bytes] = set()
    pending: DiskList[JudgeRequest] = DiskList()
    for request in chain.from_iterable(requests):
        if (key := key_of(request)) not in seen and judgement_of(stored, request) is None:
            pending.append(request)
        seen.add(key)
    cached = len(seen) - len(pending)
    complain(f"judging takes {plural(len(pending), 'call')} to {name}; {cached:,} more are in {judge.cache_folder}")

    def ask(request: JudgeRequest) -> None:
        try:
            run_steps(live.verdicts(request, []))
        except JudgeUnavailable as error:
            raise ModelUnreachable(str(error)) from error
        except JudgeFailed:
            pass  # the replies are stored, and the replay reports that they are no verdict

    try:
        done, refused = call_each("judging", pending, len(pending), ask, judge.calls)
    except KeyboardInterrupt:
        complain(f"interrupted; the verdicts so far are in {judge.cache_folder}; {RESUME}")
        raise
    if done + refused < len(pending) or (refused and not done + cached):
        left = f"{len(pending) - done:,} of {plural(len(seen), 'call')}"
        raise ModelUnreachable(f"{name} has not answered {left}; see to the endpoint, its key and the model; {RESUME}")


def named_policies(configs: Sequence[Path | None]) -> list[NamedPolicy]:
    """Load the policies, and name each by its file, or by its path where two files have one name."""
    from guardrail.evaluation.policies import NamedPolicy

    names = [config.name for config in configs if config]
    return [
        NamedPolicy(
            "defaults" if config is None else config.name if names.count(config.name) == 1 else str(config),
            _options_in(config),
        )
        for config in configs
    ]


def _options_in(config: Path | None) -> dict[str, Any]:
    from guardrail.evaluation.policies import PythonPolicy, is_python
    from guardrail.evaluation.replay import policy_of

    if config and is_python(config):
        return PythonPolicy(config, read_text(config))
    return policy_of(guard_from(config, audit=None, audit_text=False, record=None, sources=()))


def read_share(text: str, name: str, example: str) -> float:
    try:
        share = float(f"{text.strip()[:-1].strip()}e-2" if text.strip().endswith("%") else text)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise InputError(f"{name} must be a share from 0 to 1, such as {example}")
    return share
