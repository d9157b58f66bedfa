"""`guardrail eval`: replay suites of recorded answers, and gate on the result."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import IO, Annotated

import typer

from guardrail._io.resources import schema
from guardrail._types.errors import InputError, no_such
from guardrail.cli._arguments import AsJson
from guardrail.cli._suites import (
    Jobs,
    RayAddress,
    SkipBad,
    Spread,
    Suites,
    check_outputs,
    named_policies,
    read_share,
    running,
)
from guardrail.cli._terminal import BLOCKED, complain


def _file(flag: str, meaning: str) -> object:
    return typer.Option(flag, metavar="FILE", help=meaning)


def command(
    suites: Suites,
    config: Annotated[Path | None, _file("--config", "The policy: a guardrail.toml, or a .py that sets guard.")] = None,
    compare: Annotated[
        list[Path] | None,
        typer.Option("--compare", metavar="A.toml B.toml...", help="Policies side by side. The first is gated."),
    ] = None,
    as_json: AsJson = False,
    html: Annotated[Path | None, _file("--html", "Write the report as one self-contained page.")] = None,
    junit: Annotated[Path | None, _file("--junit", "Write the report as JUnit XML.")] = None,
    baseline: Annotated[Path | None, _file("--baseline", "An earlier --json report; fail on a regression.")] = None,
    thresholds: Annotated[
        list[str] | None,
        typer.Option("--threshold", metavar="NAME=SHARE", help="Such as min_coverage=1. Overrides the [eval] table."),
    ] = None,
    skips_bad: SkipBad = False,
    jobs: Jobs = None,
    ray: RayAddress = None,
) -> None:
    """Replay recorded answers through the gate, offline.

    Exits with 1 on an unmet expect, a missed threshold or a regression.
    """
    from guardrail.cli._eval_summary import print_summary
    from guardrail.evaluation._baseline import Baseline
    from guardrail.evaluation._evaluator import Evaluator
    from guardrail.evaluation._html import Page
    from guardrail.evaluation._junit import write_junit
    from guardrail.evaluation._report import Report, Tally

    suites, configs = _sort_files(suites, config, compare or [])
    policies = named_policies(configs)
    limits = _limits(configs[0], thresholds or ())
    before = Baseline(baseline) if baseline else None
    check_outputs([path for path in (html, junit) if path], [path for path in (*suites, *configs, baseline) if path])
    spread = Spread(jobs, ray, any(policy.uses_model for policy in policies))
    tally, page = Tally(policies), Page()
    with running("replaying", suites, spread, skips_bad=skips_bad) as run:
        for case in run.cases(partial(Evaluator, policies, is_for_page=bool(html)), are_slow=spread.uses_model):
            tally.add(case)
            page.add(case.found)
    report = Report(run, tally, limits, before)
    for notice in report.unchecked:
        complain(notice)
    for path, write in ((html, page.write), (junit, write_junit)):
        if path:
            with _create(path) as out:
                write(report, out)
    if as_json:
        report.write_json(sys.stdout)
    else:
        print_summary(report)
    if report.failures:
        raise typer.Exit(BLOCKED)


def _sort_files(given: list[Path], config: Path | None, compare: list[Path]) -> tuple[list[Path], list[Path | None]]:
    """The suites and the configs. An option takes one value, so the further ones of `--compare` arrive as suites."""
    if not compare:
        return given, [config]
    suites = [path for path in given if path.suffix.lower() not in (".toml", ".py")]
    if not suites:
        raise InputError("there is no suite; run it as: guardrail eval SUITE --compare A.toml B.toml")
    configs = [*compare, *(path for path in given if path not in suites)]
    return suites, [config, *configs] if config or len(configs) == 1 else [*configs]


def _limits(config: Path | None, given: Sequence[str]) -> dict[str, float]:
    from guardrail._config import read_config
    from guardrail.evaluation._python_policy import is_python

    table = read_config(config).get("eval", {}) if config and not is_python(config) else {}
    limits = {name: str(limit) for name, limit in table.items()}
    for setting in given:
        name, _, text = (part.strip() for part in setting.partition("="))
        if name not in (names := schema("config-eval")["properties"]):
            raise no_such("threshold", name, names)
        limits[name] = text
    return {name: read_share(text, f"the threshold {name}", f"{name}=0.95") for name, text in limits.items()}


def _create(path: Path) -> IO[str]:
    return open(path, "w", encoding="utf-8", newline="\n")
