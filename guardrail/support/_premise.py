"""The few sentences of the evidence that an entailment model is shown. It judges those better than a whole page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from itertools import islice

from guardrail._text import language as data
from guardrail._text.passages import Hit, Passage, cover
from guardrail.support._overlap import LIGHT_TERMS
from guardrail.support._reading import read_row

_REFERRING = data.words("reading.referring")
_MOST_COVERING, _MOST_COVERING_WIDE = 4, 8
_ROOM, _ROOM_WIDE = 260, 400
_LONGEST, _LONGEST_WIDE = 700, 1_100
_SHOWN_WHOLE = 800
_LONGEST_LIST = 40
_NEAR = 6

_Place = tuple[int, int]


def premise_for(terms: Set[str], hits: Sequence[Hit], passages: Sequence[Passage], *, is_wide: bool) -> str:
    """The sentences that cover `terms` and, while there is room, the next best; in the evidence's order.

    `hits` are those of the whole sentence, so of two that suit a clause alike, the one on its subject is taken.
    """
    if is_wide and sum([len(passage.text) for passage in passages]) <= _SHOWN_WHOLE:
        return " ".join(_all_readable(passages))
    weighty = terms - LIGHT_TERMS or terms
    most, room, longest = (
        (_MOST_COVERING_WIDE, _ROOM_WIDE, _LONGEST_WIDE) if is_wide else (_MOST_COVERING, _ROOM, _LONGEST)
    )
    covering = cover([hit._replace(shared=hit.shared & weighty) for hit in hits], most)
    chosen: dict[_Place, str] = {}
    covered: set[str] = set()

    def take(number: int, place: int, limit: int) -> None:
        for at, text in _with_context(passages[number], place):
            if text not in chosen.values() and (not chosen or sum(map(len, chosen.values())) + len(text) <= limit):
                chosen[number, at] = text

    for hit in covering:
        is_needed = not covered or len(hit.shared - covered) > 1 or len(weighty) < 2 * _MOST_COVERING
        take(hit.passage, hit.place, longest if is_wide or (is_needed and len(chosen) < 3) else room)
        covered |= hit.shared
    for number, place in _spare(covering, hits, passages):
        take(number, place, room)
    return " ".join([chosen[place] for place in sorted(chosen)])


def stretches(passages: Sequence[Passage], room: int) -> Iterator[str]:
    """All of the evidence in pieces, for a claim whose words cannot lead to the right one."""
    piece: list[str] = []
    for text in _all_readable(passages):
        if piece and sum(map(len, piece)) + len(text) > room:
            yield " ".join(piece)
            piece = piece[-1:] if len(piece) > 1 else []
        piece.append(text)
    yield " ".join(piece)


def _all_readable(passages: Sequence[Passage]) -> Iterator[str]:
    for passage in passages:
        yield from (_readable(passage, at) for at in range(len(passage.sentences)) if _header(passage, at) != at)


def _spare(covering: Sequence[Hit], hits: Sequence[Hit], passages: Sequence[Passage]) -> Iterator[_Place]:
    """A paraphrase may share no word with its source, which is then most often close to those that do."""
    yield from [(hit.passage, hit.place) for hit in hits[:2]]
    anchors = [(hit.passage, hit.place) for hit in covering or hits[:1]] or [(n, 0) for n in range(len(passages[:3]))]
    for distance in range(_NEAR):
        for number, place in anchors:
            near = (place + distance, place - distance)
            yield from [(number, at) for at in near if 0 <= at < len(passages[number].sentences)]


def _with_context(passage: Passage, place: int) -> Iterator[tuple[int, str]]:
    """The sentence, and the one that it cannot be understood without."""
    sentence = passage.sentences[place]
    if _header(passage, place) == place:
        rows = range(place + 1, min(place + _NEAR, len(passage.sentences)))
        yield from islice(((at, _readable(passage, at)) for at in rows if _header(passage, at) == place), 1)
        return
    yield place, _readable(passage, place)
    if _is_item(sentence.raw):
        earlier = range(place - 1, max(-1, place - _LONGEST_LIST), -1)
        if (lead := next((at for at in earlier if not _is_item(passage.sentences[at].raw)), None)) is not None:
            yield lead, passage.sentences[lead].raw
    elif place and not _REFERRING.isdisjoint(sentence.words[:2]):
        yield place - 1, _readable(passage, place - 1)


def _readable(passage: Passage, place: int) -> str:
    text, header = passage.sentences[place].raw, _header(passage, place)
    return text if header in (None, place) else f"{read_row(text, passage.sentences[header or 0].raw)}."


def _header(passage: Passage, place: int) -> int | None:
    """The first row of the table that this sentence is a row of."""
    sentences, first = passage.sentences, place
    while first >= max(0, place - _LONGEST_LIST) and sentences[first].raw.startswith("|"):
        first -= 1
    is_alone = first + 1 == place and not (place + 1 < len(sentences) and sentences[place + 1].raw.startswith("|"))
    is_out_of_reach = first >= 0 and sentences[first].raw.startswith("|")
    return None if first == place or is_alone or is_out_of_reach else first + 1


def _is_item(text: str) -> bool:
    return text.startswith(("- ", "* ", "• "))
