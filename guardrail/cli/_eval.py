"""`guardrail eval`: replay suites of recorded answers, and gate on the result."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Annotated

import typer

from guardrail._io.resources import schema
from guardrail._types.errors import InputError, no_such
from guardrail.cli._arguments import AsJson, Config, guard_from
from guardrail.cli._progress import progress
from guardrail.cli._terminal import BLOCKED

_MOST_JOBS_BY_DEFAULT = 8


def _file(flag: str, meaning: str) -> object:
    return typer.Option(flag, metavar="FILE", help=meaning)


def command(
    suites: Annotated[list[Path], typer.Argument(metavar="SUITE...", help="JSONL, JSON or CSV files of cases.")],
    config: Config = None,
    as_json: AsJson = False,
    html: Annotated[Path | None, _file("--html", "Write the report as one self-contained page.")] = None,
    junit: Annotated[Path | None, _file("--junit", "Write the report as JUnit XML.")] = None,
    baseline: Annotated[Path | None, _file("--baseline", "An earlier --json report; fail on a regression.")] = None,
    thresholds: Annotated[
        list[str] | None,
        typer.Option("--threshold", metavar="NAME=SHARE", help="Such as min_coverage=1. Overrides the [eval] table."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option("--jobs", min=1, metavar="N", help="Processes. Default: one for each core, up to 8.")
    ] = None,
) -> None:
    """Replay recorded answers through the gate, offline.

    Exits with 1 on an unmet expect, a missed threshold or a regression.
    """
    from tempfile import TemporaryFile

    from guardrail.cli._eval_summary import print_summary
    from guardrail.evaluation._baseline import Baseline
    from guardrail.evaluation._html import Page
    from guardrail.evaluation._junit import write_junit
    from guardrail.evaluation._replay import policy_of
    from guardrail.evaluation._report import Report
    from guardrail.evaluation._runner import run_suites, usable_cores

    policy = policy_of(guard_from(config, audit=None, audit_text=False, record=None, sources=()))
    limits = _limits(config, thresholds or ())
    before = Baseline(baseline) if baseline else None
    _check_outputs([path for path in (html, junit) if path], [path for path in (*suites, config, baseline) if path])
    # Each process would load a copy of the entailment model, which uses every core as it is.
    jobs = jobs or (1 if policy["support"] == "nli" else min(usable_cores(), _MOST_JOBS_BY_DEFAULT))
    with ExitStack() as stack:
        page = Page(*(stack.enter_context(TemporaryFile("w+", encoding="ascii")) for _ in range(2))) if html else None
        with progress("replaying", sum(path.stat().st_size for path in suites if path.is_file())) as advance:
            tally = run_suites(
                [*map(str, suites)], policy, jobs=jobs, on_details=page.add if page else None, on_progress=advance
            )
        report = Report(tally, limits, before)
        if page and html:
            page.write(report, stack.enter_context(_create(html)))
        if junit:
            write_junit(report, stack.enter_context(_create(junit)))
    if as_json:
        report.write_json(sys.stdout)
    else:
        print_summary(report)
    if report.failures:
        raise typer.Exit(BLOCKED)


def _limits(config: Path | None, given: Sequence[str]) -> dict[str, float]:
    from guardrail._config import read_config

    limits: dict[str, float] = read_config(config).get("eval", {}) if config else {}
    for setting in given:
        name, _, text = (part.strip() for part in setting.partition("="))
        if name not in (names := schema("config-eval")["properties"]):
            raise no_such("threshold", name, names)
        try:
            limits[name] = float(f"{text[:-1]}e-2" if text.endswith("%") else text)
        except ValueError:
            limits[name] = -1
    for name, limit in limits.items():
        if not 0 <= limit <= 1:
            raise InputError(f"the threshold {name} must be a share from 0 to 1, such as {name}=0.95")
    return limits


def _check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Before the run, which may be long."""
    for index, output in enumerate(outputs):
        if os.path.realpath(output) in map(os.path.realpath, (*inputs, *outputs[:index])):
            raise InputError(f"{output}: the report would overwrite a file of this run; give another name")
        if output.is_dir():
            raise InputError(f"{output}: is a folder; give the name of a file")
        output.parent.mkdir(parents=True, exist_ok=True)


def _create(path: Path) -> IO[str]:
    return open(path, "w", encoding="utf-8", newline="\n")
