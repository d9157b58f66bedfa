"""What `eval` and `tune` share: their options, the run over the suites, and the checks on what they write."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from guardrail.cli.arguments import guard_from
from guardrail.cli.terminal import complain, progress
from guardrail.io.files import read_text
from guardrail.types.errors import InputError

if TYPE_CHECKING:
    from guardrail.evaluation.policies import NamedPolicy
    from guardrail.evaluation.runner import SuiteRun

_MOST_JOBS_BY_DEFAULT = 8

Suites = Annotated[list[Path], typer.Argument(metavar="SUITE...", help="JSONL, JSON or CSV files of cases.")]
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


@contextmanager
def running(verb: str, suites: Sequence[Path], spread: WorkerOptions, *, skips_bad: bool) -> Iterator[SuiteRun]:
    """Set up a run, and afterwards say which rows were skipped and which suites look misread."""
    from guardrail.evaluation.runner import SuiteRun, on_processes, usable_cores

    # Each process would load a copy of the entailment model, which uses every core as it is.
    is_alone = spread.uses_model and spread.ray is None
    jobs = spread.jobs or (1 if is_alone else min(usable_cores(), _MOST_JOBS_BY_DEFAULT))
    pool = partial(on_processes, jobs)
    if spread.ray is not None:
        from guardrail.evaluation.ray import on_ray

        if spread.jobs and spread.ray != "local":
            raise InputError("--jobs has no effect on a cluster, where every CPU is used; leave it out")
        pool = partial(on_ray, spread.ray, jobs)
    with progress(verb, sum(path.stat().st_size for path in suites if path.is_file())) as advance:
        yield (run := SuiteRun([*map(str, suites)], pool, skips_bad=skips_bad, on_progress=advance))
    for message in run.bad_rows.messages():
        complain(f"skipped {message}")
    for notice in run.unread_ids.notices():
        complain(notice)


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


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Check that the outputs can be written, before a run that may be long."""
    for index, output in enumerate(outputs):
        if os.path.realpath(output) in map(os.path.realpath, (*inputs, *outputs[:index])):
            raise InputError(f"{output}: it would overwrite a file of this run; give another name")
        if output.is_dir():
            raise InputError(f"{output}: is a folder; give the name of a file")
        output.parent.mkdir(parents=True, exist_ok=True)
