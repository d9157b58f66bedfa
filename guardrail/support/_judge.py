"""The tier that asks a chat model, and verifies what it quotes."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import partial
from inspect import isawaitable
from typing import Any

from guardrail._io.resources import prompt_text, schema_validator
from guardrail._text.passages import Passage, cover
from guardrail._text.words import comparable_words
from guardrail._types.errors import GuardrailError, InputError
from guardrail._types.limits import LimitExceeded
from guardrail.parsing._json import json_span, load_json
from guardrail.support._case import Pairing, Pending, Tier, Verdict
from guardrail.support._judge_call import JudgeModel

_PARTIAL = 0.3
_SHORTEST_QUOTE = 4
_LONGEST_QUESTION = 4_000
_GAP = " […] "


class UnreadableVerdict(GuardrailError):
    """The message quotes nothing, because the judge's reply may repeat the draft."""


class Judge(Tier):
    """A chat model as the judge, with one call for each answer. A stream waits for the end of the answer.

    `model` is a function from messages to text, plain or async, or a LangChain chat model. A function with a parameter
    named `schema` is given the reply's JSON schema, for the provider's structured output. Cited evidence beyond
    `max_characters` is searched, and the judge is shown the sentences that bear on each claim.
    """

    block_below = 0.5
    unsure_between = (0.2, 0.5)
    wants_whole_answer = True

    def __init__(self, model: Any, *, max_characters: int = 24_000) -> None:
        if not isinstance(max_characters, int) or max_characters < 1_000:
            raise InputError(f"max_characters must be a whole number from 1000 up, not {max_characters!r}")
        self._model = JudgeModel(model)
        self._max_characters = max_characters

    def _assess(self, cases: Sequence[Pairing]) -> list[Verdict] | Pending:
        messages = [
            {"role": "system", "content": prompt_text("judge")},
            {"role": "user", "content": _request(cases, self._max_characters)},
        ]
        ask, is_async = self._model.call(messages)
        if is_async:
            return partial(_read_later, ask, cases)
        reply = ask()
        return partial(_read_later, lambda: reply, cases) if isawaitable(reply) else _read(reply, cases)

    def __repr__(self) -> str:
        return f"Judge({self._model.name})"


def _request(cases: Sequence[Pairing], max_characters: int) -> str:
    """As JSON, so that no claim or source can pose as another, or as an instruction."""
    cited = dict.fromkeys(passage for case in cases for passage in case.passages)
    names = {passage: f"S{number}" for number, passage in enumerate(cited, 1)}
    fits = sum([len(passage.text) for passage in names]) <= max_characters
    texts = {passage: passage.text for passage in names} if fits else _excerpts(cases, max_characters)
    claims = [
        {"claim": number, "text": case.claim, "sources": [names[p] for p in case.passages if p in texts]}
        | ({"checked": [proof.working for _, proof in case.setting.proofs]} if case.setting.proofs else {})
        for number, case in enumerate(cases, 1)
    ]
    sources = {names[passage]: text for passage, text in texts.items()}
    return json.dumps({"question": _question(cases[0]), "sources": sources, "claims": claims}, ensure_ascii=False)


def _question(case: Pairing) -> str:
    return case.setting.user_words[-_LONGEST_QUESTION:]


def _excerpts(cases: Sequence[Pairing], room: int) -> dict[Passage, str]:
    """Each claim gets the sentences that cover it; then, in turns while there is room, their neighbours and more."""
    wanted: list[tuple[int, Passage, int]] = []
    for case in cases:
        covering = cover(case.hits, 5)
        wanted += [(0, case.passages[hit.passage], hit.place) for hit in covering]
        for turn, hit in enumerate([*covering, *case.hits], 1):
            wanted += [(turn, case.passages[hit.passage], hit.place + step) for step in (0, -1, 1)]
        if not covering:
            wanted += [(place, passage, place) for passage in case.passages[:5] for place in range(10)]
    chosen: dict[Passage, set[int]] = {}
    for turn, passage, place in sorted(wanted, key=lambda entry: entry[0]):
        if 0 <= place < len(passage.sentences) and place not in chosen.get(passage, ()):
            size = len(passage.sentences[place].text) + len(_GAP)
            if turn == 0 or size <= room:
                chosen.setdefault(passage, set()).add(place)
                room -= size
    return {
        passage: "".join(
            (" " if place - 1 in places or not place else _GAP) + passage.sentences[place].text
            for place in sorted(places)
        ).strip()
        for passage, places in chosen.items()
    }


