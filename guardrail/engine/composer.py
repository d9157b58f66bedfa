"""Puts checked segments back together. Where some failed, what is left is still well-formed Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from guardrail.engine.output import Output, Placed
from guardrail.reading.segments import Segment
from guardrail.text.patterns import pattern
from guardrail.types.claims import Claim

_EMPHASIS_RUN = pattern(r"(?<![\\*])\*{1,3}(?!\*)|(?<![\\_])_{1,3}(?!_)|~~")
_FENCE = pattern(r"(?m)^[ >]{0,12}(`{3,}+|~{3,}+)([^`\n]*)$")
_CODE_SPAN = pattern(r"`[^`\n]{1,500}`")
_BLOCK_START = pattern(r"\n[ \t>]{0,40}+(?:\n|[-*+|] |#{1,6} |\d{1,9}[.)] )")
OMITTED = "[…]"
_STEP_NUMBER = pattern(r"(?<![\d.])\d{1,9}(?=[.)]\s)")
_EMPHASIS = {
    mark: (pattern(rf"(?<![\w*]){re.escape(mark)}(?=[^\s*])"), pattern(rf"(?<=[^\s*]){re.escape(mark)}(?![\w*])"))
    for mark in ("**", "*", "__", "_")
}
_LISTED = ("item", "row", "header", "rule", "code", "markup", "fence")


def closing_marks(text: str) -> str:
    """What closes the Markdown that is open where a stream stops, so that it does not swallow what follows."""
    fence = ""
    for marks, after in _FENCE.findall(text):
        fence = marks if not fence else "" if marks.startswith(fence) and not after.strip() else fence
    if fence:
        return f"\n{fence}"
    block = _CODE_SPAN.sub("x", _BLOCK_START.split(text)[-1])
    opened: list[str] = []
    for found in _EMPHASIS_RUN.finditer(block):
        before, run, after = block[found.start() - 1 : found.start()], found[0], block[found.end() : found.end() + 1]
        while before.strip() and opened and run.startswith(opened[-1]):
            run = run[len(opened.pop()) :]
        if run and after.strip() and not before.isalnum() and run == found[0]:
            opened.append(run)
    return "".join(reversed(opened))


@dataclass
class _Procedure:
    indent: int
    number: int
    is_shown: bool = False
    is_interrupted: bool = False
    """Whether a paragraph has come since its last step, so that only the next number continues it."""


class Procedures:
    """Marks the place of a stripped step in a numbered list, since Markdown would render 1, 3, 4 as 1, 2, 3."""

    def __init__(self) -> None:
        self._nested: list[_Procedure] = []
        self._within: dict[Segment, tuple[_Procedure, ...]] = {}
        self._steps: dict[Segment, _Procedure] = {}

    def track(self, segment: Segment) -> None:
        nested = self._nested
        if segment.kind == "item" and segment.prefix:
            while nested and nested[-1].indent > segment.level:
                nested.pop()
            if found := _STEP_NUMBER.search(segment.prefix):
                self._steps[segment] = self._procedure_of(int(found[0]), segment.level)
        elif segment.kind not in ("item", "reasoning", "code", "fence") and segment.level == 0 and segment.claim.text:
            del nested[1:]
            for procedure in nested:
                procedure.is_interrupted = True
        self._within[segment] = tuple(procedure for procedure in nested if not procedure.is_interrupted)

    def _procedure_of(self, number: int, indent: int) -> _Procedure:
        last = self._nested.pop() if self._nested and self._nested[-1].indent == indent else None
        if last is None or (last.is_interrupted and number != last.number + 1):
            last = _Procedure(indent, number)
        last.number, last.is_interrupted = number, False
        self._nested.append(last)
        return last

    def with_omitted_steps(self, segments: Sequence[Segment]) -> Iterator[Segment]:
        """Yield the segments tracked since the last call, with a mark for each stripped step of a list that remains."""
        kept = [s for s in segments if s.verdict != "failed" and s.kind != "reasoning" and s.claim.text]
        for segment in kept:
            for procedure in self._within[segment]:
                procedure.is_shown = True
        kept_blocks, omitted_block = {segment.block for segment in kept}, None
        steps, self._steps, self._within = self._steps, {}, {}
        for segment in segments:
            if segment in steps and steps[segment].is_shown and segment.block not in kept_blocks:
                omitted_block, mark = segment.block, Claim(segment.claim.span, OMITTED, (), False)
                yield replace(segment, claim=mark, role="structure", verdict="passed", attachment=None)
            elif segment.block != omitted_block or not segment.claim.text:
                yield segment


@dataclass
class _ListLevel:
    indent: int
    shown_indent: int
    is_shown: bool = False


class Composer:
    """Writes the released text. What is not a claim waits until a claim has passed, so that no heading is left bare."""

    def __init__(self, output: Output, strips: bool, *, drops_cited_lead_ins: bool) -> None:
        self.has_claim = False
        self._output = output
        self._waits_for_list = strips and drops_cited_lead_ins
        self._held: list[Segment] = []
        self._open: list[Segment] = []
        """The held headings, lead-ins, table headers and fences whose content may still come."""
        self._emptied: set[Segment] = set()
        self._skipped: list[Segment] = []
        self._last: Segment | None = None
        self._previous: Segment | None = None
        self._levels: list[_ListLevel] = []
        self._strips = strips
        self._in_fence = False
        self._procedures = Procedures()

    def add(self, segment: Segment) -> None:
        if self._strips:
            self._track(segment)
            self._procedures.track(segment)
        self._held.append(segment)
        is_cited_lead_in = segment.role == "lead-in" and bool(segment.claim.cited_sources)
        if segment.verdict != "failed" and (segment.role == "claim" or (is_cited_lead_in and not self._waits_for_list)):
            self._flush()

    def finish(self) -> None:
        self._close(len(self._open))
        self._flush()

    def _track(self, segment: Segment) -> None:
        previous = self._previous
        if segment.kind == "reasoning":
            return
        self._previous = segment
        closes_fence = segment.kind == "fence" and self._in_fence
        if closes_fence:
            opener = next((s for s in reversed(self._open) if s.kind == "fence"), None)
            segment.verdict = "failed" if opener in self._emptied else segment.verdict
        self._in_fence = self._in_fence != (segment.kind == "fence")
        ended = next((n for n, opener in enumerate(self._open) if _ends(opener, segment, previous)), len(self._open))
        self._close(len(self._open) - ended)
        if previous and previous.verdict == "failed" and segment.kind == "code":
            segment.verdict = "failed"  # what it illustrated is gone
        if (
            previous
            and segment.kind in ("rule", "row")
            and previous.verdict == "failed"
            and (previous.kind in ("header", "rule"))
        ):
            segment.verdict = "failed"  # a table cannot outlive its header
        if segment.verdict == "failed":
            self._emptied.update(self._open)
        elif _introduces(segment) and not closes_fence:
            self._open = [*self._open[-16:], segment]
        elif segment.kind == "code" or segment.role in ("decline", "source"):
            self._open.clear()
            self._emptied.clear()

    def _close(self, count: int) -> None:
        for _ in range(count):
            if (opener := self._open.pop()) in self._emptied:
                opener.verdict = "failed"

    def _flush(self) -> None:
        held, self._held = self._held, []
        if self._strips:
            self._open.clear()
            self._emptied.clear()
            held = [*self._with_omissions([*self._procedures.with_omitted_steps(held)])]
        for segment in held:
            self._write(segment)

    def _with_omissions(self, segments: list[Segment]) -> Iterator[Segment]:
        """The segments, with one mark after each run of failed ones, so that the reader sees that something is gone."""
        kept = [s for s in (self._last, *segments) if s and s.verdict != "failed" and s.claim.text]
        surviving: set[tuple[int, str]] = {(s.group, "row" if s.kind == "header" else s.kind) for s in kept}
        is_marked = self._last is not None and self._last.claim.text == OMITTED
        last_failed = None
        for segment in segments:
            if last_failed and _underlines(segment, last_failed):
                segment.verdict = "failed"
            if segment.verdict == "failed" and segment.claim.text:
                last_failed = segment
            elif segment.kind != "reasoning":
                if last_failed and not is_marked and segment.claim.text != OMITTED:
                    yield _omission(last_failed, surviving)
                last_failed, is_marked = None, segment.claim.text == OMITTED
            yield segment
        if last_failed and not is_marked:
            yield _omission(last_failed, surviving)

    def _write(self, segment: Segment) -> None:
        last, skipped, claim = self._last, self._skipped, segment.claim

        if self._strips:
            self._count_item(segment)
        if segment.verdict == "failed" or segment.kind == "reasoning":
            skipped.append(segment)
            if last is not None and last.block == segment.block and segment.kind != "reasoning":
                self._output.write(_unmatched_emphasis(claim.text, closing=True))
            return
        self._last, self._skipped = segment, []
        role, text, attachment = segment.role, claim.text, segment.attachment
        self.has_claim = self.has_claim or role == "claim" or (role == "lead-in" and bool(claim.cited_sources))
        if attachment:
            text = text[: attachment.at] + attachment.text + text[attachment.at :]
        if skipped:
            before = self._bridge(last, skipped, segment)
        else:
            before = segment.space_before + (self._prefix(segment) if self._strips else segment.prefix)
        output = self._output
        output.write(before + text)
        is_listing = role in ("source", "sources-heading") and not claim.needs_citation
        output.placed.append(
            Placed(claim, output.length - len(text), output.length, attachment, is_listing, role != "structure")
        )

    def _bridge(self, last: Segment | None, skipped: list[Segment], segment: Segment) -> str:
        """What stands between two kept segments, in place of those that were skipped."""
        if not segment.claim.text:
            return segment.space_before if last else ""
        same_block = [s for s in skipped if s.block == segment.block and s.kind != "reasoning"]
        opener = next(
            (s for s in (*same_block, segment) if s.prefix),
            next((s for s in skipped if s.kind == "reasoning"), segment),
        )
        reopened = _unmatched_emphasis(" ".join(s.claim.text for s in same_block), closing=False)
        if last is None:
            return (opener.prefix if segment.kind == "code" else self._prefix(opener).lstrip(" \t")) + reopened
        if last.block == segment.block:
            return (segment.space_before or " " * (segment.claim.text[0] < "\u2e80")) + reopened
        gaps = [s.space_before for s in (*skipped, segment)]
        is_same_list = last.group == segment.group and last.kind == segment.kind in ("item", "row")
        is_first_row = last.kind == "rule" and segment.kind == "row"
        own_gap = (same_block or [segment])[0].space_before
        gap = own_gap if (is_same_list or is_first_row) and own_gap else max(gaps, key=lambda gap: gap.count("\n"))
        if last.kind in ("item", "row") and segment.kind == "text" and not _is_blank(gap):
            gap = "\n\n"
        return (gap or "\n") + self._prefix(opener) + reopened

    def _count_item(self, segment: Segment) -> None:
        """Follow the nesting of lists, to outdent items whose parent is gone."""
        levels = self._levels
        if segment.kind != "item":
            if segment.level == 0 and segment.kind not in ("reasoning", "code"):
                levels.clear()
            return
        if segment.prefix:
            while levels and levels[-1].indent > segment.level:
                levels.pop()
            if levels and levels[-1].indent == segment.level:
                levels[-1].is_shown = False
            else:
                parent = levels[-1] if levels else _ListLevel(0, 0, True)
                step = segment.level - parent.indent if parent.is_shown else 0
                levels.append(_ListLevel(segment.level, parent.shown_indent + step))
        if levels and segment.verdict != "failed":
            levels[-1].is_shown = True

    def _prefix(self, segment: Segment) -> str:
        prefix = segment.prefix
        if segment.kind != "item" or not prefix or not self._levels:
            return prefix
        level = self._levels[-1]
        if level.shown_indent != level.indent and ">" not in prefix:
            prefix = " " * level.shown_indent + prefix.lstrip()
        return prefix


def _underlines(segment: Segment, above: Segment) -> bool:
    """Whether it is the line under a heading or a table's header."""
    return segment.kind == "rule" and above.block == segment.block - 1 and not _is_blank(segment.space_before)


