"""A claim as the statements that an entailment model is asked about, each with the sentences that it is shown.

A claim is cut up so that a true statement cannot carry a false one. Unlike `Text.clauses`, statements are cut only
where each can stand alone, and are given the subject that they share.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence, Set
from itertools import islice
from typing import Literal, NamedTuple

from guardrail.reading.fixed_sentences import FixedSentences
from guardrail.reading.intent import IntentReader, may_decline
from guardrail.support.claim_evidence import ClaimEvidence
from guardrail.support.claim_reading import (
    OPENING_PHRASE,
    as_statement,
    facts_about_user,
    read_row,
    reply_in,
    subject_of,
)
from guardrail.support.copies import is_verbatim
from guardrail.support.lexical import LIGHT_TERMS, missing_terms
from guardrail.text import language as data
from guardrail.text.grammar import has_finite_verb, is_verb, phrase_words
from guardrail.text.passages import Hit, Passage, cover, passage_of
from guardrail.text.patterns import pattern
from guardrail.text.text import text_of
from guardrail.text.words import NOT, tokens_of
from guardrail.types.claims import Claim, Span
from guardrail.types.result import REFUSAL

_JOINT = pattern(
    rf"(?:{data.phrases('clauses.joints')}|(?P<adding>{data.phrases('clauses.adding')})"
    rf"|(?P<relative>{data.phrases('clauses.relatives')})) "
    r"|(?P<stop>(?<=[a-z]{4})[.!?] (?=[A-Z])|[；。]|; )"
)
_FRONTED = pattern(rf"(?i){data.phrases('clauses.fronted')} ([^,]{{8,200}}), ")
_ENCLOSED = pattern(r'\([^()]{0,300}\)|“[^“”]{0,300}”|"[^"]{0,300}"')
_OPENING_ASIDE = pattern(
    rf"(?i)\A[.,\s]*+(?:{data.phrases('reading.connectives')}[,:] |{data.phrases('reading.prefaces')} )+"
)
_ATTRIBUTION = pattern(rf"(?i)(?:, )?\b{data.phrases('reading.attributions')}(?:, |(?=\.?$))")
_CONDITION = pattern(rf"(?i)\b{data.phrases('clauses.conditions')}\b")
_PARTICIPLE = pattern(data.phrases("clauses.participles"))
_ELLIPTICAL, _SUBJECTS = data.words("clauses.elliptical"), data.words("clauses.subjects")
_STAND_IN = data.by_language("clauses.relative_stand_in")[data.DEFAULT]
_FEWEST_WORDS = 3
_LONGEST_CLAUSE = 500
_REFERRING = data.words("reading.referring")
_MOST_COVERING, _MOST_COVERING_WIDE = 4, 8
_ROOM, _ROOM_WIDE = 260, 400
_LONGEST, _LONGEST_WIDE = 700, 1_100
_SHOWN_WHOLE = 800
_LONGEST_LIST = 40
_NEAR = 6

_Place = tuple[int, int]
_STRETCH = 700
_MOST_STRETCHES = 6
_MOST_SEARCHED = 300
_MOST_FACTS = 3
_SECOND_PERSON = data.words("asker.second_person")

Kind = Literal["clause", "yes", "no"]


class Clause(NamedTuple):
    text: str
    """A statement that stands alone."""
    own: str
    """The part of the sentence that it was made from."""


def clauses_of(sentence: str) -> list[Clause]:
    sentence = without_asides(sentence)
    clauses = []
    if (fronted := _FRONTED.match(sentence)) and _is_statement(fronted[1]) and _is_statement(sentence[fronted.end() :]):
        clauses.append(Clause(_as_sentence(fronted[1]), fronted[1]))
        sentence = sentence[fronted.end() :]
    first = ""
    for joint, own in _split(sentence):
        first = own if joint is None or joint["stop"] else first
        clauses.append(Clause(_as_sentence(without_asides(_completed(own, joint, first))), own))
    return [part for clause in clauses for part in _within_reach(clause)]


def without_asides(claim: str) -> str:
    bare = _OPENING_ASIDE.sub("", _ATTRIBUTION.sub(" ", _OPENING_ASIDE.sub("", claim))).strip()
    return claim if bare == claim or not bare else bare[0].upper() + bare[1:]


def span_of(part: str, claim: Claim) -> Span:
    """Where a clause stands in the draft, which has markers and emphasis that the clause lacks."""
    from difflib import SequenceMatcher

    if part.strip() and (at := claim.text.find(part)) >= 0:
        return claim.span[0] + at, claim.span[0] + at + len(part)
    tokens, wanted = text_of(claim.prose).tokens, [token.word for token in tokens_of(part)]
    matcher = SequenceMatcher(None, [token.word for token in tokens], wanted, autojunk=False)
    start, at, size = matcher.find_longest_match()
    if not size:
        return claim.span
    first, last = max(0, start - at), min(len(tokens), start - at + len(wanted)) - 1
    return claim.span[0] + tokens[first].start, claim.span[0] + tokens[last].end


def _split(sentence: str) -> Iterator[tuple[re.Match[str] | None, str]]:
    """Each clause, with the joint before it."""
    masked = _ENCLOSED.sub(lambda enclosed: "_" * len(enclosed[0]), sentence)
    joints = list(_JOINT.finditer(masked))
    start, before = 0, None
    for joint in joints:
        left, right = sentence[start : joint.start()], sentence[joint.end() : joint.end() + _LONGEST_CLAUSE]
        if _parts(left[-_LONGEST_CLAUSE:], joint, right):
            yield before, left
            start, before = joint.end(), joint
    yield before, sentence[start:]


def _parts(left: str, joint: re.Match[str], right: str) -> bool:
    ours, theirs = phrase_words(left), phrase_words(right)
    if not _is_statement(left) or not (_is_statement(right) or (len(theirs) > 1 and is_verb(theirs[0]))):
        return False
    if joint["stop"]:
        return joint[0] != "; " or has_finite_verb(theirs[:8]) or not left.count(":")
    if theirs[0] in _ELLIPTICAL or (_CONDITION.match(left) and ", " not in left):
        return False
    if joint["relative"]:
        return ", " not in _JOINT.split(right, maxsplit=1)[0] and theirs[0] not in _SUBJECTS
    if _PARTICIPLE.fullmatch(theirs[0]) and not is_verb(theirs[1 % len(theirs)]):
        return False
    if not joint["adding"]:
        return len(theirs) > _FEWEST_WORDS or theirs[0] in _SUBJECTS or is_verb(theirs[0]) or has_finite_verb(theirs)
    has_comma = joint[0].startswith(",")
    is_in_condition = not has_comma and _CONDITION.search(left.rpartition(", ")[2])
    if is_in_condition or not (has_finite_verb(ours) or has_comma):
        return False
    if theirs[0] in _SUBJECTS or is_verb(theirs[0]):
        return True
    is_list = ", " in left[opening.end() if (opening := OPENING_PHRASE.match(left)) else 0 :]
    return has_comma and (not is_list or has_finite_verb(theirs[:5])) and has_finite_verb(theirs)


def _is_statement(text: str) -> bool:
    return len(tokens_of(text[:100])) >= _FEWEST_WORDS


def _completed(own: str, joint: re.Match[str] | None, first: str) -> str:
    """A clause with the subject and the opening condition that it shares with the first."""
    if joint is None or joint["stop"]:
        return own
    if joint["relative"]:
        return f"{_STAND_IN} {own}"
    opening = OPENING_PHRASE.match(first)
    if is_verb(leading := phrase_words(own)[0]) and leading not in _SUBJECTS:
        leader = first[opening.end() if opening else 0 :].partition(" ")[0]
        own = f"{leader if leader.lower() in _SUBJECTS else subject_of(first) or _STAND_IN} {own}"
    return opening[0] + own if opening and joint["adding"] else own


def _as_sentence(text: str) -> str:
    text = text.strip(" ,;")
    return text[:1].upper() + text[1:] + ("." if text[-1:].isalnum() else "")


def _within_reach(clause: Clause) -> list[Clause]:
    """Cut a statement that is too long for a model into parts."""
    if len(clause.text) <= _LONGEST_CLAUSE:
        return [clause]
    from textwrap import wrap

    width = len(clause.text) // (len(clause.text) // _LONGEST_CLAUSE + 1) + 40
    return [Clause(part, part) for part in wrap(clause.text, width, break_on_hyphens=False)]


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
    """Sentences near those that match, since a paraphrase may share no word with its source."""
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


class Statement:
    def __init__(self, clause: Clause, whole: ClaimEvidence, kind: Kind, *, is_part: bool) -> None:
        """A "yes" or a "no" has the question as its text, put as a statement."""
        self.text, self.part = clause
        self.whole, self.kind, self.is_part = whole, kind, is_part
        self.is_foreign, self.is_translated = whole.is_foreign, whole.is_translated
        own = whole.own if whole.own != whole.claim and whole.own in clause.own else None
        plain = ClaimEvidence(self.text, whole.passages, own)
        self.best_sentence = plain.best_sentence or whole.best_sentence
        self._hits = whole.hits if kind == "clause" else plain.hits
        self._known = self._known_besides(missing_terms(plain) - LIGHT_TERMS if kind == "clause" else None)
        self.wording = ClaimEvidence(self.text, [*whole.passages, Passage(self._known)], own) if self._known else plain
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
        """The premises to show a model, of which any one may entail the statement."""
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


def statements_of(case: ClaimEvidence) -> list[Statement]:
    """The statements of a claim that need a model. A conversion is put back into the evidence's own unit."""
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
    return [each for each in statements if each.wording.own_terms and not _is_copy(each) and not _is_decline(each)]


def _is_borrowed(clause: Clause, case: ClaimEvidence) -> bool:
    return case.own != case.claim and clause.own in case.claim.removesuffix(case.own) and clause.own not in case.own


def _is_decline(statement: Statement) -> bool:
    """Whether a clause only declines, as "…, but the documents do not say when" does, and so needs no support."""
    if not statement.is_part or statement.kind != "clause" or not may_decline(statement.text):
        return False
    reader = IntentReader(statement.whole.setting.user_words, FixedSentences(REFUSAL))
    return reader.of_sentence(statement.text) == "decline"


def _is_copy(statement: Statement) -> bool:
    return statement.kind == "clause" and is_verbatim(statement.wording)