async def _read_later(ask: Callable[[], Any], cases: Sequence[Pairing]) -> list[Verdict]:
    return _read(await ask(), cases)


def _parsed(reply: object) -> Any:
    if isinstance(reply, dict):
        return reply
    text = reply if isinstance(reply, str) else getattr(reply, "text", None)
    if not isinstance(text, str):
        raise UnreadableVerdict(f"the judge returned {type(reply).__name__}, not text")
    try:
        return load_json(text[slice(*json_span(text))])
    except (ValueError, LimitExceeded) as error:
        raise UnreadableVerdict(f"the judge's reply is not JSON: {error}") from None


def _read(reply: object, cases: Sequence[Pairing]) -> list[Verdict]:
    if not schema_validator("judge").is_valid(parsed := _parsed(reply)):
        raise UnreadableVerdict("the judge's reply does not follow schemas/judge.schema.json")
    entries = sorted(parsed["verdicts"], key=lambda entry: entry["claim"])
    if [entry["claim"] for entry in entries] != list(range(1, len(cases) + 1)):
        raise UnreadableVerdict(f"the judge did not give one verdict for each of the {len(cases)} claims")
    searchable = {passage: _spaced(passage.text) for passage in {p for case in cases for p in case.passages}}
    return [
        _verify(entry, case, [searchable[passage] for passage in case.passages])
        for entry, case in zip(entries, cases, strict=True)
    ]


def _verify(entry: dict[str, Any], case: Pairing, sources: list[str]) -> Verdict:
    fault = entry.get("fault", "")
    part = fault if comparable_words(fault) and _spaced(fault) in _spaced(case.claim) else ""
    if entry["verdict"] == "unsupported":
        return Verdict(0.0, case.best_sentence, "the judge found no support", part)
    if entry["verdict"] == "no_claim":
        # This verdict has no quotation to verify, so it is not taken where it is plainly wrong.
        if {word for word in case.own_words if word[0].isdigit()}.issubset(case.read(_question(case))):
            return Verdict(1.0)
        return Verdict(0.0, case.best_sentence, "the judge saw no claim in it, yet it gives a figure")
    pieces = [piece for quote in entry["quotes"] for piece in quote.split(_GAP.strip()) if comparable_words(piece)]
    quotes = [piece for piece in pieces if any(_spaced(piece) in source for source in sources)]
    # It may quote the user too, though that alone supports nothing.
    if not all(piece in quotes or _spaced(piece) in _spaced(_question(case)) for piece in pieces):
        return Verdict(0.0, case.best_sentence, "the judge's quotation is not in the cited text")
    if not (telling := [quote for quote in quotes if _is_telling(quote, case)]):
        return Verdict(0.0, case.best_sentence, "the judge quoted nothing that supports it")
    sentence = " ".join(telling[0].split())
    if entry["verdict"] == "partial":
        return Verdict(_PARTIAL, sentence, "the judge found support for only part of it", part)
    return Verdict(1.0, sentence)


def _is_telling(quote: str, case: Pairing) -> bool:
    """Any text has "the" in it, so finding that verifies nothing."""
    words = case.read(quote)
    return len(words) >= _SHORTEST_QUOTE or not set(case.terms_of(words)).isdisjoint(case.terms)


def _spaced(text: str) -> str:
    return f" {' '.join(comparable_words(text))} "
