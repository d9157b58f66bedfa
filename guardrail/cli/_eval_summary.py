"""An eval report for the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from guardrail.cli._terminal import console, printable
from guardrail.evaluation._figures import percent
from guardrail.evaluation._outcomes import Outcome
from guardrail.evaluation._report import Report, plural

_MOST_LISTED, _MOST_GROUPS, _WIDEST_NAME = 100, 20, 40
_SHARES = {"grounded": "grounded", "refused": "refused", "blocked": "blocked", "coverage": "coverage"}
_SHARES["valid_citations"] = "valid"
_STYLES = {"worse": "red", "better": "green", "changed": "yellow"}


def print_summary(report: Report) -> None:
    summary, out = report.summary, console()
    groups = list(_groups(summary))
    sections = [
        _table(["", "cases", *_SHARES.values()], [_shares(name, figures) for name, figures in groups]),
        _table(["rule", "errors", "warnings", "cases"], _findings(summary)),
        _table(["", "leaks (95% interval)", "false blocks (95% interval)"], _mistakes(groups)),
        _table(["claims", "labelled", "precision (95% interval)", "recall (95% interval)"], _claims(summary)),
        _listed([_line("failed", "red", o, "; ".join(o.unmet)) for o in report.outcomes if o.unmet]),
        _comparison(report),
        [
            Text.assemble(("met " if limit.is_met else "missed ", "green" if limit.is_met else "red"), limit.describe())
            for limit in report.thresholds
        ],
    ]
    for lines in filter(None, sections):
        out.print(Text("\n").join(lines), end="\n\n")
    scope = f"{plural(summary['cases'], 'case')}, {report.with_expect:,} with an expect"
    if report.failures:
        out.print(Text(f"failed: {', '.join(report.failures)} ({scope})", "bold red"))
    else:
        out.print(Text(f"passed: {scope}", "bold green"))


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
    return [name, f"{figures['cases']:,}", *(_share(figures[key]) for key in _SHARES)]


def _findings(summary: Mapping[str, Any]) -> list[list[str]]:
    return [[rule, *(f"{count:,}" for count in counts.values())] for rule, counts in summary["findings"].items()]


def _mistakes(groups: Sequence[tuple[str, Mapping[str, Any]]]) -> list[list[str]]:
    return [
        [name, _with_interval(figures["leaks"]), _with_interval(figures["false_blocks"])]
        for name, figures in groups
        if figures and (figures["leaks"]["of"] or figures["false_blocks"]["of"])
    ]


def _claims(summary: Mapping[str, Any]) -> list[list[str]]:
    return [
        [kind, f"{figures['claims']:,}", _with_interval(figures["precision"]), _with_interval(figures["recall"])]
        for kind, figures in summary["claims"].items()
    ]


def _share(rate: Mapping[str, Any]) -> str:
    return percent(rate["count"] / rate["of"]) if rate["of"] else "-"


def _with_interval(rate: Mapping[str, Any]) -> str:
    if not rate["of"]:
        return "-"
    return f"{rate['count']:,}/{rate['of']:,} = {_share(rate)} ({'-'.join(map(percent, rate['interval']))})"


def _comparison(report: Report) -> list[Text]:
    if (comparison := report.comparison) is None:
        return []
    flips = sorted(comparison.flips, key=lambda flip: list(_STYLES).index(flip.direction))
    lines = [_line(flip.direction, _STYLES[flip.direction], flip.after, flip.describe()) for flip in flips]
    lines += [Text.assemble(("missing ", "yellow"), _flat(name)) for name in comparison.missing]
    counts = [f"{sum(flip.direction == direction for flip in flips):,} {direction}" for direction in _STYLES]
    counts += [f"{len(comparison.added):,} new", f"{len(comparison.missing):,} missing"]
    return [Text(f"against the baseline: {', '.join(counts)}", "bold"), *_listed(lines)]


def _line(word: str, style: str, outcome: Outcome, text: str) -> Text:
    return Text.assemble((word, style), _flat(f" {outcome.id} ({outcome.suite}:{outcome.line}): {text}"))


def _listed(lines: list[Text]) -> list[Text]:
    if len(lines) <= _MOST_LISTED:
        return lines
    return [*lines[:_MOST_LISTED], Text(f"and {len(lines) - _MOST_LISTED:,} more, which --json and --html list", "dim")]


def _table(header: list[str], rows: list[list[str]]) -> list[Text]:
    """Laid out here because rich's would cut figures short to fit a narrow log."""
    if not rows:
        return []
    rows = [header, *([_flat(row[0])[:_WIDEST_NAME], *row[1:]] for row in rows)]
    widths = [max(cell_len(row[column]) for row in rows if column < len(row)) for column in range(len(header))]
    lines: list[Text] = []
    for name, *cells in rows:
        figures = "".join(cell.rjust(width + 2) for cell, width in zip(cells, widths[1:], strict=False))
        lines.append(Text((name + " " * (widths[0] - cell_len(name)) + figures).rstrip(), "" if lines else "bold"))
    return lines


def _flat(text: str) -> str:
    return printable(text.replace("\n", " ").replace("\t", " "))
