"""The judge's request and reply: sources in numbered lines go out, and faults and line numbers come back."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, islice
from typing import Any, NamedTuple

from guardrail.engine.conversation import Message
from guardrail.engine.judging import Fault, JudgeFailed, JudgeRequest, Part, PartVerdict
from guardrail.engine.steps import Call, Steps
from guardrail.io.resources import prompt_text, schema
from guardrail.reading.json import json_span, load_json
from guardrail.support.entailment.statements import span_of
from guardrail.text.passages import Passage, cover, passage_of, search
from guardrail.text.patterns import pattern
from guardrail.text.words import terms_of, words_of
from guardrail.types.claims import Span
from guardrail.types.errors import LimitExceeded
from guardrail.types.evidence import Evidence
from guardrail.types.result import Usage

OMITTED = " […] "
"""Stands in a quote between lines that are not neighbours."""
_WAYS_OUT = 'set judge_model to a stronger model, or use support="nli" or support="off"'
_LONGEST_CONTEXT = 8_000
_OBJECT_START = pattern(r'\{\s*+"(?:faults|backed)"')
_MOST_OBJECTS = 20
# With this much evidence, cutting it into lines is kept off the event loop.
_LARGE = 20_000
_TITLE = -1


class Reply(NamedTuple):
    content: object
    """Text, or the JSON object that a library has already parsed."""
    usage: Usage | None = None


class _Line(NamedTuple):
    item: Evidence
    passage: Passage
    place: int
    """The number of a sentence of the passage, or `_TITLE`."""


class _Unusable(Exception):
    """Why a reply cannot be used, in words that quote nothing from it."""


class ChatJudge(ABC):
    """Any chat model as the judge. A subclass only makes the call."""

    max_characters = 100_000
    """Evidence beyond this is searched, and the judge is shown the lines that bear on the parts."""

    @abstractmethod
    def complete(self, messages: list[Message]) -> Steps[Reply]:
        """Call the model, with the provider's structured output if there is one."""

    def verdicts(self, request: JudgeRequest, usage: list[Usage]) -> Steps[Mapping[Span, PartVerdict]]:
        is_large = sum([len(item.text) for item in request.evidence]) > _LARGE
        lines = yield Call(lambda: _lines_for(request, self.max_characters), blocking=is_large)
        asked = _as_json(request, lines)
        for _ in range(2):
            content = json.dumps(asked, ensure_ascii=False).encode("utf-8", "replace").decode()
            reply = yield from self.complete(
                [{"role": "system", "content": prompt_text("judge")}, {"role": "user", "content": content}]
            )
            usage += [reply.usage] if reply.usage else []
            try:
                return _read(_parsed(reply.content), request.parts, lines)
            except _Unusable as error:
                reason = str(error)
                asked["retry"] = prompt_text("judge-retry", reason=reason, count=str(len(request.parts)))
        raise JudgeFailed(f"the model could not act as a judge, since {reason}; {_WAYS_OUT}")


def reply_schema() -> dict[str, Any]:
    """The reply's schema, in the form that providers' strict modes take."""
    return {key: value for key, value in schema("judge").items() if key != "$schema"}


def _lines_for(request: JudgeRequest, room: int) -> list[_Line]:
    """All of the evidence if it fits, and otherwise the sentences that bear on the parts."""
    items = request.evidence
    passages = [passage_of(item.text) for item in items]
    if sum([len(item.text) for item in items]) <= room:
        chosen = {number: range(len(passage.sentences)) for number, passage in enumerate(passages)}
        shown: Mapping[int, Sequence[int]] = chosen
    else:
        shown = _excerpts(request, passages, room)
    return [
        _Line(items[number], passages[number], place)
        for number in sorted(shown)
        for place in [_TITLE] * bool(_title_of(items[number], passages[number])) + [*shown[number]]
    ]


def _title_of(item: Evidence, passage: Passage) -> str:
    """The line before an item's sentences. A text with no words, such as `[]`, has no other line to stand in."""
    return " ".join(filter(None, (item.title, item.url, "" if passage.sentences else item.text.strip()[:200])))


def _excerpts(request: JudgeRequest, passages: Sequence[Passage], room: int) -> dict[int, list[int]]:
    """Each part gets the sentences that cover it, and then, in turns while there is room, their neighbours and more."""
    numbers = {item.id: number for number, item in enumerate(request.evidence)}
    wanted: list[tuple[int, int, int]] = []
    for claim, *_ in request.parts:
        cited = [numbers[name] for name in claim.cited_sources if name in numbers]
        searched = cited or range(len(passages))
        terms = terms_of(words_of(claim.prose or claim.text), passages[searched[0]].language)
        hits = search(terms, [passages[number] for number in searched])
        covering = cover(hits, 5)
        wanted += [(0, searched[hit.passage], hit.place) for hit in covering]
        for turn, hit in enumerate([*covering, *hits], 1):
            wanted += [(turn, searched[hit.passage], hit.place + step) for step in (0, -1, 1)]
        if not covering:  # as in another language, where no word leads to the right sentence
            wanted += [(place, number, place) for number in searched[:5] for place in range(40)]
    chosen: dict[int, set[int]] = {number: set() for number, passage in enumerate(passages) if not passage.sentences}
    for turn, number, place in sorted(wanted):
        if 0 <= place < len(passages[number].sentences) and place not in chosen.get(number, ()):
            size = len(passages[number].sentences[place].raw)
            if turn == 0 or size <= room:
                chosen.setdefault(number, set()).add(place)
                room -= size
    return {number: sorted(places) for number, places in chosen.items()}


