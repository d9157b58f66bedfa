"""`id` and `short-case`: whether a short form has one authority to stand for, and agrees with it."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from guardrail._text.patterns import pattern
from guardrail.legal._authorities import CitedAuthority, Locator
from guardrail.legal._manuscript import FullCitation, Manuscript
from guardrail.legal._names import is_short_for, name_words
from guardrail.legal._passage import CitationText, Defect
from guardrail.legal._tables import SERIES, squeezed
from guardrail.legal.checks._plurals import notes_of
from guardrail.legal.checks._reporters import pins_before

_MAY_CITE = pattern(r"[\d§]")
_MAX_COMPARED = 50


class _Source(NamedTuple):
    """What a citation, full or short, stands for."""

    identity: Hashable
    first_page: int | None = None
    where: str = ""


_OWN_TEXT, _UNKNOWN = _Source("the manuscript"), _Source("unknown")


def antecedents(manuscript: Manuscript) -> Iterator[tuple[int, str, Defect]]:
    """Each fault with the position of its footnote and its check."""
    above: list[_Source] = []
    for position, note in enumerate(manuscript.notes):
        passage, sources = note.passage, list[_Source]()
        fulls = {full.cited: full for full in manuscript.in_note[position]}
        for cited in passage.authorities:
            source = _UNKNOWN
            if cited.kind == "short":
                source, fault = _short_case(manuscript, position, cited)
                yield from [(position, "short-case", fault)] if fault else []
            elif cited.kind == "id" and not cited.is_nested:
                source, fault = _id(manuscript, position, cited, sources, above)
                yield from [(position, "id", fault)] if fault else []
            elif cited.kind == "supra":
                source = _supra(manuscript, passage, cited)
            elif cited.kind == "cross-reference":
                source = _OWN_TEXT
            elif cited.is_full:
                source = _full(manuscript, fulls[cited])
            if not cited.is_full and source.first_page and (pins := cited.pins):
                faults = pins_before(passage, pins, source.first_page, source.where)
                yield from ((position, "pinpoint", fault) for fault in faults)
            if not cited.is_nested:
                sources.append(source)
        above = sources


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
        return own, None
    follows_on = previous is not None and (previous.number or 0) + 1 == note.number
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
