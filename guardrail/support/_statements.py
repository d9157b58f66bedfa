"""A claim as the statements that an entailment model is asked about, each with the evidence that bears on it."""

from __future__ import annotations

from collections.abc import Set
from itertools import islice
from typing import Literal

from guardrail._text import language as data
from guardrail._text.passages import Passage, passage_of
from guardrail._text.words import NOT
from guardrail._types.result import REFUSAL
from guardrail.parsing._intent import IntentReader, may_decline
from guardrail.parsing._stock import StockSentences
from guardrail.support._asker import as_statement, facts_about_user, reply_in
from guardrail.support._case import Pairing
from guardrail.support._clauses import Clause, clauses_of
from guardrail.support._copies import is_verbatim
from guardrail.support._overlap import LIGHT_TERMS, missing_terms
from guardrail.support._premise import premise_for, stretches

_STRETCH = 700
_MOST_STRETCHES = 6
_MOST_SEARCHED = 300
_MOST_FACTS = 3
_SECOND_PERSON = data.words("asker.second_person")

Kind = Literal["clause", "yes", "no"]


class Statement:
    def __init__(self, clause: Clause, whole: Pairing, kind: Kind, *, is_part: bool) -> None:
        """A "yes" or a "no" has the question as its text, put as a statement."""
        self.text, self.part = clause
        self.whole, self.kind, self.is_part = whole, kind, is_part
        self.is_foreign, self.is_translated = whole.is_foreign, whole.is_translated
        own = whole.own if whole.own != whole.claim and whole.own in clause.own else None
        plain = Pairing(self.text, whole.passages, own)
        self.best_sentence = plain.best_sentence or whole.best_sentence
        self._hits = whole.hits if kind == "clause" else plain.hits
        self._known = self._known_besides(missing_terms(plain) - LIGHT_TERMS if kind == "clause" else None)
        self.wording = Pairing(self.text, [*whole.passages, Passage(self._known)], own) if self._known else plain
        """The statement beside the evidence, the facts about the user and the workings of sums."""
        self.is_applied = kind != "clause" or not _SECOND_PERSON.isdisjoint(plain.words)
        """Whether it applies the evidence to the user's case."""
        self.is_verdict = reply_in(whole.claim) is not None
        """Whether its claim opens with "Yes" or "No", which may hang on any part of the evidence."""

    def _known_besides(self, wanted: Set[str] | None) -> str:
        """The facts about the user that have a wanted term, or all of them, and the workings of sums."""
        setting = self.whole.setting
        facts = passage_of(facts_about_user(setting.user_words)).sentences
        said = [fact.raw for fact in facts if wanted is None or not wanted.isdisjoint(fact.terms)]
        sums = [proof for written, proof in setting.proofs if not proof.as_in_evidence and written in self.text]
        return " ".join([*said[:_MOST_FACTS], *(f"{proof.working}." for proof in sums)])

    def premises(self, *, is_wide: bool = False) -> list[str]:
        """Any one of them may entail it."""
        whole = self.whole
        if self.is_translated:
            found = list(islice(stretches(whole.passages, _STRETCH), _MOST_SEARCHED))
            shared = [hit.sentence.raw for hit in whole.hits[:3]]  # figures and names
            found = sorted(found, key=lambda text: -sum(sentence in text for sentence in shared))[:_MOST_STRETCHES]
        else:
            terms = set(self.wording.terms) - {NOT}
            found = [premise_for(terms, self._hits, whole.passages, is_wide=is_wide or self.kind != "clause")]
        known = self._known_besides(None) if is_wide and self.is_applied else self._known
        return [f"{premise} {known}".strip() for premise in found]


def statements_of(case: Pairing) -> list[Statement]:
    """Those that need a model. A conversion is put back into the evidence's own unit."""
    text = case.claim
    for written, proof in case.setting.proofs:
        text = text.replace(written, proof.as_in_evidence or written)
    found: list[tuple[Clause, Kind]] = []
    if (reply := reply_in(text)) is not None:
        text, asked = reply.rest, as_statement(case.setting.question)
        if asked and reply.is_limited:
            found.append((Clause(f"{asked[:-1]}, {text}", case.claim), "clause"))
            text = ""
        elif asked:
            found.append((Clause(asked, reply.words), "yes" if reply.affirms else "no"))
    if text:
        found += [(clause, "clause") for clause in ([Clause(text, text)] if case.setting.is_row else clauses_of(text))]
    # A sentence that was put in front, for a pronoun's sake, is judged by its own sources.
    own = [(clause, kind) for clause, kind in found if not _is_borrowed(clause, case)] or found
    statements = [Statement(clause, case, kind, is_part=len(found) > 1) for clause, kind in own]
    return [each for each in statements if each.wording.own_terms and not _is_copy(each) and not _is_gap(each)]


def _is_borrowed(clause: Clause, case: Pairing) -> bool:
    return case.own != case.claim and clause.own in case.claim.removesuffix(case.own) and clause.own not in case.own


def _is_gap(statement: Statement) -> bool:
    """As in "…, but the documents do not say when", which would need no citation as a sentence of its own."""
    if not statement.is_part or statement.kind != "clause" or not may_decline(statement.text):
        return False
    reader = IntentReader(statement.whole.setting.user_words, StockSentences(REFUSAL))
    return reader.of_sentence(statement.text) == "gap"


def _is_copy(statement: Statement) -> bool:
    return statement.kind == "clause" and is_verbatim(statement.wording)
