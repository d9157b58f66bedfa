"""One claim beside its evidence: what every tier is asked about, and what it answers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import filterfalse
from operator import itemgetter
from typing import NamedTuple

from guardrail.engine.steps import Call, Steps, run
from guardrail.text.language import DEFAULT, guess_language
from guardrail.text.passages import Hit, Passage, search
from guardrail.text.text import Text, text_of
from guardrail.text.words import NOT, split_humps, terms_of, words_of
from guardrail.types.caching import cached_property
from guardrail.types.claims import Proof
from guardrail.types.errors import InputError

BALANCED = 0.5
_LONGEST_QUESTION = 2_000
_FEWEST_SIGNS, _LETTERS_FOR_A_SIGN = 3, 25


class ClaimContext(NamedTuple):
    """What else is known when a claim is read."""

    question: str = ""
    user_words: str = ""
    before: str = ""
    """The sentence, lead-in or header that it follows."""
    proofs: tuple[tuple[str, Proof], ...] = ()
    """Each quantity that code worked out, as the claim writes it."""
    is_row: bool = False


class ClaimEvidence:
    def __init__(
        self, claim: str, passages: Sequence[Passage], own: str | None = None, setting: ClaimContext | None = None
    ) -> None:
        """`own` is the part of `claim` that is not borrowed from a lead-in or a table's header."""
        self.claim = " ".join(claim.split())
        self.passages = passages
        self.setting = setting or ClaimContext()
        self._splits_identifiers = any(passage.splits_identifiers for passage in passages)
        self.words = self.read(claim)
        # A claim is stemmed as its evidence is, or else their terms would not meet.
        self.guessed_language = guess_language(self.words)
        languages = [passage.language for passage in passages]
        own_language = self.guessed_language or DEFAULT
        self.language = own_language if own_language in languages or not languages else languages[0]
        self.terms = self.terms_of(self.words)
        self.own = claim if own is None else own
        self.own_words = self.words if own is None else self.read(own)
        skipped = {NOT, *self._settled_figures()}
        own_terms = self.terms if own is None else self.terms_of(self.own_words)
        self.own_terms = list(filterfalse(skipped.__contains__, own_terms))
        wanted = set(self.terms)
        self.shared: set[str] = set().union(*[passage.terms & wanted for passage in passages])
        """The terms that the evidence has."""

    @cached_property
    def hits(self) -> list[Hit]:
        return search(self.terms, self.passages)

    def _settled_figures(self) -> set[str]:
        """The terms that the evidence need not have: of quantities that code worked out, and the user's figures."""
        settled = {term for written, _ in self.setting.proofs for term in self.terms_of(self.read(written))}
        if self.setting.user_words and any(map(str.isdigit, map(itemgetter(0), self.terms))):
            said = self.terms_of(text_of(self.setting.user_words[-_LONGEST_QUESTION:]).words)
            settled.update(term for term in said if term[0].isdigit())
        return {term for term in settled if not any(term in passage.terms for passage in self.passages)}

    def read(self, text: str) -> list[str]:
        return words_of(split_humps(text) if self._splits_identifiers else text)

    @property
    def is_foreign(self) -> bool:
        """Whether the claim, or any of its evidence, is in another language than the default one."""
        languages = [_language(self.guessed_language, self.claim), *map(_language_of_passage, self.passages)]
        return not {None, DEFAULT}.issuperset(languages)

    @property
    def is_translated(self) -> bool:
        """Whether no evidence is in the claim's language."""
        ours, words = _language(self.guessed_language, self.claim), {word for word in self.words if word[0].isalpha()}

        def is_alike(passage: Passage) -> bool:
            shared = len(words & {word for sentence in passage.sentences[:20] for word in sentence.words})
            theirs = _language_of_passage(passage) or DEFAULT
            return 2 * shared > len(words) or (ours == theirs if ours else theirs == DEFAULT or shared > 1)

        return not any(map(is_alike, self.passages))

    def clauses(self, text: str) -> list[list[str]]:
        """The terms of each clause of a text that is compared with the claim."""
        return [self.terms_of(self.read(clause.raw)) for clause in Text(text, self.language).clauses]

    def terms_of(self, words: list[str]) -> list[str]:
        return terms_of(words, self.language)

    @property
    def is_blank(self) -> bool:
        return not self.words or not any(passage.sentences for passage in self.passages)

    @property
    def best_sentence(self) -> str | None:
        return self.hits[0].sentence.raw if self.hits else None


def _language(guessed: str | None, text: str) -> str | None:
    """The guess, or "other" for a text whose many accents or other letters show a language that has no file."""
    letters = [letter for letter in text[:400] if letter.isalpha()]
    foreign = sum(letter > "z" for letter in letters)
    is_other = foreign >= _FEWEST_SIGNS and foreign * _LETTERS_FOR_A_SIGN > len(letters)
    return "other" if is_other and guessed in (None, DEFAULT) else guessed


def _language_of_passage(passage: Passage) -> str | None:
    return _language(passage.guessed_language, passage.text)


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
        case = ClaimEvidence(claim, [Passage(text) for text in texts])
        return 0.0 if case.is_blank else run(self._assess_steps([case]))[0].score

    def _assess_steps(self, cases: Sequence[ClaimEvidence]) -> Steps[list[Verdict]]:
        """A verdict for each case, in order. A tier that calls a chat model overrides this."""
        verdicts: list[Verdict] = yield Call(partial(self._assess, cases))
        return verdicts

    def _assess(self, cases: Sequence[ClaimEvidence]) -> list[Verdict]:
        raise NotImplementedError
