"""`id`, `short-case` and `short-form`: whether a short form is well written and has one authority to stand for."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from re import Match
from typing import NamedTuple

from guardrail.legal.authorities import CitedAuthority, Locator
from guardrail.legal.checks.pinpoints import notes_of
from guardrail.legal.checks.reporters import pins_before
from guardrail.legal.checks.signals import starts_sentence
from guardrail.legal.manual import SERIES, form, squeezed
from guardrail.legal.manuscript import FullCitation, Manuscript, is_short_for, name_words
from guardrail.legal.markup import ITALIC
from guardrail.legal.passage import HIDDEN, CitationText, Defect
from guardrail.legal.settings import LegalSettings
from guardrail.text.patterns import end_of, pattern
from guardrail.types.claims import Span

_MAY_CITE = pattern(r"[\d§]")
_MAX_COMPARED = 50
_REACH = 5
"""A short form may stand this many notes after the last citation of its case."""
_RECORD_PAGE = form("short_forms.record_page")
_ID = form("short_forms.id")
_CROSS_REFERENCE = form("short_forms.cross_reference")
_AFTER_SIGNAL = form("short_forms.after_signal")
_AFTER_WORD = form("short_forms.after_word")
_PINPOINT = form("short_forms.pinpoint")
_NO_PERIOD = form("short_forms.no_period")
_COMMA_AFTER_ID = form("short_forms.comma_after_id")
_NO_COMMA = form("short_forms.no_comma")
_FULL_CITATION = form("short_forms.full_citation")
_JOURNAL = form("short_forms.journal")
_CASE_NAME = form("short_forms.case_name")
_LEAD_IN = form("short_forms.lead_in")
_PROCEDURAL = form("short_forms.procedural")
_INTRODUCED = form("short_forms.introduced")


class _Source(NamedTuple):
    """What a citation, full or short, stands for."""

    identity: Hashable
    first_page: int | None = None
    where: str = ""


_OWN_TEXT, _UNKNOWN = _Source("the manuscript"), _Source("unknown")


def antecedents(manuscript: Manuscript) -> Iterator[tuple[int, str, Defect]]:
    """Each fault with the position of its footnote and its check."""
    above: list[_Source] = []
    last_cited: dict[Hashable, int] = {}
    for position, note in enumerate(manuscript.notes):
        passage, sources = note.passage, list[_Source]()
        fulls = {full.cited: full for full in manuscript.in_note[position]}
        for cited in passage.authorities:
            source = _UNKNOWN
            if cited.kind == "short":
                source, fault = _short_case(manuscript, position, cited)
                fault = fault or _too_far(manuscript, position, cited, last_cited.get(source.identity))
                yield from [(position, "short-case", fault)] if fault else []
                if source.first_page and (roman := _roman_name(passage, cited)):
                    yield position, "typeface", roman
            elif cited.kind == "id" and not cited.is_nested:
                source, fault = _id(manuscript, position, cited, sources, above)
                yield from [(position, "id", fault)] if fault else []
            elif cited.kind == "supra":
                source = _supra(manuscript, passage, cited)
            elif cited.kind == "cross-reference":
                source = _OWN_TEXT
            elif cited.is_full:
                source = _full(manuscript, fulls[cited])
                if not sources and _repeats(manuscript, position, cited, source, above):
                    message = "the note before cites only this authority, so “id.” stands for it"
                    yield position, "id", Defect(cited.start, cited.locators[0].end, message, None)
            last_cited[source.identity] = position
            if not cited.is_full and source.first_page and (pins := cited.pins):
                faults = pins_before(passage, pins, source.first_page, source.where)
                yield from ((position, "pinpoint", fault) for fault in faults)
            if not cited.is_nested:
                sources.append(source)
        above = sources


def _roman_name(passage: CitationText, short: CitedAuthority) -> Defect | None:
    name = passage.text[short.start : short.name_end].rstrip(", ")
    if not name[:1].isupper() or any(passage.styles[short.start : short.name_end]):
        return None
    return Defect(short.start, short.start + len(name), "in a short citation, a case’s name is in italics", None)


def _too_far(manuscript: Manuscript, position: int, short: CitedAuthority, last: int | None) -> Defect | None:
    if last is None or position - last <= _REACH or not manuscript.has_every_citation:
        return None
    if not manuscript.notes[position].passage.clauses.is_citation(short.name_end):
        return None  # a sentence that names the case is discussing it
    message = f"this case is not cited in the {_REACH} notes before; cite it in full, unless the text above names it"
    return Defect(short.start, short.locators[0].source_span[1], message, None)


def _repeats(
    manuscript: Manuscript, position: int, cited: CitedAuthority, source: _Source, above: list[_Source]
) -> bool:
    """Whether a note opens by citing in full the one authority of the note before."""
    if manuscript.body_cites or cited.is_nested or not source.first_page:
        return False
    return {each.identity for each in above} == {source.identity} and _follows_on(manuscript, position)


def _follows_on(manuscript: Manuscript, position: int) -> bool:
    return position > 0 and (manuscript.notes[position - 1].number or 0) + 1 == manuscript.notes[position].number


def _full(manuscript: Manuscript, full: FullCitation) -> _Source:
    locators = full.cited.locators
    if not locators:
        text = manuscript.notes[full.position].passage.text
        return _Source(text[full.cited.start : full.cited.end].casefold())
    # A page may be of any of the parallel reporters, or of the later history.
    pages = [locator.first_page for locator in locators]
    first_page = min(filter(None, pages)) if all(pages) and full.cited.kind in ("case", "article") else None
    return _Source((locators[0].key, locators[0].page), first_page, f" ({manuscript.place_of([full])})")


def _supra(manuscript: Manuscript, passage: CitationText, cited: CitedAuthority) -> _Source:
    reference = cited.references[0]
    words, notes = name_words(passage.text[slice(*reference.name)]), notes_of(reference)
    target = manuscript.positions.get(notes[0][0]) if notes else None
    fitting = [full for full in manuscript.named(words) if not notes or full.position == target]
    return _full(manuscript, fitting[0]) if len(fitting) == 1 else _Source((words, target))


def _id(
    manuscript: Manuscript, position: int, cited: CitedAuthority, earlier: list[_Source], above: list[_Source]
) -> tuple[_Source, Defect | None]:
    note, previous = manuscript.notes[position], manuscript.notes[position - 1] if position else None

    def fault(cause: str) -> tuple[_Source, Defect]:
        return _UNKNOWN, Defect(
            cited.name_end, cited.name_end + 2, f"“id.” stands for one authority, but {cause}", None
        )

    # An id. beside a pointer to the manuscript's own text passes over that.
    if own := next((source for source in reversed(earlier) if source is not _OWN_TEXT), None):
        since = note.passage.end_of_authority_before(cited.start)
        return _UNKNOWN if _RECORD_PAGE.search(note.passage.outline, since, cited.start) else own, None
    follows_on = _follows_on(manuscript, position)
    if not earlier and _names_source(note.passage, cited):
        return _UNKNOWN, None
    if manuscript.body_cites or not (follows_on or (note.number == 1 and previous is None)):
        return _UNKNOWN, None
    distinct = {source.identity: source for source in above if source is not _OWN_TEXT}
    if len(distinct) > 1:
        distinct.pop(_UNKNOWN.identity, None)
    if previous is None:
        return fault("none is cited before it")
    if len(distinct) > 1:
        return fault(f"the note before cites {len(distinct)}")
    if distinct:
        return distinct.popitem()[1], None
    if above:
        return fault("the note before only points to other notes")
    return (_UNKNOWN, None) if _names_source(previous.passage, None) else fault("the note before cites none")


def _names_source(passage: CitationText, before: CitedAuthority | None) -> bool:
    """Whether there may be a citation in a form that was not recognised: a clause with a number and no sentence."""
    places = _MAY_CITE.finditer(passage.text, 0, before.start if before else len(passage.text))
    return any(
        passage.outline[match.start()] == match[0] and passage.clauses.is_citation(match.start()) for match in places
    )


def _short_case(manuscript: Manuscript, position: int, cited: CitedAuthority) -> tuple[_Source, Defect | None]:
    passage, short = manuscript.notes[position].passage, cited.locators[0]
    name = passage.text[cited.start : cited.name_end].strip(", ")
    words = name_words(name)
    words = words if passage.clauses.is_citation(short.start) else words[-1:]
    same = manuscript.by_locator.get(short.key, [])[:_MAX_COMPARED]
    agreeing = [(full, at) for full, at in same if _may_be_named(manuscript, full, words)]
    if earlier := [(full, at) for full, at in agreeing if full.is_before(position, short.start)]:
        full, locator = min(earlier, key=lambda pair: pair[1].first_page or 0)
        return _full(manuscript, full)._replace(first_page=locator.first_page), None
    unresolved, span = _Source((short.key, words)), (short.start, short.source_span[1])
    named = [f for f in manuscript.named(words) if f.cited.locators and f.cited.kind == "case"]
    if named := [full for full in named if full.is_before(position, short.start)]:
        return unresolved, _disagreement(manuscript, passage, short, named)
    # A transcript or an appendix is cited by volume and page too.
    is_reporter = squeezed(short.source) in SERIES or short.is_database or passage.is_italic(cited.start)
    if not manuscript.has_every_citation or not (is_reporter or same):
        return unresolved, None
    what = f"“{name}”" if words else "this source"
    if agreeing:
        message = f"{what} is first cited in full in {manuscript.place_of([agreeing[0][0]])}, after this short form"
    else:
        message = f"{what} has not been cited in full"
        message += f"; this volume is another case’s, in {manuscript.place_of([same[0][0]])}" if same else ""
    return unresolved, Defect(*span, message, None)


def _may_be_named(manuscript: Manuscript, full: FullCitation, words: tuple[str, ...]) -> bool:
    """A full citation has no name when the text above gave it, and a short name may be an acronym."""
    if not words or not full.words.isdisjoint(words):
        return True
    text = manuscript.notes[full.position].passage.text
    name = text[full.cited.start : full.cited.name_end]
    initials = "".join(word[0] for word in name_words(name))
    if not name_words(name) or any(word in initials for word in words):
        return True
    # As in `… (2d Cir. 1990) (Acme II)`.
    around = {*full.words, *name_words(text[full.cited.end : full.cited.end + 40].partition(")")[0])}
    return any(is_short_for(word, other) for word in words for other in around)


def _disagreement(manuscript: Manuscript, passage: CitationText, short: Locator, named: list[FullCitation]) -> Defect:
    locators = {(at.volume, at.source): at for full in named for at in full.cited.locators}
    closest = [at for at in locators.values() if at.volume == short.volume or at.key[1] == short.key[1]]
    meant = closest or [*locators.values()]
    given = f"{meant[0].volume} {meant[0].source}" + f" {meant[0].page}" * meant[0].is_database
    message = f"the full citation in {manuscript.place_of(named)} has “{given}”"
    span = (short.start, short.source_span[1])
    if len(meant) > 1 or short.is_database or meant[0].is_database:
        return Defect(*span, message, None)
    return passage.rewrite(*span, given, message)._replace(is_doubtful=True)


def short_forms(passage: CitationText, settings: LegalSettings) -> Iterator[Defect]:
    text = passage.unquoted
    for match in _ID.finditer(text):
        if not _AFTER_WORD.search(passage.before(match.start())) or _PINPOINT.match(text, match.end()):
            yield from _italicised(passage, match)
            yield from _id_form(passage, match)
    for match in _CROSS_REFERENCE.finditer(text):
        yield from _italicised(passage, match)
    for match in _NO_COMMA.finditer(text):
        comma = passage.replace(match.end(), match.end(), ",")
        yield Defect(match.end() - len(match[0].split()[-1]), match.end(), "a comma follows the note’s number", comma)
    for match in _NO_PERIOD.finditer(text):
        yield passage.rewrite(*match.span(), f"{match[0]}.", "“id.” ends with a period")
    for start, end in _italic_runs(passage) if settings.style == "academic" else ():
        yield from _case_name(passage, start, end)


def _italic_runs(passage: CitationText) -> list[Span]:
    """Parties in italics around a roman `v.` are one run."""
    runs: list[Span] = []
    for start, end in passage.runs_of(ITALIC):
        is_joined = runs and passage.text[runs[-1][1] : start].strip() == "v."
        runs.append((runs.pop()[0] if is_joined else start, end))
    return runs


def _italicised(passage: CitationText, match: Match[str]) -> Iterator[Defect]:
    if passage.lacks_italics(*match.span()):
        message = f"“{match[0]}” is in italics" + ", with its period" * match[0].endswith(".")
        yield Defect(*match.span(), message, passage.set_italic(*match.span(), True))


def _id_form(passage: CitationText, match: Match[str]) -> Iterator[Defect]:
    before = passage.before(match.start())
    if match[0][0] == "I" and _AFTER_SIGNAL.search(before):
        yield passage.rewrite(*match.span(), match[0].lower(), "“id.” is lowercase inside a citation sentence")
    elif match[0][0] == "i" and match.start() < 40 and not before.strip():
        yield passage.rewrite(*match.span(), match[0].capitalize(), "“Id.” is capitalized at the start of a sentence")
    if comma := _COMMA_AFTER_ID.match(passage.unquoted, match.end()):
        yield passage.rewrite(*comma.span(), "", "no comma stands between “id.” and its page or section")


def _case_name(passage: CitationText, run_start: int, run_end: int) -> Iterator[Defect]:
    """A name that is part of a sentence of the author's own, or of a short citation, keeps its italics."""
    text = passage.unquoted
    start = run_start + end_of(_LEAD_IN, text[run_start:run_end], 0)
    name = text[start:run_end].rstrip(", ")
    cited = _FULL_CITATION.match(text, start + len(name)) or _FULL_CITATION.match(text, start + len(name) + 1)
    if not cited or not _CASE_NAME.search(name) or HIDDEN in name or _JOURNAL.search(cited["reporter"] or ""):
        return
    if (authority := passage.authority_at(start)) and authority.kind in ("article", "book"):
        return
    introduced = _INTRODUCED.search(before := passage.before(start))
    if not (introduced or starts_sentence(passage, start)):
        return
    follows_signal = (
        introduced and introduced[0][0] != ";" and passage.is_italic(start - len(before) + len(before.rstrip(", ")) - 1)
    )
    if not (follows_signal or passage.clauses.is_nested(start) or passage.clauses.is_in_citation_sentence(start)):
        return
    first = run_start + len(text[run_start:start].rstrip())
    edges = [first]
    for phrase in _PROCEDURAL.finditer(name):
        edges += [start + phrase.start() + (phrase[0][0] == " "), start + phrase.end() - 1]
    if edges[1:2] == [start]:
        del edges[:2]
    parts = [passage.set_italic(a, b, False) for a, b in zip(edges[::2], [*edges[1::2], run_end], strict=True) if a < b]
    edits = None if None in parts else [edit for part in parts for edit in part or ()]
    yield Defect(start, start + len(name), "a case name in a full citation is not in italics", edits)
