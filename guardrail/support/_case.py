"""One claim beside its evidence: what every tier is asked about, and what it answers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import filterfalse
from operator import attrgetter, itemgetter
from typing import NamedTuple

from guardrail._engine.steps import Call, Steps, run
from guardrail._text.language import language_of
from guardrail._text.passages import Passage, search
from guardrail._text.terms import NOT, split_humps, terms_of, words_of
from guardrail._types.claims import Proof
from guardrail._types.errors import InputError

BALANCED = 0.5
_LONGEST_QUESTION = 2_000


class Setting(NamedTuple):
    """What else is known when a claim is read."""

    question: str = ""
    user_words: str = ""
    before: str = ""
    """The sentence, lead-in or header that it follows."""
    proofs: tuple[tuple[str, Proof], ...] = ()
    """Each quantity that code worked out, as the claim writes it."""
    is_row: bool = False


class Pairing:
    def __init__(
        self, claim: str, passages: Sequence[Passage], own: str | None = None, setting: Setting | None = None
    ) -> None:
        """`own` is the part of `claim` that is not borrowed from a lead-in or a table's header."""
        self.claim = " ".join(claim.split())
        self.passages = passages
        self.setting = setting or Setting()
        self._splits_identifiers = any(passage.splits_identifiers for passage in passages)
        self.words = self.read(claim)
        self._language = language_of(self.words, [passage.language for passage in passages] or None)
        self.terms = self.terms_of(self.words)
        self.own = claim if own is None else own
        self.own_words = self.words if own is None else self.read(own)
        skipped = {NOT, *self._settled_figures()}
        own_terms = self.terms if own is None else self.terms_of(self.own_words)
        self.own_terms = list(filterfalse(skipped.__contains__, own_terms))
        self.hits = search(self.terms, passages)
        self.shared: set[str] = set().union(*map(attrgetter("shared"), self.hits))
        """The terms that the evidence has."""

    def _settled_figures(self) -> set[str]:
        """The terms that the evidence need not have: of quantities that code worked out, and the user's figures."""
        settled = {term for written, _ in self.setting.proofs for term in self.terms_of(self.read(written))}
        if self.setting.user_words and any(map(str.isdigit, map(itemgetter(0), self.terms))):
            said = self.terms_of(self.read(self.setting.user_words[-_LONGEST_QUESTION:]))
            settled.update(term for term in said if term[0].isdigit())
        return {term for term in settled if not any(term in passage.places for passage in self.passages)}

    def read(self, text: str) -> list[str]:
        return words_of(split_humps(text) if self._splits_identifiers else text)

    def terms_of(self, words: list[str]) -> list[str]:
        return terms_of(words, self._language)

    @property
    def is_blank(self) -> bool:
        return not self.words or not any(passage.sentences for passage in self.passages)

    @property
    def best_sentence(self) -> str | None:
        return self.hits[0].sentence.text if self.hits else None


class Verdict(NamedTuple):
    score: float
    sentence: str | None = None
    reason: str = ""
    """Why the score is low, where a tier knows."""
    part: str = ""
    """The clause that has this score, where that is not the whole claim."""
    is_refuted: bool = False
    """Whether the evidence surely says otherwise, and does not merely leave it out."""
    step: int = 0
    """In a cascade, the place of the tier that gave it."""


class Tier:
    block_below: float
    """The default for `support_block_below`."""
    attach_from: tuple[float, float] = (0.5, 0.5)
    """The least score at which a marker is attached: of a source that the claim's paragraph cites, and of any other."""
    unsure_between: tuple[float, float] = (0.015, 0.99)
    """In a cascade, a claim with such a score goes on to the next tier."""
    _name = ""
    """For `Result.checked_by`."""

    def score(self, claim: str, evidence: Sequence[str]) -> float:
        """How well the evidence, taken together, supports the claim: from 0 to 1, with 0.5 as the balanced point."""
        texts = list(evidence) if isinstance(evidence, Iterable) and not isinstance(evidence, str) else [evidence]
        if not all(isinstance(text, str) for text in (claim, *texts)):
            raise InputError("score takes a claim as a string, and its evidence as a list of strings")
        case = Pairing(claim, [Passage(text) for text in texts])
        return 0.0 if case.is_blank else run(self._assess_steps([case]))[0].score

    def _assess_steps(self, cases: Sequence[Pairing]) -> Steps[list[Verdict]]:
        """A verdict for each case, in order. A tier that calls a chat model overrides this."""
        verdicts: list[Verdict] = yield Call(partial(self._assess, cases))
        return verdicts

    def _assess(self, cases: Sequence[Pairing]) -> list[Verdict]:
        raise NotImplementedError
