"""Claims that copy a sentence of the evidence: faithfully, or with the one change that reverses it.

Word overlap is at its highest on a reversed copy, and labelled data has too few of them for a fit to learn from.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from guardrail.parsing._patterns import pattern, word_set
from guardrail.support._case import Case
from guardrail.support._passages import Hit
from guardrail.support._terms import NOT, terms_of, words_of

# These can stand for a negation: "failed to win" is "did not win".
_NEGATIVE = frozenset(
    terms_of(
        """
        fail lack unable refuse deny avoid prevent prohibit forbid forbidden ban exclude except unless rarely seldom
        hardly barely stop cease instead rather against non absent absence impossible unlikely false untrue myth
        incorrect wrong reject decline until
        """.split()
    )
)
# Around a copied clause, these may take back what it says.
_QUALIFYING = word_set("""
    if whether when only may might could would should claim claims claimed alleged alleges allegedly believe believed
    believes think thought thinks rumor rumors rumour rumours misconception doubt doubts doubtful disputed suppose
    assume assumed few
""")
_EITHER_WAY = word_set("""
    and or nor but with versus vs v as while whereas like unlike near than married marries met meets equals equal
    borders resembles joined joins aka called named known means
""") - {"than"}
_LINKING = word_set("is are was were be been the a an also")
_CLAUSE_END = pattern(r"[;:()—]|, |\s(?:but|while|whereas|although|though|because|however)\s")
_EDGES = " .!,;:\"'“”‘’*_-•"
_CLOSE_COPY = 0.8
_LONGEST_COPY = 120


def is_verbatim(case: Case) -> bool:
    """Whether the claim stands in the evidence, with nothing in the same sentence that could take it back."""
    claim = _plain(case.claim).lstrip(_EDGES.replace("-", "")).rstrip(_EDGES)
    for hit in case.hits[:3]:
        around = case.passages[hit.passage].sentences[max(0, hit.place - 3) : hit.place + 4]
        before, found, after = "\n".join([_plain(sentence.text) for sentence in around]), "", ""
        if (at := before.replace("\n", " ").find(claim)) >= 0:
            before, found, after = before[:at], claim, before[at + len(claim) :]
        if found and _stands_alone(before.rpartition("\n")[2], after.partition("\n")[0]):
            return True
    return False


def closest_copies(case: Case) -> list[Hit]:
    """The sentences that have the most of the claim's terms, if that is nearly all of them."""
    terms = set(case.terms) - {NOT}
    most = max([len(hit.shared & terms) for hit in case.hits], default=0)
    if most < max(2, _CLOSE_COPY * len(terms)):
        return []
    return [hit for hit in case.hits if len(hit.shared & terms) == most]


def flips_negation(case: Case, copies: Sequence[Hit]) -> bool:
    """Whether the claim adds a negation to each of the sentences that it copies, or drops one."""
    statements = [hit for hit in copies if not hit.sentence.text.endswith("?")]
    return bool(statements) and all(_differs_in_negation(case, hit) for hit in statements)


def swaps_roles(case: Case, copies: Sequence[Hit]) -> bool:
    """Whether the claim is a sentence of the evidence with two of its phrases exchanged."""
    return 0 < len(case.words) <= _LONGEST_COPY and bool(copies) and all(_is_swap(case, hit) for hit in copies)


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split())


def _stands_alone(before: str, after: str) -> bool:
    joins_a_word = before[-1:].isalnum() or before.endswith(("-", "−")) or after[:1].isalnum() or after[1:2].isdigit()
    rest = words_of(f"{before} {after}")
    terms = terms_of(rest)
    is_qualified = NOT in terms or not _NEGATIVE.isdisjoint(terms) or not _QUALIFYING.isdisjoint(rest)
    return not (joins_a_word or is_qualified or "?" in after)


def _differs_in_negation(case: Case, hit: Hit) -> bool:
    if NOT not in case.terms and NOT not in hit.sentence.terms:
        return False
    ours, theirs = _clauses(case, case.claim), _clauses(case, hit.sentence.text)
    return _lacks_negation(ours, theirs) or _lacks_negation(theirs, ours)


def _clauses(case: Case, text: str) -> list[list[str]]:
    return [terms_of(case.read(clause)) for clause in _CLAUSE_END.split(text)]


def _lacks_negation(denying: list[list[str]], other: list[list[str]]) -> bool:
    """Whether `denying` denies a term that `other` has only in clauses without any negative word."""
    if sum([clause.count(NOT) for clause in denying]) == sum([clause.count(NOT) for clause in other]) > 0:
        return False
    negative = _NEGATIVE.difference(*denying)
    stated: set[str] = set()
    doubted: set[str] = set()
    for clause in other:
        doubted.update(_denied(clause))
        (stated if negative.isdisjoint(clause) else doubted).update(clause)
    if any(NOT in clause for clause in other) and not any(_denied(clause) & doubted for clause in denying):
        doubted.update(term for clause in other if NOT in clause for term in clause)
    denied = {term for clause in denying for term in _denied(clause)}
    also_stated = {term for clause in denying for last, term in pairwise(["", *clause]) if last != NOT}
    stated_pairs = {pair for clause in other for pair in pairwise(clause)}
    denied_pairs = {(term, then) for c in denying for no, term, then in zip(c, c[1:], c[2:], strict=False) if no == NOT}
    plain_pairs = {
        (term, then) for c in denying for no, term, then in zip(["", *c], c, c[1:], strict=False) if no != NOT
    }
    denied = (denied - also_stated) | {term for term, _ in (denied_pairs - plain_pairs) & stated_pairs}
    return not denied.isdisjoint(stated - doubted)


def _denied(clause: list[str]) -> set[str]:
    """The term after each negation or, for one that ends the clause, before it."""
    denied = {term for last, term in pairwise(clause) if last == NOT}
    return denied | {clause[-2]} if len(clause) > 1 and clause[-1] == NOT else denied


def _is_swap(case: Case, hit: Hit) -> bool:
    claim, sentence = case.words, hit.sentence.words
    if " ".join(claim) in " ".join(sentence):
        return False
    bag = sorted(claim)
    for start in range(len(sentence) - len(claim) + 1):
        window = sentence[start : start + len(claim)]
        if window[0] in bag and sorted(window) == bag and (between := _between_exchanged(claim, window)):
            is_listed = f", {between[0]}" in _plain(hit.sentence.text) and f"{between[-1]}," in _plain(case.claim)
            return not (is_listed or _LINKING.issuperset(between) or _EITHER_WAY & {between[0], between[-1]})
    return False


def _between_exchanged(claim: list[str], sentence: list[str]) -> list[str]:
    """If the claim is "… B between A …" where the sentence is "… A between B …", the longest such "between"."""
    differing = [place for place, (ours, theirs) in enumerate(zip(claim, sentence, strict=True)) if ours != theirs]
    ours, theirs = claim[differing[0] : differing[-1] + 1], sentence[differing[0] : differing[-1] + 1]
    sizes = range(1, min(len(ours) - 1, 9))
    firsts = [size for size in sizes if theirs[:size] == ours[-size:]]
    lasts = [size for size in sizes if ours[:size] == theirs[-size:]]
    found = [theirs[a:-b] for a in firsts for b in lasts if theirs[a:-b] == ours[b:-a]]
    return max(found, key=len, default=[])
