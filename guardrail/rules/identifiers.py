"""`identifier-not-found`."""

from __future__ import annotations

from collections.abc import Sequence

from guardrail.engine.chain import Context
from guardrail.rules.known_text import KnownText
from guardrail.text.identifiers import identifiers_in_code, identifiers_in_prose, names_defined_in
from guardrail.text.patterns import pattern
from guardrail.types.claims import Claim, Doubt, Finding

_NUMBERED = pattern(r"[A-Z]+-(\d+)")
_MOST_REPORTED = 20


class IdentifierNotFound:
    rule = "identifier-not-found"
    is_quick = sees_everything = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        if claim._setting in ("exempt", "decline"):
            return ()
        is_code = claim._setting == "code"
        text = claim.text if is_code else claim.prose
        start = text.find("\n") + 1  # after the name of the fence's language
        identifiers = [*(identifiers_in_code(text, start, len(text)) if is_code else identifiers_in_prose(text))]
        if not identifiers or not (context.supplied or context.sources_of(claim)):
            return ()
        known = KnownText.for_claim(claim.cited_sources, context)
        missing = {
            name: (claim.span[0] + each.start, claim.span[0] + each.end)
            for each in reversed(identifiers)
            if not _is_known(name := text[each.start : each.end], known, claim)
        }
        defined = _defined_up_to(claim, context) if missing else set()
        advice = "copy it from the evidence, or remove it"
        return [
            Doubt(self.rule, "error", span, f"{name[:80]} is not in the evidence", advice)
            for name, span in missing.items()
            if name not in defined
        ][-_MOST_REPORTED:]


def _is_known(name: str, known: KnownText, claim: Claim) -> bool:
    lowered = name.lower()
    if name.startswith("--"):  # "--force" is not in "--force-with-lease"
        return known.has_whole(lowered) or known.has_whole(f"--[no-]{lowered.removeprefix('--').removeprefix('no-')}")
    if known.has_whole(lowered):
        return True
    # A wrong number in "ABC-123" is the number rule's to report.
    numbered = _NUMBERED.fullmatch(name)
    return bool(numbered and claim.cited_sources and not known.has(numbered[1]))


def _defined_up_to(claim: Claim, context: Context) -> set[str]:
    snippets = [each.text for each in context._claims if each._setting == "code" and each.span <= claim.span]
    return set().union(*[context.once(names_defined_in, text) for text in (*snippets[-20:], claim.text)])
