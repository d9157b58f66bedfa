"""`signal`."""

from __future__ import annotations

from collections.abc import Iterator
from re import Match

from guardrail.legal.manual import form, table
from guardrail.legal.markup import SMALL_CAPS
from guardrail.legal.model_review import Edit
from guardrail.legal.passage import HIDDEN, CitationText, Defect
from guardrail.legal.settings import LegalSettings
from guardrail.text.lexicon import is_listed
from guardrail.text.patterns import end_of, pattern

_GROUPS = table("signal_order")
_FOR_EXAMPLE, _COMPARE, _WITH = (table("signals")[key] for key in ("for_example", "compare", "joined_by"))
_EXAMPLE, _NO_VERB = form("signals.example"), form("signals.no_verb")
_ONLY_SIGNAL, _NAMES, _FIRM = form("signals.only_signal"), form("signals.names"), form("signals.firm")
_ORDER = [signal for group in _GROUPS.values() for signal in group]
_SIGNAL = form("signals.signal")
_SENTENCE_START = pattern(
    r"(?:\A|\n\s*\n|[.?!][”\"’')\]]{0,3}\s|\ufffc[”\"’']\s|(?:\A|\n) *(?:\[\^?\w+\]:?|\d+\)?) )\s*\(?\Z"
)
_OPENS_CITATION = form("signals.opens_citation")
_CLAUSE = pattern(r"(?:[^;\n.]|\n(?!\s*\n)|(?<![\d)])(?<![a-z]{6})\.|\.(?!\s|\Z)){0,400}+")
_CITES = form("signals.cites")
_BARE_NAME = pattern(r"(?:[A-Z][\w’']*+[ .]?){1,4}")
_JOINER = form("signals.joiner")
_QUOTES_OR_BREAKS = pattern(r"[”\"]\s++[A-Z]|\n\s*\n")
_COMPARISON = pattern(r"(?s)(?:(?![\d)]\.(?:\s|\Z)|;|\n\s*\n).){0,2000}+")


