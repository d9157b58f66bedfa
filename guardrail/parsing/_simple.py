"""A short cut for the commonest text: plain sentences, each ending in markers and a full stop.

It reads exactly what the full reader would, several times faster. A property test holds the two together.
"""

from __future__ import annotations

from guardrail._claims import Claim, Marker
from guardrail.parsing._markers import MarkerReader
from guardrail.parsing._patterns import pattern
from guardrail.parsing._segments import Segment
from guardrail.parsing._window import Window

_SENTENCE = pattern(
    r" ([A-Z](?:[a-zA-Z0-9 ,;%À-ÿ-]++|(?<=[a-z])['’](?=[a-z])|(?<=[0-9])\.(?=[0-9])|\$(?=[0-9][0-9,.]*+ [\[a-z]))*+)"
    r"(?<= )((?:\[[\w-]++\])++)\.(?= (?:[A-RT-Z]|S[^oO]))"
)


def read_simple(window: Window, position: int, previous: Segment, markers: MarkerReader) -> list[Segment]:
    """The run of such sentences from `position` on, in the same block as the claim before it."""
    segments: list[Segment] = []
    text, offset, match_at, resolve = window.text, window.offset, _SENTENCE.match, markers.resolve
    kind, block, group, level = previous.kind, previous.block, previous.group, previous.level
    antecedent = previous.claim.prose
    while (match := match_at(text, position)) and "citeturn" not in (words := match[1]):
        start, position = match.span()
        found, at = [], offset + match.start(2)
        for content in match[2][1:-1].split("]["):
            named = resolve(content)
            if named is None or named.unknown:
                return segments
            found.append(Marker((at, at := at + len(content) + 2), *named))
        # A frozen dataclass sets its fields one at a time, which would be a fifth of the work here.
        claim = object.__new__(Claim)
        claim.__dict__.update(
            span=(offset + start + 1, offset + position),
            text=text[start + 1 : position],
            cited_sources=cited_by(found),
            markers=tuple(found),
            antecedent=antecedent,
            prose=(antecedent := words.ljust(position - start - 2) + "."),
        )
        segments.append(Segment(claim, kind, "claim", " ", "", block, group, level))
    return segments


def cited_by(markers: list[Marker]) -> tuple[str, ...]:
    return markers[0].known if len(markers) == 1 else tuple({name: None for each in markers for name in each.known})
