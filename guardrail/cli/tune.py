"""`guardrail tune`: choose the policy that leaks least within a budget of false blocks."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from math import ceil
from pathlib import Path
from typing import Annotated, Any

import typer

from guardrail.cli.arguments import AsJson
from guardrail.cli.suites import (
    Jobs,
    RayAddress,
    SkipBad,
    Suites,
    WorkerOptions,
    check_outputs,
    named_policies,
    read_share,
    running,
)
from guardrail.cli.terminal import BLOCKED, complain, print_json
from guardrail.types.errors import InputError, no_such
from guardrail.types.version import FORMAT_VERSION

_TIERS = ("lexical", "nli")


def command(
    suites: Suites,
    max_false_blocks: Annotated[
        str, typer.Option("--max-false-blocks", metavar="SHARE", help="Of good answers, such as 0.05 or 5%.")
    ],
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The config to write.")],
    config: Annotated[
        Path | None, typer.Option("--config", metavar="FILE", help="The config to start from. Its other settings stay.")
    ] = None,
    support: Annotated[
        str | None, typer.Option("--support", metavar="TIER", help="The dearest tier to try: lexical or nli.")
    ] = None,
    as_json: AsJson = False,
    skips_bad: SkipBad = False,
    jobs: Jobs = None,
    ray: RayAddress = None,
) -> None:
    """Find the coverage, support tier and threshold that leak least on labelled cases, and write that config.

    Exits with 1 if no policy keeps to the budget.
    """
    from guardrail.evaluation.policies import is_python
    from guardrail.evaluation.report import percent, plural
    from guardrail.evaluation.tuning import Tuner, Tuning, candidates, check_replaceable, write_config

    budget = read_share(max_false_blocks, "--max-false-blocks", "0.05 or 5%")
    if is_python(config):
        raise InputError(
            f"{config}: tune writes TOML, so it must start from TOML; use guardrail eval --compare for this"
        )
    (before,) = named_policies([config])
    tiers = _tiers(support or ("nli" if before.tier == "nli" else "lexical"), before.options)
    check_outputs([out], suites)
    check_replaceable(out, config)
    with running(
        "tuning", suites, WorkerOptions(jobs, ray, "nli" in (*tiers, before.tier)), skips_bad=skips_bad
    ) as run:
        cases = [(case.id, case.found) for case in run.cases(partial(Tuner, before.options, tiers), are_slow=True)]
    trials = [trial for _, trial in cases if trial]
    if fixed := sum(trial.is_fixed for trial in trials):
        complain(f"the options of {plural(fixed, 'case')} set the coverage or the support check, whatever is chosen")
    tuning = Tuning(trials, tried := candidates(before.options, tiers), budget)
    chosen = before._replace(name=out.name, options={**before.options, **tuning.changes})
    if tuning.fits:
        write_config(out, config, tuning.changes, f"to leak least with at most {percent(budget)} false blocks.")
    summary = {
        "version": FORMAT_VERSION,
        "max_false_blocks": budget,
        "tried": len(tried),
        "labelled": len(trials),
        "unlabelled": len(cases) - len(trials),
        "skipped": run.bad_rows.count,
        "written": tuning.fits,
        "within_budget": tuning.is_within_budget if tuning.fits else False,
        "doubts": tuning.doubts() if tuning.fits else [],
        **{
            name: {**policy.to_dict(), **{part: sample.rates(number) for part, sample in tuning.samples.items()}}
            for name, policy, number in (("chosen", chosen, tuning.number), ("before", before, 0))
        },
        "alternatives": [
            {
                "max_false_blocks": other,
                "options": before._replace(options={**before.options, **tried[number]}).settings(),
                "held_out": tuning.samples["held_out"].rates(number),
            }
            for number, other in tuning.alternatives().items()
        ],
        "held_out_ids": [name for name, trial in cases if trial and trial.topic in tuning.held_out],
    }
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary, chosen.describe(), out)
    if summary["within_budget"] is False:
        raise typer.Exit(BLOCKED)


def _tiers(dearest: str, policy: Mapping[str, Any]) -> tuple[str, ...]:
    if policy["profile"] == "review":
        raise InputError("a review has no coverage or support check to tune; use guardrail eval --compare")
    if dearest not in _TIERS:
        raise no_such("support tier", dearest, _TIERS)
    if dearest == "nli":
        from guardrail.evaluation.replay import ModelScores

        _ = ModelScores().tier  # says now, and not for each row, that the extra is missing
    return _TIERS[: _TIERS.index(dearest) + 1]


def _in_brief(alternative: Mapping[str, Any]) -> str:
    from guardrail.evaluation.tuning import TUNED_OPTIONS

    values = [str(alternative["options"][name]) for name in TUNED_OPTIONS if name in alternative["options"]]
    return f"{alternative['max_false_blocks']:.0%}: {', '.join(values)}"


def _looser(summary: Mapping[str, Any]) -> list[str]:
    """The ways in which the chosen policy checks less than the old one, which nobody should ship unawares."""
    now, then = (summary[name]["all"]["leaks"]["count"] for name in ("before", "chosen"))
    if then <= now or not summary["written"]:
        return []
    return [
        f"to keep to the budget it lets {then:,} bad answers out, against {now:,} under {summary['before']['name']}"
    ]


def _print_summary(summary: Mapping[str, Any], chosen: str, out: Path) -> None:
    from rich.text import Text

    from guardrail.cli.terminal import MISTAKE_HEADINGS, flat, print_sections, table, with_interval
    from guardrail.evaluation.report import percent, plural

    budget, kinds = percent(summary["max_false_blocks"]), ("leaks", "false_blocks")
    parts = {
        "held out": summary["chosen"]["held_out"],
        f"held out, under {summary['before']['name']}": summary["before"]["held_out"],
        "used to choose": summary["chosen"]["chosen_on"],
        "all, as eval counts": summary["chosen"]["all"],
    }
    scope = f"tried {summary['tried']} policies on {plural(summary['labelled'], 'labelled case')}"
    left_out = {"unlabelled case": summary["unlabelled"], "bad row": summary["skipped"]}
    scope += "".join(f", leaving out {plural(count, noun)}" for noun, count in left_out.items() if count)
    if not summary["written"]:
        least = ceil(100 * summary["chosen"]["chosen_on"]["false_blocks"]["share"])
        way_out = f"allow {least}%, or see which rules block good answers with guardrail eval --html"
        ending = Text(f"failed: no policy keeps false blocks within {budget}, and none was written; {way_out}", "red")
    elif summary["within_budget"] is False:
        ending = Text(flat(f"failed: wrote {out}, but false blocks exceed {budget} on the held-out cases"), "bold red")
    else:
        assurance = f"; false blocks are within {budget} on the held-out cases" * bool(summary["within_budget"])
        ending = Text(flat(f"wrote {out}{assurance}"), "bold green")
    print_sections(
        [
            [Text(scope), Text(flat(f"{'chosen' if summary['written'] else 'nearest'}: {chosen}"), "bold")],
            table(
                ["", *(MISTAKE_HEADINGS[kind] for kind in kinds)],
                [[name, *(with_interval(rates[kind]) for kind in kinds)] for name, rates in parts.items()],
            ),
            table(
                ["held out, with another budget", *(MISTAKE_HEADINGS[kind] for kind in kinds)],
                [
                    [_in_brief(other), *(with_interval(other["held_out"][kind]) for kind in kinds)]
                    for other in summary["alternatives"]
                ],
            ),
            [Text(flat(note), "yellow") for note in (*_looser(summary), *summary["doubts"])],
            [ending],
        ]
    )
