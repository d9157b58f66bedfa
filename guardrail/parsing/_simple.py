"""A short cut for the commonest text: plain sentences, each ending in markers and a full stop.

It reads exactly what the full reader would, several times faster. A property test holds the two together.
"""

from __future__ import annotations

from guardrail._claims import Claim, Marker
from guardrail.parsing._footer import heading_length
from guardrail.parsing._markers import MarkerReader
from guardrail.parsing._patterns import pattern
from guardrail.parsing._segments import Segment
from guardrail.parsing._window import Window

_WORDS = (
    r"[a-zA-Z0-9 ,;%À-ÿ–—€£°*_+-]++|[:&](?= )|/(?!/)|(?<=[a-z])['’](?=[a-z])|(?<=[0-9])[.:](?=[0-9])"
    r"|\$(?=[0-9][0-9,.]*+ [\[a-z])|\((?:[A-Za-z]{2,20}|[0-9]++)\)"
)
_SENTENCE = pattern(
    rf" ([A-Z](?:{_WORDS})*+(?:“((?:{_WORDS})++)”(?:{_WORDS})*+)?)"
    r"(?<= )((?:\[[\w-]++\])++)\.(?= (?:[A-RT-Z]|S[^oO])|\Z)"
)


def read_simple(window: Window, position: int, previous: Segment, markers: MarkerReader) -> list[Segment]:
    """The run of such sentences from `position` on, in the same block as the claim before it."""
    segments: list[Segment] = []
    text, offset, match_at, resolve = window.text, window.offset, _SENTENCE.match, markers.resolve
    kind, block, group, level = previous.kind, previous.block, previous.group, previous.level
    antecedent = previous.claim.prose
    while (match := match_at(text, position)) and "citeturn" not in (words := match[1]):
        if (":" in words or len(words) < 20) and heading_length(words):
            break
        start, position = match.span()
        if position == len(text) and not window.is_final:
            break
        found, at = [], offset + match.start(3)
        for content in match[3][1:-1].split("]["):
            named = resolve(content)
            if named is None or named.unknown:
                return segments
            found.append(tuple.__new__(Marker, ((at, at := at + len(content) + 2), *named)))
        # The usual constructors, which set one field at a time, would be a third of the work here.
        claim = object.__new__(Claim)
        fields = claim.__dict__
        fields["span"], fields["text"] = (offset + start + 1, offset + position), text[start + 1 : position]
        fields["cited_sources"], fields["markers"] = cited_by(found), tuple(found)
        fields["antecedent"], fields["prose"] = antecedent, (antecedent := words.ljust(position - start - 2) + ".")
        if match[2]:
            fields["quotations"] = ((offset + match.start(2), offset + match.end(2)),)
        segments.append(Segment(claim, kind, "claim", " ", "", block, group, level))
    return segments


def cited_by(markers: list[Marker]) -> tuple[str, ...]:
    return markers[0].known if len(markers) == 1 else tuple({name: None for each in markers for name in each.known})
