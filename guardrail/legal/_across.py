"""The faults that only the whole manuscript shows."""

from __future__ import annotations

from collections.abc import Sequence

from guardrail.legal._manuscript import Footnote, Manuscript, chapters
from guardrail.legal._passage import Defect
from guardrail.legal._settings import LegalSettings
from guardrail.legal.checks._antecedents import antecedents
from guardrail.legal.checks._references import references


def faults_across(notes: Sequence[Footnote], settings: LegalSettings) -> list[list[tuple[str, Defect]]]:
    """For each footnote, its faults with their checks."""
    faults: list[list[tuple[str, Defect]]] = []
    for chapter in chapters(notes):
        manuscript, first = Manuscript(chapter, body_cites=settings.style == "practitioner"), len(faults)
        faults += [[*references(manuscript, position)] for position in range(len(chapter))]
        for position, check, fault in antecedents(manuscript):
            faults[first + position].append((check, fault))
    return faults
