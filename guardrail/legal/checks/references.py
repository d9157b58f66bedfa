"""`cross-reference` and `supra`: whether *supra* and *infra* lead where they say."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from guardrail.legal.authorities import CitedAuthority, Reference
from guardrail.legal.checks.pinpoints import notes_of
from guardrail.legal.manual import form, table
from guardrail.legal.manuscript import FullCitation, Manuscript, has_several_authors, is_short_for, name_words
from guardrail.legal.passage import CitationText, Defect
from guardrail.types.claims import Span

_ACCOMPANYING, _IS_CASE = form("cross_references.accompanying"), form("kinds.case")
_BACK, _FORWARD = table("parts")["back"], table("parts")["forward"]
_IS_FILING, _UNREAD_NOTE = form("kinds.filing"), form("cross_references.unread_note")
_MAX_IN_NOTE = 100
_OWN_SHORT_FORM = ("case", "statute", "regulation", "constitution")


def references(manuscript: Manuscript, position: int) -> Iterator[tuple[str, Defect]]:
    for cited in manuscript.notes[position].passage.authorities:
        if cited.kind == "other" and (fault := _not_yet_defined(manuscript, position, cited)):
            yield "supra", fault
        for reference in cited.references:
            yield from _Resolver(manuscript, position, cited, reference).faults()


def _not_yet_defined(manuscript: Manuscript, position: int, cited: CitedAuthority) -> Defect | None:
    """A short name with no *supra*, as in `MPEP § 2106`."""
    name = manuscript.notes[position].passage.text[cited.start : cited.name_end].rstrip(", ")
    full = manuscript.defined.get(frozenset(name_words(name)))
    if full is None or full.position <= position or cited.locators or full.words <= set(name_words(name)):
        return None
    return Defect(
        cited.start, cited.start + len(name), f"“{name}” is not defined until {manuscript.place_of([full])}", None
    )


class _Resolver:
    """Follows references to their notes. Each gets one finding, for the first thing that is wrong with it."""

    def __init__(self, manuscript: Manuscript, position: int, cited: CitedAuthority, reference: Reference) -> None:
        self._manuscript, self._position, self._cited, self._reference = manuscript, position, cited, reference
        self._note = manuscript.notes[position]
        self._passage = self._note.passage
        self._name = self._passage.text[slice(*reference.name)]
        self._words = _words(self._passage, reference)
        self._fitting = manuscript.named(self._words)
        # One name means a work of that author alone, if there is one, before a joint work.
        alone = [f for f in self._fitting if not f.is_joint and f.position < position and f.authors >= {*self._words}]
        self._means_alone = bool(alone) and len(self._words) == 1 and not has_several_authors(self._name)
        self._fitting = alone if self._means_alone and any(f.is_joint for f in self._fitting) else self._fitting
        self._start = reference.match.start()

    def faults(self) -> Iterator[tuple[str, Defect]]:
        notes = notes_of(self._reference)
        for number, span in notes:
            if (meant := self._note.targets.get(span[0], number)) != number:
                message = f"this field shows {number}, but its target is now note {meant}; update the fields in Word"
                yield "cross-reference", Defect(*span, message, None)
        notes = [(self._note.targets.get(span[0], number), span) for number, span in notes]
        if self._words or self._reference.follows_anchor:
            if fault := self._wrong_kind(notes) or (self._wrong_note(*notes[0]) if notes else self._no_note()):
                yield "supra", fault
                return
            notes = notes[:1]
        if fault := next(filter(None, (self._wrong_place(*note, len(notes) == 1) for note in notes)), None):
            yield "cross-reference", fault

    def _wrong_kind(self, notes: Sequence[tuple[int, Span]]) -> Defect | None:
        meant = (self._in_note(notes[0][0]) if notes else []) or self._fitting
        if not self._reference.is_back or any(frozenset(self._words) in full.short_names for full in meant):
            return None  # an unwieldy name may be given a short one
        if self._reference.follows_anchor and not self._words:
            kinds = {self._cited.kind}
        elif meant:
            kinds = {full.cited.kind for full in meant}
        else:
            kinds = {"case" if _IS_CASE.search(self._name) and not _IS_FILING.search(self._name) else "other"}
        if not kinds.issubset(_OWN_SHORT_FORM):
            return None
        message = f"a {min(kinds)} has its own short form, and takes no “{_BACK}”"
        return Defect(self._start, self._reference.match.end("reference"), message, None)

    def _in_note(self, number: int) -> list[FullCitation]:
        position, name = self._manuscript.positions.get(number), frozenset(self._words)
        fulls = [] if position is None or not name else self._manuscript.in_note[position][:_MAX_IN_NOTE]
        fulls = [full for full in fulls if not (full.is_joint and self._means_alone) or name in full.short_names]
        exact = [full for full in fulls if name in full.short_names or name <= full.authors]
        # A name in the title of a reply to its owner does not make the reply that owner's work.
        is_elsewhere = any(name <= full.authors for full in self._fitting[:1]) and not self._is_title()
        if self._fitting or len(name) < 2:
            return exact or ([] if is_elsewhere else [full for full in fulls if name <= full.words])
        return [full for full in fulls if all(any(is_short_for(word, other) for other in full.words) for word in name)]

    def _is_title(self) -> bool:
        return self._passage.is_italic(self._reference.name[1] - 1)

    def _wrong_note(self, number: int, span: Span) -> Defect | None:
        manuscript = self._manuscript
        target = manuscript.positions.get(number)
        is_early = self._reference.is_back and any(
            frozenset(self._words) in full.short_names and not full.is_before(self._position, self._start)
            for full in self._fitting[:1]
        )
        if not self._words or (target is None and not manuscript.is_whole):
            return None
        if (there := self._in_note(number)) and not is_early:
            return self._ambiguity(there, number)
        if target is not None and not is_early and manuscript.unparsed_words(target).issuperset(self._words):
            return None
        reachable = [f for f in self._fitting if f.is_before(self._position, self._start) == self._reference.is_back]
        # The note may cite it in a form that was not recognised.
        if not self._fitting and (target is None or manuscript.own_words(target).issuperset(self._words)):
            return None
        if not self._fitting:
            message = f"note {number} does not cite “{self._name}”, and no “hereinafter” defines that name"
            return Defect(*self._reference.name, message, None)
        place = manuscript.place_of(reachable or self._fitting)
        if not reachable:
            late = "is not defined until" if is_early else "is first cited in full in"
            message = f"“{self._name}” {late if self._reference.is_back else 'is cited above, in'} {place}"
            return Defect(*self._reference.name, message, None)
        message = f"“{self._name}” is cited in full in {place}, not in note {number}"
        numbers = {manuscript.notes[full.position].number for full in reachable}
        if len(numbers) > 1 or numbers & {None, self._note.number}:
            return Defect(*span, message, None)
        return self._passage.rewrite(*span, str(numbers.pop()), message)._replace(is_doubtful=True)

    def _ambiguity(self, there: list[FullCitation], number: int) -> Defect | None:
        name = frozenset(self._words)
        works = {full.words: full for full in there if full.cited.kind == "article" and name <= full.authors}
        if sum(not full.short_names for full in works.values()) == 1:  # the others have names of their own
            return None
        is_short_name = any(name in full.short_names for full in there)
        if len(works) < 2 or is_short_name or not self._passage.clauses.is_citation(self._start):
            return None
        message = f"note {number} cites {len(works)} works by “{self._name}”; add the short title"
        return Defect(*self._reference.name, message, None)

    def _no_note(self) -> Defect | None:
        """Check a *supra* with no note number, which points into the same footnote."""
        if not self._reference.is_back or not self._manuscript.has_every_citation or not self._words:
            return None
        span = (self._start, self._reference.match.end("reference"))
        if _UNREAD_NOTE.match(self._passage.text, span[1]) or any(
            full.position == self._position for full in self._fitting
        ):
            return None
        if self._fitting:
            message = f"“{self._name}” is cited in {self._manuscript.place_of(self._fitting)}; give the note’s number"
            return Defect(*span, message, None)
        if self._reference.match["reference_pins"] and not self._is_above_in_note():
            return Defect(*span, f"“{self._name}” is not cited in full anywhere", None)
        return None

    def _is_above_in_note(self) -> bool:
        return set(self._words) <= set(name_words(self._passage.text[: self._reference.name[0]][-5000:]))

    def _wrong_place(self, number: int, span: Span, is_alone: bool) -> Defect | None:
        own, is_back, match = self._note.number, self._reference.is_back, self._reference.match
        if number not in self._manuscript.positions and self._manuscript.is_whole:
            return Defect(*span, f"there is no note {number}; the last is {len(self._manuscript.positions)}", None)
        if own is None or (number < own if is_back else number > own):
            return None
        if number == own:
            is_about_text = _ACCOMPANYING.search(self._passage.text, max(0, self._start - 20), match.end() + 20)
            return None if is_about_text or not is_alone else Defect(*span, "this note refers to itself", None)
        right = _FORWARD if is_back else _BACK
        message = f"note {number} comes {'after' if is_back else 'before'} this one: write “{right}”, or another number"
        return Defect(self._start, match.end("reference"), message, None)


def _words(passage: CitationText, reference: Reference) -> tuple[str, ...]:
    """In a sentence, a capital may only start the sentence or a title of honour, so the last word is the name."""
    words = name_words(passage.text[slice(*reference.name)])
    return words if passage.clauses.is_citation(reference.match.start()) else words[-1:]
