"""`misflagged-parenthetical` in prose: the answer recases, or calls wrong, a capital that must stay."""

from __future__ import annotations

import re
from collections.abc import Sequence

from guardrail.engine.chain import Context
from guardrail.reading.parentheticals import Parenthetical, find_parentheticals
from guardrail.text.language import phrases
from guardrail.text.patterns import pattern
from guardrail.types.claims import Claim, Finding, Span

RULE = "misflagged-parenthetical"

_REASONS = {
    "quotation": "is a direct quotation",
    "name": "opens with a name",
    "acronym": "opens with an acronym",
    "judge": "names a judge",
    "court": "names a court or date",
}
_CALLS_WRONG = pattern(rf"(?i)\b{phrases('reviews.calls_wrong')}")
_CONCEDES = pattern(phrases("reviews.concedes"), re.IGNORECASE)
_REJECTS = pattern(rf"(?i){phrases('reviews.rejects')} \Z")
_LONG_QUOTATION = pattern(r"[“\"][^“”\"]{20,400}+[”\"]")
_GENERAL = pattern(phrases("reviews.in_general"), re.IGNORECASE)
_BECOMES = phrases("reviews.becomes")
_OPENING_WORDS = pattern(r"\S+(?:\s+\S+){0,2}")
_LOWERCASE_QUOTATION = pattern(r"\([\"“]([a-z][^\"“”]{10,40})")
_MAX_PROTECTED = 200


class MisflaggedParenthetical:
    rule = RULE
    is_quick = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        if "(" in claim.text and _recases_evidence(claim, context):
            return [misflagged(claim.span, "quotation")]
        if "(" not in context.question:
            return ()
        wronged = wronged_in_prose(claim.text, context)
        return [misflagged(claim.span, wronged.kind)] if wronged else ()


def _recases_evidence(claim: Claim, context: Context) -> bool:
    for match in _LOWERCASE_QUOTATION.finditer(claim.text):
        capitalised = match[1][0].upper() + match[1][1:]
        for item in context.sources_of(claim):
            context._count_search(len(item.text))
            if match[1] not in item.text and any(f"({mark}{capitalised}" in item.text for mark in '“"'):
                return True
    return False


def misflagged(span: Span, kind: str) -> Finding:
    message = f"the parenthetical {_REASONS[kind]}, so its first letter is right as it stands"
    return Finding(RULE, "error", span, message, "leave its capitalization alone")


def parentheticals_of(context: Context) -> list[Parenthetical]:
    return context.once(find_parentheticals, context.question)


def wronged_in_prose(text: str, context: Context) -> Parenthetical | None:
    """The protected parenthetical of the question that `text` recases or calls wrongly capitalized."""
    protected, others = context.once(_capitalised, context)
    if not protected:
        return None
    context._count_search(len(text) * len(protected) * 10)
    own_words = _LONG_QUOTATION.sub("“”", text)
    calls_wrong, concedes = _CALLS_WRONG.search(own_words), _CONCEDES.search(own_words)
    for parenthetical, opening in protected:
        if _shows_recased(text, opening) or (not concedes and _asks_to_recase(text, opening)):
            return parenthetical
    if not calls_wrong or concedes:
        return None
    named = [parenthetical for parenthetical, opening in protected if _mentions(text, opening)]
    if any(_mentions(text, opening) for opening in others):
        return None
    if named or others or _GENERAL.search(text):
        return named[0] if named else None
    return next((p for p, _ in protected if p.kind != "court"), None)


def _shows_recased(text: str, opening: str) -> bool:
    """Whether the text shows it recased after a bracket. Elsewhere a quotation may well start in lowercase."""
    recased = rf"[(][\"“‘'*_\[]{{0,4}}{re.escape(opening[0].lower())}\]?{re.escape(opening[1:].removeprefix(']'))}"
    places = (match.start() for match in re.finditer(recased, text))
    return any(not _REJECTS.search(text, max(0, place - 40), place) for place in places)


def _asks_to_recase(text: str, opening: str) -> bool:
    word = opening.split()[0].rstrip('.,”")')
    old, new = re.escape(word), re.escape(word[0].lower() + word[1:])
    return re.search(rf"{old}\b[^.]{{0,80}}?\b{_BECOMES}\W{{1,4}}{new}\b", text) is not None


def _mentions(text: str, opening: str) -> bool:
    return re.search(rf"[(\"“‘'`*\[]{re.escape(opening.split()[0].rstrip('.,)'))}", text) is not None


def _capitalised(context: Context) -> tuple[list[tuple[Parenthetical, str]], list[str]]:
    """The opening words of the question's capitalised parentheticals: the protected ones, and the others."""
    protected, others = [], []
    for parenthetical in parentheticals_of(context):
        letter = parenthetical.letter
        if letter is None or not context.question[letter].isupper() or context.question[letter - 1].isalnum():
            continue
        if words := _OPENING_WORDS.match(context.question, letter, min(parenthetical.end, letter + 80)):
            if parenthetical.keeps_capital:
                protected.append((parenthetical, words[0].rstrip('.,”")')))
            elif parenthetical.kind != "label":
                others.append(words[0])
    return protected[:_MAX_PROTECTED], others[:_MAX_PROTECTED]
