"""A short cut for the commonest text: plain sentences, each ending in markers and a full stop.

It reads exactly what the full reader would, several times faster. A property test holds the two together.
"""

from __future__ import annotations

from guardrail._claims import Claim, Marker
from guardrail.parsing._footer import heading_length
from guardrail.parsing._ids import Named
from guardrail.parsing._intent import may_decline
from guardrail.parsing._markers import MarkerReader
from guardrail.parsing._patterns import pattern
from guardrail.parsing._segments import Segment
from guardrail.parsing._window import Window

_WORDS = (
    r"[a-zA-Z0-9 ,;%À-ÿ–—€£°*_+-]++|[:&](?= )|/(?!/)|(?<=[a-z])['’](?=[a-z])|(?<=[0-9])[.:](?=[0-9])"
    r"|\$(?=[0-9][0-9,.]*+ [\[a-z])|\((?:[A-Za-z]{2,20}|[0-9]++)\)"
)
_SENTENCE = pattern(
    rf"(?: |\A)(([A-Z](?:{_WORDS})*+(?:“((?:{_WORDS})++)”(?:{_WORDS})*+)?)"
    r"(?<= )((?:\[[\w-]++\])++)\.)(?= (?:[A-RT-Z]|S[^oO])|\Z)"
)
_FIRST_BLOCK = Segment(Claim((0, 0), ""), "text", "claim", "", "", block=1, group=1)


def read_simple(window: Window, position: int, previous: Segment | None, markers: MarkerReader) -> list[Segment]:
    """The run of such sentences from `position` on: after a claim in the same paragraph, or at the very start."""
    segments: list[Segment] = []
    text, offset, match_at = window.text, window.offset, _SENTENCE.match
    gap, previous = " " if previous else "", previous or _FIRST_BLOCK
    block, group, level, antecedent = previous.block, previous.group, previous.level, previous.claim.prose
    resolved: dict[str, list[tuple[int, Named]]] = {}
    while match := match_at(text, position):
        whole, words, quoted, run = match.groups()
        position = match.end()
        if (position == len(text) and not window.is_final) or _needs_full_reading(words, is_first=not gap):
            break
        if not (names := resolved.get(run) or resolved.setdefault(run, _known_in(run, markers))):
            break
        start = offset + position - len(whole)
        found, at = [], start + len(words)
        for length, named in names:
            found.append(tuple.__new__(Marker, ((at, at := at + length), *named)))
        # The usual constructors, which set one field at a time, would be a third of the work here.
        claim = object.__new__(Claim)
        fields = claim.__dict__
        fields["span"], fields["text"], fields["markers"] = (start, offset + position), whole, tuple(found)
        fields["cited_sources"] = named.known if len(found) == 1 else cited_by(found)
        fields["antecedent"], fields["prose"] = antecedent, (antecedent := f"{words}{' ' * len(run)}.")
        if quoted:
            fields["quotations"] = ((offset + match.start(3), offset + match.end(3)),)
        segments.append(Segment(claim, "text", "claim", gap, "", block, group, level))
        gap = " "
    return segments


def _needs_full_reading(words: str, is_first: bool) -> bool:
    if (":" in words or len(words) < 20) and heading_length(words):
        return True
    return "citeturn" in words or (is_first and may_decline(words))


def _known_in(run: str, markers: MarkerReader) -> list[tuple[int, Named]]:
    """The length and IDs of each marker in a run such as `[1][2]`; nothing unless all are known."""
    contents = run[1:-1].split("][")
    known = [
        (len(content) + 2, named) for content in contents if (named := markers.resolve(content)) and not named.unknown
    ]
    return known if len(known) == len(contents) else []


def cited_by(markers: list[Marker]) -> tuple[str, ...]:
    return markers[0].known if len(markers) == 1 else tuple({name: None for each in markers for name in each.known})
