"""`signal`."""

from __future__ import annotations

from collections.abc import Iterator
from re import Match

from guardrail._text.patterns import end_of, pattern
from guardrail.legal._manual import form, table
from guardrail.legal._passage import HIDDEN, CitationText, Defect
from guardrail.legal._settings import LegalSettings

_ORDER = [signal for group in table("signal_order").values() for signal in group]
_SIGNAL = form("signals.signal")
_SENTENCE_START = pattern(
    r"(?:\A|\n\s*\n|[.?!][”\"’')\]]{0,3}\s|\ufffc[”\"’']\s|(?:\A|\n) *(?:\[\^?\w+\]:?|\d+\)?) )\s*\(?\Z"
)
_OPENS_CITATION = form("signals.opens_citation")
_CLAUSE = pattern(r"(?:[^;\n.]|\n(?!\s*\n)|(?<![\d)])(?<![a-z]{6})\.|\.(?!\s|\Z)){0,400}+")
_CITES = form("signals.cites")
_BARE_NAME = pattern(r"(?:[A-Z][\w’']*+[ .]?){1,4}")
_AS_VERB = form("signals.as_verb")
_JOINER = form("signals.joiner")
_COMPARISON = pattern(r"(?s)(?:(?![\d)]\.(?:\s|\Z)|;|\n\s*\n).){0,2000}+")
_BREAK = pattern(r"[\d)”\"]\.\s|\n\s*\n|[a-z]{6}\.\s")


def signals(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    previous: Match[str] | None = None
    for match in _SIGNAL.finditer(passage.unquoted):
        position = _position(passage, match)
        if position is None or not _introduces_citation(passage, match):
            continue
        yield from _form(passage, match, position)
        if _name(match) == "compare":
            yield from _joiners(passage, match)
        if passage.outline[match.start()] != HIDDEN:
            if previous and position == "clause" and _is_out_of_order(passage, previous, match):
                message = f"“{_name(match)}” and its sources go before “{_name(previous)}”"
                yield Defect(*match.span("signal"), message, None)
            previous = match


def starts_sentence(passage: CitationText, index: int) -> bool:
    return _SENTENCE_START.search(passage.before(index, 16)) is not None


def _name(match: Match[str]) -> str:
    return " ".join(match["signal"].lower().split()).removesuffix(" e.g.").rstrip(",")


def _position(passage: CitationText, match: Match[str]) -> str | None:
    """In mid-sentence, a word that is not plainly a signal is taken for a verb."""
    before = passage.before(match.start(), 16)
    if before.rstrip().endswith(";"):
        return "clause"
    if _name(match) == "e.g." and match[0][0] == "e" and before.strip():
        return None
    if starts_sentence(passage, match.start()):
        return "sentence"
    is_line_start = before.rstrip(" ").endswith("\n") and match[0][0].isupper()
    return "other" if is_line_start or _name(match).endswith("cf.") else None


def _introduces_citation(passage: CitationText, match: Match[str]) -> bool:
    view = passage.unquoted if passage.outline[match.start()] == HIDDEN else passage.outline
    if not _OPENS_CITATION.match(view, match.end()):
        return False
    clause = view[match.end() : end_of(_CLAUSE, view, match.end())]
    return bool(_CITES.search(clause) or _BARE_NAME.fullmatch(clause)) and not (
        _name(match).startswith("see") and _AS_VERB.search(clause)
    )


def _form(passage: CitationText, match: Match[str], position: str) -> Iterator[Defect]:
    start, end = match.span("signal")
    written = passage.plain[start:end]
    is_capital = position == "sentence" or (position == "other" and written[0].isupper())
    right = written.capitalize() if is_capital else written.lower()
    if right[-5:-4].isspace() and right.endswith("e.g.") and right[-6] != ",":
        right = f"{right[:-5]},{right[-5:]}"
    if right != written:
        case = (
            "capitalized at the start of a citation sentence" if is_capital else "lowercase inside a citation sentence"
        )
        yield passage.rewrite(start, end, right, f"this signal is written “{right}”, {case}")
    if passage.lacks_italics(start, end):
        yield Defect(start, end, "a signal is in italics", passage.set_italic(start, end, True))


def _joiners(passage: CitationText, compare: Match[str]) -> Iterator[Defect]:
    end = end_of(_COMPARISON, passage.outline, compare.end())
    joiners = list(_JOINER.finditer(passage.outline, compare.end(), end))
    for joiner in joiners if any(joiner[0] == "with" for joiner in joiners) else ():
        # An "and" after a word is part of a name or title.
        follows_citation = joiner[0] == "with" or not passage.outline[joiner.start() - 3].isalpha()
        if follows_citation and passage.lacks_italics(*joiner.span()):
            message = f"“{joiner[0]}” is part of the signal “compare”, and in italics"
            yield Defect(*joiner.span(), message, passage.set_italic(*joiner.span(), True))


def _is_out_of_order(passage: CitationText, previous: Match[str], match: Match[str]) -> bool:
    is_same_sentence = not _BREAK.search(passage.outline, previous.end(), match.start())
    return is_same_sentence and _ORDER.index(_name(match)) < _ORDER.index(_name(previous))
