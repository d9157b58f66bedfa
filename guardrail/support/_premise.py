"""The few sentences of the evidence that an entailment model is shown. It judges those better than a whole page."""

from __future__ import annotations

from collections.abc import Sequence

from guardrail._text.passages import Hit, Passage, cover
from guardrail._text.patterns import word_set

_PRONOUNS = word_set("it its they their he his she her this these that those such both")

_USUAL_SENTENCES = 3
_MOST_SENTENCES = 5
_SHORT = 400
_LONG = 900


def premise_for(hits: Sequence[Hit], passages: Sequence[Passage]) -> str:
    """The sentences that best cover the claim, in the evidence's order. Short evidence is shown whole."""
    if sum([len(passage.text) for passage in passages]) <= _SHORT:
        return _join([sentence.text for passage in passages for sentence in passage.sentences])
    covering = cover(hits, _MOST_SENTENCES)
    places = [(hit.passage, hit.place) for hit in covering[:_USUAL_SENTENCES]]
    if hits and hits[0].place and not _PRONOUNS.isdisjoint(hits[0].sentence.words[:4]):
        places.append((hits[0].passage, hits[0].place - 1))
    places += [(hit.passage, hit.place) for hit in covering[_USUAL_SENTENCES:]]
    spare = [(hit.passage, hit.place) for hit in hits[:_USUAL_SENTENCES]]
    spare += [(number, place) for number, passage in enumerate(passages) for place in range(len(passage.sentences[:3]))]
    chosen: dict[tuple[int, int], str] = {}
    room = _LONG
    for number, place in places + spare:
        text = passages[number].sentences[place].text
        is_wanted = (number, place) in places or len(chosen) < _USUAL_SENTENCES
        if is_wanted and len(text) <= room and text not in chosen.values():
            chosen[number, place] = text
            room -= len(text)
    return _join([chosen[place] for place in sorted(chosen)])


def _join(sentences: list[str]) -> str:
    return " ".join(" ".join(sentences).split())
