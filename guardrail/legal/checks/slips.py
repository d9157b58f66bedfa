"""The faults that data/slips.toml describes. Their wording alone shows them, so the citation need not parse."""

from __future__ import annotations

from collections.abc import Iterator

from guardrail.legal.manual import expanded, table
from guardrail.legal.passage import CitationText, Defect
from guardrail.legal.settings import LegalSettings
from guardrail.text.patterns import pattern

_SLIPS = [(pattern(expanded(slip["form"])), slip) for slip in table("slips").values()]


def slips(passage: CitationText, settings: LegalSettings) -> Iterator[tuple[str, Defect]]:
    """Each fault with its check."""
    for form, slip in _SLIPS:
        for match in form.finditer(passage.unquoted) if slip.get("style", settings.style) == settings.style else ():
            start, end = match.span("at")
            if passage.is_italic(start) and passage.is_in_title(start):
                continue
            if slip.get("before_title") and (passage.is_italic(start) or not passage.is_italic(match.end())):
                continue
            edits = passage.replace(start, end, slip["fix"]) if "fix" in slip else None
            yield slip["check"], Defect(start, end, slip["message"], edits, is_doubtful=edits is not None)