def _as_json(request: JudgeRequest, lines: Sequence[_Line]) -> dict[str, Any]:
    """The request as JSON, in which no text can pose as another.

    Sources come first, for the provider's prompt cache.
    """
    sources: dict[str, dict[str, str]] = {}
    for number, (item, passage, place) in enumerate(lines, 1):
        text = _title_of(item, passage) if place == _TITLE else passage.verbatim(place, place)
        sources.setdefault(item.id, {})[str(number)] = text if text.startswith(("  ", "\t")) else text.lstrip()
    context = {
        "tool_calls": {name: call for name, call in request.tool_calls.items() if name in sources},
        "earlier_questions": [text[-_LONGEST_CONTEXT // 4 :] for text in request.earlier_questions[-8:]],
        "answer_so_far": request.surrounding_text[-_LONGEST_CONTEXT:],
    }
    return {
        "sources": sources,
        "question": request.question[-_LONGEST_CONTEXT:],
        **{name: value for name, value in context.items() if value},
        "answer": [
            {"n": number, "text": prefix.lstrip() + claim.text, **({"notes": list(notes)} if notes else {})}
            for number, (claim, prefix, notes) in enumerate(request.parts, 1)
        ],
    }


def _parsed(content: object) -> object:
    """The one verdict in a reply, whatever prose or fence stands around it."""
    if not isinstance(content, str):
        return content
    text = content[json_span(content)[0] :]
    found: list[object] = []
    for start in islice(_OBJECT_START.finditer(text), _MOST_OBJECTS):
        with suppress(ValueError, RecursionError, LimitExceeded):
            found.append(load_json(text[start.start() : json.JSONDecoder().raw_decode(text, start.start())[1]]))
    if any(other != found[0] for other in found):
        raise _Unusable("its reply holds verdicts that differ")
    return found[0] if found else None


def _read(reply: object, parts: Sequence[Part], lines: Sequence[_Line]) -> dict[Span, PartVerdict]:
    faults: dict[int, list[Fault]] = {}
    backing: dict[int, set[int]] = {}
    for entry in _entries(reply, "faults"):
        index, words, misleads = _index(entry.get("n"), parts, "part"), entry.get("words"), entry.get("misleads")
        if not (isinstance(words, str) and isinstance(misleads, bool)):
            raise _Unusable("its reply is not a verdict in JSON")
        claim = parts[index].claim
        if f'"words":"{words}"' in prompt_text("judge") and words.casefold() not in claim.text.casefold():
            raise _Unusable("it repeated the prompt's example")
        faults.setdefault(index, []).append(Fault(span_of(words, claim), misleads))
    for entry in _entries(reply, "backed"):
        if not isinstance(numbers := entry.get("by"), list):
            raise _Unusable("its reply is not a verdict in JSON")
        backing.setdefault(_index(entry.get("n"), parts, "part"), set()).update(
            [_index(number, lines, "line") for number in numbers]
        )
    verdicts = {}
    for index, part in enumerate(parts):
        quotes = dict(_quotes([lines[number] for number in sorted(backing.get(index, ()))]))
        verdict = verdicts[part.claim.span] = PartVerdict(faults.get(index, ()), quotes)
        if index not in backing and not verdict.misleads:
            raise _Unusable("it left a part without a verdict")
    return verdicts


def _entries(reply: object, name: str) -> list[dict[str, object]]:
    entries = reply.get(name) if isinstance(reply, dict) else None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise _Unusable("its reply is not a verdict in JSON")
    return entries


def _index(number: object, among: Sequence[object], what: str) -> int:
    """A number from 1 as an index. The request's line numbers are strings, so the reply's may be."""
    if isinstance(number, str) and number.isdecimal() and len(number) < 10:
        number = int(number)
    if type(number) is not int or not 1 <= number <= len(among):
        raise _Unusable(f"it named a {what} that does not exist")
    return number - 1


def _quotes(lines: Sequence[_Line]) -> Iterator[tuple[str, str]]:
    """Each source's lines as one quote, in which neighbours stand as the source has them."""
    for (item, passage), own in groupby(lines, key=lambda line: line[:2]):
        places = [line.place for line in own if line.place != _TITLE]
        runs = [[place for _, place in run] for _, run in groupby(enumerate(places), lambda pair: pair[1] - pair[0])]
        quote = OMITTED.join(passage.verbatim(run[0], run[-1]).strip() for run in runs)
        yield item.id, quote or _title_of(item, passage)