def _omission(failed: Segment, surviving: set[tuple[int, str]]) -> Segment:
    """The mark for a failed segment, in its place in a paragraph, list or table, or else as a paragraph."""
    stays = failed.kind == "text" or (failed.kind in ("item", "row") and (failed.group, failed.kind) in surviving)
    text = f"| {OMITTED} |" if stays and failed.kind == "row" else OMITTED
    claim = Claim(failed.claim.span, text, (), False)
    if stays:
        return Segment(
            claim, failed.kind, "structure", " ", "", failed.block, failed.group, failed.level, None, "passed"
        )
    return Segment(claim, "text", "structure", "\n\n", "", -1, -1, verdict="passed")


def _is_blank(gap: str) -> bool:
    return gap.count("\n") > 1


def _introduces(segment: Segment) -> bool:
    return segment.role in ("heading", "lead-in", "sources-heading") or segment.kind in ("header", "fence")


def _ends(opener: Segment, segment: Segment, previous: Segment | None) -> bool:
    """Whether `segment` lies past all that `opener` introduces."""
    if opener.kind == "fence":
        return segment.kind == "fence"
    if opener.kind == "header":
        return segment.kind != "row" and not (segment.kind == "rule" and previous is opener)
    if opener.kind == "heading":
        return segment.role == "sources-heading" or (segment.kind == "heading" and segment.level <= opener.level)
    if segment.kind == "heading" or segment.role == "sources-heading":
        return True
    if opener.role == "sources-heading":
        return segment.role != "source"
    if opener.kind == "item":
        return segment.block != opener.block and segment.level <= opener.level and not segment.is_bullet_under(opener)
    if opener.role == "heading":
        return segment.role == "heading" and segment.kind == "text"
    is_first_block = previous is opener or (previous is not None and previous.block == segment.block)
    return not is_first_block and segment.kind not in _LISTED and segment.level < 2


def _unmatched_emphasis(text: str, *, closing: bool) -> str:
    """The marks that `text` closes without opening, or opens without closing."""
    marks = ""
    for mark, (opens, closes) in _EMPHASIS.items():
        if mark in text:
            balance = len(closes.findall(text)) - len(opens.findall(text))
            marks += mark * (balance == (1 if closing else -1))
    return marks
