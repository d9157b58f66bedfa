"""`guardrail eval`: replay suites of recorded answers, sum them up, and gate on the result."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.text import Text

from guardrail.cli.arguments import AsJson, BaseUrl
from guardrail.cli.calls import DEFAULT_CACHE, DEFAULT_CALLS, CacheFolder, CallsAtATime, JudgeName, NamedJudge
from guardrail.cli.suites import (
    SUITES,
    Jobs,
    RayAddress,
    SkipBad,
    WorkerOptions,
    named_policies,
    read_share,
    run_suites,
)
from guardrail.cli.terminal import (
    BLOCKED,
    MISTAKE_HEADINGS,
    complain,
    flat,
    print_sections,
    share_of,
    table,
    with_interval,
)
from guardrail.evaluation.outcomes import Outcome
from guardrail.evaluation.report import Report, plural
from guardrail.io.resources import schema
from guardrail.io.writing import FileKind, check_output, write_file
from guardrail.types.errors import InputError, no_such

_MOST_LISTED, _MOST_GROUPS, _MOST_DIFFERENCES = 100, 20, 20
_SHARES = {"grounded": "grounded", "refused": "refused", "blocked": "blocked", "coverage": "coverage"}
_SHARES["valid_citations"] = "valid"
_JUDGE_TEST = Path(__file__).parents[1] / "evaluation" / "judge-test.jsonl"
_JUDGE_TEST_LIMITS = {"max_leaks": 0.15, "max_false_blocks": 0.25}
_HTML = FileKind("an HTML report", (".html", ".htm"), (b"<!doctype html>",))
_JUNIT = FileKind("a JUnit report", (".xml",), (b"<?xml",))
_STYLES = {"worse": "red", "better": "green", "changed": "yellow"}


def print_summary(report: Report) -> None:
    print_sections(
        [
            *(_side_by_side(report) if len(report.policies) > 1 else _in_full(report.summary)),
            *map(_tiers, report.by_policy),
            [_checks(policy, report) for policy in report.by_policy if "judge" in policy["checked_by"]],
            _listed(_line("failed", "red", o, "; ".join(o.unmet)) for o in report.outcomes if o.unmet),
            _comparison(report),
            [
                Text.assemble(("met ", "green") if limit.is_met else ("missed ", "red"), limit.describe())
                for limit in report.thresholds
            ],
            [_verdict(report)],
        ]
    )


def _verdict(report: Report) -> Text:
    scope = f"{plural(report.summary['cases'], 'case')}, {report.with_expect:,} with an expect"
    if skipped := report.summary.get("skipped"):
        scope += f", {plural(skipped, 'bad row')} skipped"
    if len(report.policies) > 1:
        scope += flat(f", under {report.policies[0].name}")
    if report.failures:
        return Text(f"failed: {', '.join(report.failures)} ({scope})", "bold red")
    return Text(f"passed: {scope}", "bold green")


def _in_full(summary: Mapping[str, Any]) -> list[list[Text]]:
    groups = list(_groups(summary))
    return [
        table(["", "cases", *_SHARES.values()], [_shares(name, figures) for name, figures in groups]),
        table(["rule", "errors", "warnings", "cases"], _findings(summary)),
        _mistakes(groups),
        table(["claims", "labelled", "precision (95% interval)", "recall (95% interval)"], _claims(summary)),
    ]


def _side_by_side(report: Report) -> list[list[Text]]:
    groups = [(figures["name"], figures) for figures in report.by_policy]
    names = [name for name, _ in groups]
    heading = f"the policies differ on {plural(report.summary['compared']['differing'], 'case')}"
    heading += "".join(
        f"; {name} is better on {figures['better']:,} and worse on {figures['worse']:,}"
        for name, figures in groups[1:]
        if figures["better"] or figures["worse"]
    )
    differences = (_line("differs", "yellow", each, _verdicts(each, names)) for each in report.outcomes if each.rivals)
    return [
        [Text.assemble((flat(policy.name), "bold"), flat(f": {policy.describe()}")) for policy in report.policies],
        table(["", "cases", *_SHARES.values()], [_shares(name, figures) for name, figures in groups]),
        _mistakes(groups),
        [Text(flat(heading), "bold"), *_listed(differences, _MOST_DIFFERENCES)],
    ]


def _verdicts(outcome: Outcome, names: Sequence[str]) -> str:
    verdicts = [f"{name} {each.verdict}" for name, each in zip(names, (outcome, *outcome.rivals), strict=True)]
    return "; ".join([f"labelled {outcome.label}", *verdicts] if outcome.label else verdicts)


def _groups(summary: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    yield "all", summary
    for kind in ("tag", "model"):
        groups = summary[f"by_{kind}"]
        largest = sorted(groups, key=lambda name: -groups[name]["cases"])[:_MOST_GROUPS]
        yield from ((f"{kind} {name}", groups[name]) for name in sorted(largest))
        if len(groups) > _MOST_GROUPS:
            yield f"({len(groups) - _MOST_GROUPS:,} more in --json)", {}


def _shares(name: str, figures: Mapping[str, Any]) -> list[str]:
    if not figures:
        return [name]
    return [name, f"{figures['cases']:,}", *(share_of(figures[key]) for key in _SHARES)]


def _findings(summary: Mapping[str, Any]) -> list[list[str]]:
    return [[rule, *(f"{count:,}" for count in counts.values())] for rule, counts in summary["findings"].items()]


def _mistakes(groups: Sequence[tuple[str, Mapping[str, Any]]]) -> list[Text]:
    has_declined = any(figures and figures["over_refusals"]["count"] for _, figures in groups)
    kinds = [kind for kind in MISTAKE_HEADINGS if has_declined or kind != "over_refusals"]
    rows = [
        [name, *(with_interval(figures[kind]) for kind in kinds)]
        for name, figures in groups
        if figures and any(figures[kind]["of"] for kind in kinds)
    ]
    return table(["", *(MISTAKE_HEADINGS[kind] for kind in kinds)], rows)


def _tiers(policy: Mapping[str, Any]) -> list[Text]:
    rows = [
        [tier["name"], f"{tier['reached']['count']:,}", share_of(tier["reached"])] for tier in policy.get("tiers", ())
    ]
    return table([flat(f"tier of {policy['name']}"), "claims", "share"], rows)


def _checks(policy: Mapping[str, Any], report: Report) -> Text:
    judge = f"the judge {name}" if (name := report.summary.get("judge_model")) else "the judge"
    kinds = [f"{judge if kind == 'judge' else kind} on {plural(n, 'case')}" for kind, n in policy["checked_by"].items()]
    text = f"{policy['name']}: " * (len(report.policies) > 1) + f"checked by {', and by '.join(kinds)}"
    if usage := policy.get("judge_usage"):
        text += f"; the judge read {plural(usage['input_tokens'], 'token')} and wrote {usage['output_tokens']:,}"
    return Text(flat(text))


def _claims(summary: Mapping[str, Any]) -> list[list[str]]:
    return [
        [kind, f"{figures['claims']:,}", with_interval(figures["precision"]), with_interval(figures["recall"])]
        for kind, figures in summary["claims"].items()
    ]


def _comparison(report: Report) -> list[Text]:
    if (comparison := report.comparison) is None:
        return []
    flips = sorted(comparison.flips, key=lambda flip: list(_STYLES).index(flip.direction))
    lines = [_line(flip.direction, _STYLES[flip.direction], flip.after, flip.describe()) for flip in flips]
    lines += [Text.assemble(("missing ", "yellow"), flat(name)) for name in comparison.missing]
    counts = [f"{sum(flip.direction == direction for flip in flips):,} {direction}" for direction in _STYLES]
    counts += [f"{len(comparison.added):,} new", f"{len(comparison.missing):,} missing"]
    return [Text(f"against the baseline: {', '.join(counts)}", "bold"), *_listed(lines)]


def _line(word: str, style: str, outcome: Outcome, text: str) -> Text:
    return Text.assemble((word, style), flat(f" {outcome.id} ({outcome.suite}:{outcome.line}): {text}"))


def _listed(lines: Iterable[Text], most: int = _MOST_LISTED) -> list[Text]:
    shown = list(islice(lines := iter(lines), most))
    more = sum(1 for _ in lines)
    return [*shown, Text(f"and {more:,} more, which --json and --html list", "dim")] if more else shown


def _file(flag: str, meaning: str) -> object:
    return typer.Option(flag, metavar="FILE", help=meaning)


def command(
    suites: Annotated[list[Path] | None, SUITES] = None,
    config: Annotated[Path | None, _file("--config", "The policy: a guardrail.toml, or a .py that sets guard.")] = None,
    compare: Annotated[
        list[Path] | None,
        typer.Option("--compare", metavar="A.toml B.toml...", help="Policies side by side. The first is gated."),
    ] = None,
    model: JudgeName = None,
    base_url: BaseUrl = None,
    calls: CallsAtATime = DEFAULT_CALLS,
    cache: CacheFolder = DEFAULT_CACHE,
    tests_judge: Annotated[
        bool, typer.Option("--judge-test", help="Run the built-in labelled suite, to see how well --model judges.")
    ] = False,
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
    """Replay recorded answers through the gate: offline, or with --model as the judge.

    Exits with 1 on an unmet expect, a missed threshold or a regression.
    """
    from guardrail.evaluation.baseline import Baseline
    from guardrail.evaluation.evaluator import Evaluated, Evaluator
    from guardrail.evaluation.html import Page
    from guardrail.evaluation.junit import write_junit
    from guardrail.evaluation.report import Report, Tally
    from guardrail.evaluation.runner import NamedCase

    judge = NamedJudge.from_options(model, base_url, cache, calls)
    if tests_judge and not judge:
        raise InputError("--judge-test needs a judge to test; add --model NAME")
    given, configs = _sort_files(suites or [], config, compare or [])
    if tests_judge == bool(given):
        raise InputError(
            "--judge-test runs its own suite; leave yours out"
            if tests_judge
            else "there is no suite; run it as: guardrail eval SUITE [--compare A.toml B.toml]"
        )
    suites = given or [_JUDGE_TEST]
    policies = named_policies(configs)
    if judge and not any(policy.wants_judge for policy in policies):
        raise InputError('--model has no effect, since no policy asks a judge; leave support unset, or set "judge"')
    limits = (_JUDGE_TEST_LIMITS if tests_judge else {}) | _limits(configs[0], thresholds or ())
    before = Baseline(baseline) if baseline else None
    inputs = [*suites, *configs, baseline]
    for path, kind, other in ((html, _HTML, junit), (junit, _JUNIT, html)):
        if path:
            check_output(path, kind, inputs=inputs, other_outputs=[other])
    spread = WorkerOptions(jobs, ray, any(policy.uses_model for policy in policies))
    tally, page = Tally(policies), Page()

    def take(case: NamedCase[Evaluated]) -> None:
        tally.add(case)
        page.add(case.found)

    make = partial(Evaluator, policies, is_for_page=bool(html))
    run = run_suites(
        "replaying", suites, make, take, spread=spread, judge=judge, skips_bad=skips_bad, are_slow=spread.uses_model
    )
    report = Report(run, tally, limits, before, judge.endpoint.model_name if judge else None)
    for notice in report.unchecked:
        complain(notice)
    for path, kind, write in ((html, _HTML, page.write), (junit, _JUNIT, write_junit)):
        if path:
            with write_file(path, kind, inputs=inputs) as out:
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
    configs = [*compare, *(path for path in given if path not in suites)]
    return suites, [config, *configs] if config or len(configs) == 1 else [*configs]


def _limits(config: Path | None, given: Sequence[str]) -> dict[str, float]:
    from guardrail._config import read_config
    from guardrail.evaluation.policies import is_python

    table = read_config(config).get("eval", {}) if config and not is_python(config) else {}
    limits = {name: str(limit) for name, limit in table.items()}
    for setting in given:
        name, _, text = (part.strip() for part in setting.partition("="))
        if name not in (names := schema("config-eval")["properties"]):
            raise no_such("threshold", name, names)
        limits[name] = text
    return {name: read_share(text, f"the threshold {name}", f"{name}=0.95") for name, text in limits.items()}
