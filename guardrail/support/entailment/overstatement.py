"""Whether a statement is firmer or wider than its source: "must" for "may", or a rule without its condition.

Entailment models often miss these, since every word of the statement is still there.
"""

from __future__ import annotations

from guardrail.support.claim_evidence import ClaimEvidence
from guardrail.support.entailment.statements import clauses_of
from guardrail.support.lexical import LIGHT_TERMS, Features
from guardrail.text import language as data
from guardrail.text.passages import cover
from guardrail.text.patterns import pattern
from guardrail.text.text import CLAUSE_MARK
from guardrail.text.words import NOT

_FIRM, _FLAT, _HEDGE, _LOOSE, _ROUGH, _SWEEPING, _CONDITION, _PROVISO = (
    pattern(rf"(?i)\b{data.phrases(f'overstatement.{name}')}\b")
    for name in ("firm", "flat", "hedges", "loose", "rough", "sweeping", "conditions", "provisos")
)
_LONGEST_CONTEXT = 2_000
_MOST_OTHER_TERMS = 5


def overstatements(statement: ClaimEvidence, whole: ClaimEvidence) -> Features:
    """For each kind of overstatement, 1 if the statement has it and else 0. `whole` is the claim that it is part of."""
    terms = set(statement.own_terms) - LIGHT_TERMS
    hits = [hit for hit in cover(statement.hits, 1) if 5 * len(hit.shared & terms) >= 2 * len(terms) > 0]
    # In a long statement, a word such as "all" may belong to a part that comes from another sentence.
    is_comparable = hits and hits[0].passage < len(whole.passages) and len(terms - hits[0].shared) <= _MOST_OTHER_TERMS
    source = hits[0].sentence.raw if is_comparable else ""
    parts = [clause.own for clause in clauses_of(source)]
    closest = max(parts, key=lambda part: len(terms & _terms(statement, part)), default="")
    is_unhedged = not (_HEDGE.search(whole.claim) or _LOOSE.search(statement.claim))
    is_firmer = is_unhedged and bool(_FIRM.search(statement.claim)) and not _FIRM.search(closest)
    is_exacter = bool(_ROUGH.search(closest)) and not _ROUGH.search(statement.claim)
    is_flatter = is_unhedged and bool(_HEDGE.search(closest)) and not _FLAT.search(closest)
    is_wider = bool(source and NOT not in statement.terms and _SWEEPING.search(statement.claim))
    return {
        "firmer": float(is_firmer and bool(_HEDGE.search(closest) or _LOOSE.search(closest) or is_exacter)),
        "hedge_dropped": float(is_flatter and not _ROUGH.search(statement.claim)),
        "wider": float(is_wider and not _SWEEPING.search(source) and not _CONDITION.search(whole.claim)),
        "condition_dropped": float(_drops_condition(statement, whole, source)),
    }


def _drops_condition(statement: ClaimEvidence, whole: ClaimEvidence, source: str) -> bool:
    if _CONDITION.search(whole.claim) or not (proviso := _PROVISO.search(source)):
        return False
    condition = _terms(statement, CLAUSE_MARK.split(source[proviso.end() :], maxsplit=1)[0])
    rule = _terms(statement, source) - condition
    setting = whole.setting
    said = _terms(statement, f"{whole.claim} {setting.before[:_LONGEST_CONTEXT]}")
    is_met = 2 * len(condition & _terms(statement, setting.user_words[-_LONGEST_CONTEXT:])) >= len(condition)
    return not is_met and 4 * len(condition & said) <= len(condition) and 5 * len(rule & said) >= 2 * len(rule)


def _terms(case: ClaimEvidence, text: str) -> set[str]:
    return set(case.terms_of(case.read(text))) - LIGHT_TERMS - {NOT}
