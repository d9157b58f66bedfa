"""`guardrail tune`: choose the policy that leaks least within a budget of false blocks."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from math import ceil
from pathlib import Path
from typing import Annotated, Any

import typer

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
from guardrail.cli.terminal import BLOCKED, complain, print_json
from guardrail.evaluation.policies import NamedPolicy, is_python
from guardrail.evaluation.report import percent, plural
from guardrail.types.errors import InputError, no_such
from guardrail.types.version import FORMAT_VERSION

_TIERS = ("off", "lexical", "nli")


def command(
    suites: Annotated[list[Path], SUITES],
    max_false_blocks: Annotated[
        str, typer.Option("--max-false-blocks", metavar="SHARE", help="Of good answers, such as 0.05 or 5%.")
    ],
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The config to write.")],
    config: Annotated[
        Path | None, typer.Option("--config", metavar="FILE", help="The config to start from. Its other settings stay.")
    ] = None,
    support: Annotated[
        str | None,
        typer.Option(
            "--support", metavar="TIER", help="The dearest tier that may take the judge's place: off, lexical or nli."
        ),
    ] = None,
    allows_leaks: Annotated[
        bool, typer.Option("--allow-more-leaks", help="Write the choice even if it leaks more than the old policy.")
    ] = False,
    model: JudgeName = None,
    base_url: BaseUrl = None,
    calls: CallsAtATime = DEFAULT_CALLS,
    cache: CacheFolder = DEFAULT_CACHE,
    as_json: AsJson = False,
    skips_bad: SkipBad = False,
    jobs: Jobs = None,
    ray: RayAddress = None,
) -> None:
    """Find the coverage, support tier and threshold that leak least on labelled cases, and write that config.

    Exits with 1 if no policy keeps to the budget, or if the best one leaks more than the old policy.
    """
    from guardrail.evaluation.tuning import Tuner, Tuning, allowed, candidates, check_replaceable, write_config

    budget = read_share(max_false_blocks, "--max-false-blocks", "0.05 or 5%")
    if is_python(config):
        raise InputError(
            f"{config}: tune writes TOML, so it must start from TOML; use guardrail eval --compare for this"
        )
    (before,) = named_policies([config])
    tiers = _tiers(support or ("nli" if before.tier == "nli" else "lexical"), before.options)
    check_replaceable(out, config, suites)
    judge = NamedJudge.from_options(model, base_url, cache, calls)
    cases: list[tuple[str, Any]] = []
    run = run_suites(
        "tuning",
        suites,
        partial(Tuner, before.options, tiers),
        lambda case: cases.append((case.id, case.found)),
        spread=WorkerOptions(jobs, ray, "nli" in (*tiers, before.tier)),
        judge=judge,
        skips_bad=skips_bad,
        are_slow=True,
    )
    trials = [trial for _, trial in cases if trial]
    if fixed := sum(trial.is_fixed for trial in trials):
        complain(f"the options of {plural(fixed, 'case')} set the coverage or the support check, whatever is chosen")
    tried, judged = candidates(before.options, tiers), sum(trial.can_be_judged for trial in trials)
    policies = [before._replace(options={**before.options, **changes}, has_judged=judged > 0) for changes in tried]
    numbers = allowed(policies, may_drop_judge=support is not None, is_judge_measured=judged == len(trials))
    tuning = Tuning(trials, len(tried), numbers, budget)
    before, chosen = policies[0], policies[tuning.number]._replace(name=out.name)
    old_leaks, new_leaks = (tuning.samples["all"].rates(number)["leaks"]["count"] for number in (0, tuning.number))
    is_written = tuning.fits and (allows_leaks or new_leaks <= old_leaks)
    if is_written:
        write_config(out, config, tried[tuning.number], f"to leak least with at most {percent(budget)} false blocks.")
    notices = _about_judge(before, chosen, len(trials) - judged, is_written, may_drop=support is not None)
    if lacking := sum(trial.lacks_verdicts >> tuning.number & 1 for trial in trials):
        notices.append(
            f"this policy asks the judge what was not recorded on {plural(lacking, 'case')}, counted as blocked; "
            "add --model NAME to judge them"
        )
    by_tier: dict[str, list[int]] = {}
    for number, policy in enumerate(policies):
        by_tier.setdefault(policy.tier, []).append(number)

    def held_out(number: int) -> dict[str, Any]:
        return {"options": policies[number].settings(), "held_out": tuning.samples["held_out"].rates(number)}

    summary = {
        "version": FORMAT_VERSION,
        "max_false_blocks": budget,
        "tried": len(tried),
        "labelled": len(trials),
        "unlabelled": len(cases) - len(trials),
        "skipped": run.bad_rows.count,
        "judged": judged,
        "fits": tuning.fits,
        "written": is_written,
        "within_budget": tuning.is_within_budget if tuning.fits else False,
        "doubts": tuning.doubts() if is_written else [],
        "notices": notices,
        **{
            name: {**policy.to_dict(), **{part: sample.rates(number) for part, sample in tuning.samples.items()}}
            for name, policy, number in (("chosen", chosen, tuning.number), ("before", before, 0))
        },
        "tiers": [held_out(tuning.best_among(own, budget)) for own in by_tier.values()],
        "alternatives": [
            {"max_false_blocks": other, **held_out(number)} for number, other in tuning.alternatives().items()
        ],
        "held_out_ids": [name for name, trial in cases if trial and trial.topic in tuning.held_out],
    }
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary, chosen.describe(), out)
    if summary["within_budget"] is False or not is_written:
        raise typer.Exit(BLOCKED)


def _tiers(dearest: str, policy: Mapping[str, Any]) -> tuple[str, ...]:
    if policy["profile"] == "review":
        raise InputError("a review has no coverage or support check to tune; use guardrail eval --compare")
    if dearest not in _TIERS:
        raise no_such("support tier", dearest, _TIERS)
    if dearest == "nli":
        from guardrail.evaluation.replay import ModelScores

        _ = ModelScores().tier  # says now, and not for each row, that the extra is missing
    return _TIERS[1 : _TIERS.index(dearest) + 1]


def _about_judge(
    before: NamedPolicy, chosen: NamedPolicy, unjudged: int, is_written: bool, may_drop: bool
) -> list[str]:
    """What the choice does to the judge, which nobody should learn in production."""
    notes = []
    if unjudged and before.wants_judge:
        notes.append(
            f"the figures leave out the judge on {plural(unjudged, 'case')} with no verdicts; "
            "add --model NAME to measure it"
        )
    if before.wants_judge and not may_drop:
        notes.append("the judge stays on for wrapped models; --support off, lexical or nli lets a tier take its place")
    if is_written and before.wants_judge != chosen.wants_judge:
        change = "on, at one more call for each answer" if chosen.wants_judge else "off"
        notes.append(f"{chosen.name} turns the judge {change}")
    return notes


def _in_brief(options: Mapping[str, Any]) -> str:
    from guardrail.evaluation.tuning import TUNED_OPTIONS

    return ", ".join(str(options[name] or "unset") for name in TUNED_OPTIONS if name in options)


def _print_summary(summary: Mapping[str, Any], chosen: str, out: Path) -> None:
    from rich.text import Text

    from guardrail.cli.terminal import MISTAKE_HEADINGS, flat, print_sections, table, with_interval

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
    old, new = (summary[name]["all"]["leaks"]["count"] for name in ("before", "chosen"))
    looser = f"to keep to the budget it lets {new:,} bad answers out, against {old:,} under {summary['before']['name']}"
    notes = [*[looser] * (summary["written"] and new > old), *summary["notices"], *summary["doubts"]]
    if not summary["fits"]:
        least = ceil(100 * summary["chosen"]["chosen_on"]["false_blocks"]["share"])
        way_out = f"allow {least}%, or see which rules block good answers with guardrail eval --html"
        ending = Text(f"failed: no policy keeps false blocks within {budget}, and none was written; {way_out}", "red")
    elif not summary["written"]:
        way_out = "allow more false blocks, or add --allow-more-leaks"
        ending = Text(flat(f"failed: {looser}, so nothing was written; {way_out}"), "bold red")
    elif summary["within_budget"] is False:
        ending = Text(flat(f"failed: wrote {out}, but false blocks exceed {budget} on the held-out cases"), "bold red")
    else:
        assurance = f"; false blocks are within {budget} on the held-out cases" * bool(summary["within_budget"])
        ending = Text(flat(f"wrote {out}{assurance}"), "bold green")
    others = {
        "held out, the best of each tier": {_in_brief(each["options"]): each["held_out"] for each in summary["tiers"]},
        "held out, with another budget": {
            f"{each['max_false_blocks']:.0%}: {_in_brief(each['options'])}": each["held_out"]
            for each in summary["alternatives"]
        },
    }
    print_sections(
        [
            [Text(scope), Text(flat(f"{'chosen' if summary['written'] else 'nearest'}: {chosen}"), "bold")],
            *(
                table(
                    [heading, *(MISTAKE_HEADINGS[kind] for kind in kinds)],
                    [[name, *(with_interval(rates[kind]) for kind in kinds)] for name, rates in rows.items()],
                )
                for heading, rows in {"": parts, **others}.items()
            ),
            [Text(flat(note), "yellow") for note in notes],
            [ending],
        ]
    )
