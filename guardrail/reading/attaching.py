"""Adding a marker to a claim: spelled and placed as the answer's own are, with the Markdown left intact."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from guardrail.reading.markers import MarkerReader
from guardrail.reading.segments import Attachment, Segment, Window
from guardrail.reading.sentences import SentenceReader
from guardrail.text.patterns import pattern
from guardrail.text.sentences import ends_sentence
from guardrail.types.caching import cached_property
from guardrail.types.claims import Claim
from guardrail.types.evidence import Evidence

_PLAIN = ("[", "]")
# Footnote marks and links are left out: a new one would lead nowhere.
_SHAPE = pattern(r"(\[\[|\\\[|[\[［【〔〖(（])((?:[^\W\d_]+[ _]?){0,2}[:.]? ?#?)(.+?)(\]\]|\\\]|[\]］】〕〗)）])")
_STOP = pattern(r"[.!?:;。！？：।؟]+(?=[*_~]{0,3}\Z)")
_CELL_END = pattern(r"\s*(?<!\\)\|[\s|]*\Z|\s+#+\Z")
# Left as they are, these would end a cell, or open a tag, a code span, maths or emphasis.
_MARKDOWN_SIGN = pattern(r"[\\|<`$*~]|(?<![^\W_])_|_(?![^\W_])")
_LOOK_BACK = 60


class MarkerStyle:
    def __init__(self, model: Claim | None) -> None:
        """`model` is a claim that has a marker of the answer's own."""
        self._model = model

    def attach(self, segment: Segment, names: Sequence[str], evidence: Mapping[str, Evidence]) -> Attachment | None:
        """Add a marker for these IDs, in the first spelling and place at which the reader would find just them."""
        expected = [*(name for marker in segment.claim.markers for name in marker.ids), *names]
        text, reader = segment.claim.text, SentenceReader(MarkerReader(evidence))
        escaped = [_MARKDOWN_SIGN.sub(r"\\\g<0>", name) for name in names]
        spaces = dict.fromkeys(["" if segment.claim.markers else self._space(text), " "])
        for (opener, closer), at, space in product(
            dict.fromkeys([self._brackets, _PLAIN]), self._places(segment), spaces
        ):
            added = space + "".join(f"{opener}{name}{closer}" for name in escaped)
            trial = text[:at] + added + text[at:]
            read = reader.read(Window(trial, 0, True), 0, whole_line=segment.kind in ("row", "heading"))
            if read.end == len(trial) and [name for marker in read.markers for name in marker.ids] == expected:
                return Attachment(at, added)
        return None

    @cached_property
    def _brackets(self) -> tuple[str, str]:
        """What stands before and after the ID, as in "[Source " and "]"."""
        if self._model is None:
            return _PLAIN
        marker = self._model.markers[-1]
        written = self._model.slice(marker.span)
        if not (shape := _SHAPE.fullmatch(written)) or "](" in written:
            return _PLAIN
        label = written[shape.end(1) : written.find(marker.ids[0], shape.end(1), shape.end(3))]
        return shape[1] + (label if shape[2].startswith(label) else ""), shape[4]

    @cached_property
    def _before_markers(self) -> str:
        """The model claim up to its last run of markers."""
        if self._model is None:
            return " "
        start = self._model.markers[-1].span[0]
        for marker in reversed(self._model.markers[:-1]):
            if self._model.slice((marker.span[1], start)).strip(" ,"):
                break
            start = marker.span[0]
        return self._model.slice((self._model.span[0], start))

    def _space(self, text: str) -> str:
        if self._model is None:
            return "" if text[-1] >= "\u2e80" else " "
        return " " if self._before_markers[-1:] in " \u00a0*_>" else ""

    def _places(self, segment: Segment) -> Iterator[int]:
        text = segment.claim.text
        if segment.claim.markers:
            yield segment.claim.markers[-1].span[1] - segment.claim.span[0]
            return
        cell_end = _CELL_END.search(text, max(0, len(text) - 200)) if segment.kind in ("row", "heading") else None
        end = cell_end.start() if cell_end else len(text)
        stop = _STOP.search(text, max(0, end - _LOOK_BACK), end)
        follows_stop = _STOP.search(self._before_markers[-_LOOK_BACK:].rstrip()) is not None
        if stop and (stop[0] in ":：" or not (follows_stop or _is_abbreviation(text, stop))):
            yield stop.start()
        yield end


def _is_abbreviation(text: str, stop: re.Match[str]) -> bool:
    """Whether the stop is also part of the last word, as in "U.S." and "etc."."""
    before = text[max(0, stop.start() - _LOOK_BACK) : stop.start()]
    return stop[0].startswith("..") or (stop[0] == "." and before[-1:].isalpha() and not ends_sentence(before, ["and"]))