def signals(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    previous: Match[str] | None = None
    for match in _SIGNAL.finditer(passage.unquoted):
        position = _position(passage, match)
        if position is None or not _introduces_citation(passage, match):
            continue
        is_doubtful = _may_be_name(passage, match)
        yield from (fault._replace(is_doubtful=is_doubtful) for fault in _form(passage, match, position))
        if _name(match) == _COMPARE:
            yield from _joiners(passage, match)
        if passage.outline[match.start()] != HIDDEN:
            if previous and _is_out_of_order(passage, previous, match):
                message = f"“{_name(match)}” and its sources go before “{_name(previous)}”"
                yield Defect(*match.span("signal"), message, None)
            elif previous and position == "clause" and _is_repeated(passage, previous, match):
                yield Defect(*match.span("signal"), "one signal covers all the sources after it in a sentence", None)
            previous = match


def starts_sentence(passage: CitationText, index: int) -> bool:
    return _SENTENCE_START.search(passage.before(index, 16)) is not None


def _name(match: Match[str]) -> str:
    return " ".join(_EXAMPLE.sub("", match["signal"]).lower().split())


def _position(passage: CitationText, match: Match[str]) -> str | None:
    """In mid-sentence, a word that is not plainly a signal is taken for a verb."""
    before = passage.before(match.start(), 16)
    if before.rstrip().endswith(";"):
        return "clause"
    if _name(match) == _FOR_EXAMPLE and match[0][0].islower() and before.strip():
        return None
    if starts_sentence(passage, match.start()):
        # A period before a parenthesis may be an abbreviation's or a quotation's, so the author's case stands.
        return "other" if before.endswith("(") else "sentence"
    is_line_start = before.rstrip(" ").endswith("\n") and match[0][0].isupper()
    return "other" if is_line_start or (_name(match).endswith(".") and _name(match) != _FOR_EXAMPLE) else None


def _introduces_citation(passage: CitationText, match: Match[str]) -> bool:
    view = passage.unquoted if passage.outline[match.start()] == HIDDEN else passage.outline
    start = match.start()
    if not _OPENS_CITATION.match(view, match.end()) or _NAMES.match(view, start):
        return False
    end = min(end_of(_CLAUSE, view, match.end()), passage.clauses.around(match.start())[1])
    clause = view[match.end() : end]
    if not (_CITES.search(clause) or (_BARE_NAME.fullmatch(clause) and _name(match) != _COMPARE)):
        return False
    # A sentence that goes on in the author's own words may have this word for its verb.
    is_prose = passage.clauses.prose_end(match.end(), end, is_nested=view is not passage.outline) is not None
    if not is_prose or passage.is_italic(start) or _ONLY_SIGNAL.search(match[0].lower()):
        return True
    return _NO_VERB.search(match[0].lower()) is not None and passage.authority_at(match.end()) is not None


def _may_be_name(passage: CitationText, match: Match[str]) -> bool:
    """Whether the word may open a name and be no signal, as in `Accord Healthcare, Inc.`"""
    if passage.is_italic(match.start()):
        return False
    firm = _FIRM.match(passage.unquoted, match.start())
    is_firm = firm is not None and (firm["trade"].endswith(".") or is_listed(firm["trade"].lower()))
    return is_firm or bool(passage.styles[match.start()] & SMALL_CAPS)


def _form(passage: CitationText, match: Match[str], position: str) -> Iterator[Defect]:
    start, end = match.span("signal")
    written = passage.plain[start:end]
    is_capital = position == "sentence" or (position == "other" and written[0].isupper())
    right = written.capitalize() if is_capital else written.lower()
    right = _EXAMPLE.sub(rf",\1{_FOR_EXAMPLE}", right)
    if right != written:
        case = "capitalized at the start of" if is_capital else "lowercase inside"
        reason = f", {case} a citation sentence" * (right[0] != written[0])
        yield passage.rewrite(start, end, right, f"this signal is written “{right}”{reason}")
    if right.lower().endswith(_FOR_EXAMPLE) and not match["comma"]:
        # After any closing mark, since this comma is in roman type.
        place = max(passage.offsets[end - 1] + 1, passage.offsets[end])
        yield Defect(start, end, f"a comma follows “{_FOR_EXAMPLE}”", [Edit(place, place, ",")])
    if passage.lacks_italics(start, end):
        yield Defect(start, end, "a signal is in italics", passage.set_italic(start, end, True))


def _joiners(passage: CitationText, compare: Match[str]) -> Iterator[Defect]:
    end = end_of(_COMPARISON, passage.outline, compare.end())
    joiners = list(_JOINER.finditer(passage.outline, compare.end(), end))
    for joiner in joiners if any(joiner[0] == _WITH for joiner in joiners) else ():
        # An "and" after a word is part of a name or title.
        follows_citation = joiner[0] == _WITH or not passage.outline[joiner.start() - 3].isalpha()
        if follows_citation and passage.lacks_italics(*joiner.span()):
            message = f"“{joiner[0]}” is part of the signal “{_COMPARE}”, and in italics"
            yield Defect(*joiner.span(), message, passage.set_italic(*joiner.span(), True))


def _is_out_of_order(passage: CitationText, previous: Match[str], match: Match[str]) -> bool:
    """Whether a signal is out of order. Citation sentences in a row back one statement, and share one order."""
    if _ORDER.index(_name(match)) >= _ORDER.index(_name(previous)):
        return False
    return not _has_statement_between(passage, previous, match)


def _is_repeated(passage: CitationText, previous: Match[str], match: Match[str]) -> bool:
    is_same = previous["signal"].lower() == match["signal"].lower() and _name(match) != _COMPARE
    return is_same and not _has_statement_between(passage, previous, match)


def _has_statement_between(passage: CitationText, previous: Match[str], match: Match[str]) -> bool:
    return bool(
        passage.clauses.prose_end(previous.end(), match.start())
        or _QUOTES_OR_BREAKS.search(passage.outline, previous.end(), match.start() + 1)
    )
