"""Whether a model's finding is of a kind that code checks."""

from __future__ import annotations

from re import Match, Pattern

from guardrail._text.patterns import pattern
from guardrail.legal._manual import form, table
from guardrail.legal._markup import Styled
from guardrail.legal._passage import CitationText
from guardrail.legal._tables import squeezed
from guardrail.parsing._review import ReviewError, apply_edits, edits_between

_CURLY = str.maketrans("“”‘’", "\"\"''")
_NAMED = {check: form(f"error_names.{check}") for check in table("error_names")}
_SHARED = {check: form(f"shared_error_names.{check}") for check in table("shared_error_names")}
_SIGNAL = form("jurisdiction.signal")
_SHORT_FORM = form("jurisdiction.short_form")
_RANGE = pattern(r"(\d++)\s?[-–—]{1,2}\s?(\d++)")
_INITIALS = pattern(r"(?<=\d)(?: ?\([A-Z]{2,4}\))+")
_WORD = pattern(r"[^\W\d_][\w’']*+\.?")


def check_for(error: ReviewError, passage: CitationText) -> str | None:
    """Models name their errors freely, so what a fix does counts first, and what it is called second."""
    return _by_effect(error, passage) or _named(error, _NAMED)


def shared_check_for(error: ReviewError) -> str | None:
    """A check that finds only some of the errors of its kind."""
    return _named(error, _SHARED)


def _named(error: ReviewError, names: dict[str, Pattern[str]]) -> str | None:
    label = error.fields["error_type"].lower().replace("_", " ")
    return next((check for check, words in names.items() if words.search(label)), None)


def _by_effect(error: ReviewError, passage: CitationText) -> str | None:
    fixed = Styled(apply_edits(passage.raw, error.edits))
    old, new = passage.plain, fixed.plain
    if old == new:
        return _by_italics(passage, fixed)
    if old.translate(_CURLY) == new.translate(_CURLY):
        return "straight-quote"
    if old.split() == new.split() and "\u00a0" in error.fields["current"] + error.fields["correct"]:
        return "breaking-space"
    if _INITIALS.sub("", old) == _INITIALS.sub("", new):
        return "judge-initials"
    if _RANGE.sub(_in_full, old) == _RANGE.sub(_in_full, new):
        return "page-range"
    changes = edits_between(old, new)
    if old.lower() == new.lower():
        letters = {passage.index_of(found.letter) for found in passage.parentheticals if found.letter is not None}
        if all(change.start in letters for change in changes):
            return "parenthetical-capital"
        return "signal" if all(_SIGNAL.fullmatch(change.text[:40]) for change in changes) else None
    return "abbreviation" if _abbreviates(error.fields["current"], error.fields["correct"]) else None


def _by_italics(passage: CitationText, fixed: Styled) -> str | None:
    changed = [index for index in range(len(passage.plain)) if passage.is_italic(index) != fixed.is_italic(index)]
    words = passage.text[changed[0] : changed[-1] + 1][:200] if changed else ""
    return "signal" if _SIGNAL.fullmatch(words[:40]) else "short-form" if _SHORT_FORM.fullmatch(words) else None


def _in_full(match: Match[str]) -> str:
    first, last = match.groups()
    return f"{first}-{first[: max(0, len(first) - len(last))]}{last}"


def _abbreviates(current: str, correct: str) -> bool:
    """Whether the fix only shortens words to some of their own letters."""
    before, after = _WORD.findall(current), _WORD.findall(correct)
    changed = [(old, new) for old, new in zip(before, after, strict=False) if old != new]
    if len(before) != len(after) or not changed or _WORD.sub("", current) != _WORD.sub("", correct):
        return False
    return all(_is_short_for(new, old) for old, new in changed)


def _is_short_for(short: str, word: str) -> bool:
    letters = iter(squeezed(word))
    is_marked = short.endswith(".") or "’" in short.translate(str.maketrans("'", "’"))
    is_shorter = len(squeezed(short)) < len(squeezed(word)) and short[0] == word[0] and word[0].isupper()
    return is_marked and is_shorter and all(letter in letters for letter in squeezed(short))
