"""Merges what a model found with what code found, by place and rule.

The same change from both is one finding with confidence 1, and two doubtful ones that agree combine their confidences.
Where changes conflict, code wins, then a house rule, then the more confident.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from re import Match, Pattern
from typing import Any

from guardrail.legal.linter import ALSO, find_faults, is_fixed
from guardrail.legal.manual import form, squeezed, table
from guardrail.legal.markup import Styled
from guardrail.legal.model_review import Edit, ReviewError, apply_edits, edits_between, read_review
from guardrail.legal.passage import CitationText
from guardrail.legal.report import Dropped, Entry, edits_for, in_context, span_of
from guardrail.legal.settings import LegalSettings
from guardrail.text.patterns import pattern
from guardrail.types.claims import Finding, Span
from guardrail.types.evidence import Evidence
from guardrail.types.result import Result

_CURLY = str.maketrans("“”‘’", "\"\"''")
_NAMED = {check: form(f"error_names.{check}") for check in table("error_names")}
_SHARED = {check: form(f"shared_error_names.{check}") for check in table("shared_error_names")}
_SIGNAL = form("jurisdiction.signal")
_SHORT_FORM = form("jurisdiction.short_form")
_RANGE = pattern(r"(\d++)\s?[-–—]{1,2}\s?(\d++)")
_INITIALS = pattern(r"(?<=\d)(?: ?\([A-Z]{2,4}\))+")
_WORD = pattern(r"[^\W\d_][\w’']*+\.?")
_UNSTATED_CONFIDENCE = 0.5
_NOT_TEXT = pattern(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffc-\uffff]")
_LOOSE_STAR = pattern(r"\*(?!\d)")
_BETWEEN_SENTENCES = pattern(r"(?<=[a-z]{3}\.)\s++(?=[A-Z])|\n++")
_LONGEST_QUOTATION = 300
_SUBJECTS = {check: pattern(f"(?i){subject}") for check, subject in table("rule_subjects").items()}


def check_for(error: ReviewError, passage: CitationText) -> str | None:
    """The check that covers a model's error. Models name errors freely, so its fix counts for more than its name."""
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


class Merger:
    def __init__(self, passage: CitationText, settings: LegalSettings, rules: Mapping[str, Evidence]) -> None:
        self.errors: list[Entry] = []
        self.warnings: list[Entry] = []
        self.dropped: list[Dropped] = []
        self._passage, self._settings, self._rules = passage, settings, rules
        self._unchecked: set[str] = set()

    def add_findings(self, findings: Sequence[Finding]) -> None:
        for finding in findings:
            if finding.rule == "check-failed":
                self._unchecked.update(finding.message.split())
            else:
                (self.errors if is_fixed(finding) else self.warnings).append(self._from_code(finding))

    def add_model_review(self, result: Result) -> None:
        """Add a model's findings.

        `result` is the `review` profile's verdict, which says what errors are provably false.
        """
        failed = {finding.span: finding for finding in result.findings if finding.severity == "error"}
        errors = read_review(result.draft, self._passage.raw).errors
        for span, error in sorted(errors.items(), key=lambda item: _rank(item[1])):
            if span in failed:
                self._drop(self._from_model(error, error.edits), f"{failed[span].rule}: {failed[span].message}")
                continue
            check = check_for(error, self._passage)
            per_place = len(error.edits) // len(error.places)
            for first in range(0, len(error.edits), per_place):
                self._weigh(error, error.edits[first : first + per_place], check)
        self.errors.sort(key=span_of)

    def spare(self, locked: Sequence[Span]) -> None:
        """Keep fixes off the value of a cross-reference field, which they would break or Word would overwrite."""
        for entry in [*self.errors] if locked else ():
            start, end = span_of(entry)
            changes = edits_between(self._passage.raw[start:end], entry["fix"] or "", start)
            if any(change.start < stop and first < change.end for change in changes for first, stop in locked):
                self.errors.remove(entry)
                entry["description"] += "; this is a cross-reference field, so change it in Word"
                self.warnings.append(entry)

    def corrected(self) -> str:
        return self._with(self.errors)

    def _weigh(self, error: ReviewError, edits: Sequence[Edit], check: str | None) -> None:
        entry = self._from_model(error, edits)
        if self._garbles(entry):
            return self._drop(
                entry, "broken-markup: the fix leaves a formatting mark unpaired, or adds what is not text"
            )
        if rivals := [kept for kept in self.errors if self._collide(kept, entry)]:
            return self._settle(entry, rivals)
        doubts = [
            doubt for doubt in self.warnings if doubt["fix"] is not None and _overlap(span_of(doubt), span_of(entry))
        ]
        if any(doubt["found_by"] == "model" and self._agree(entry, [doubt]) for doubt in doubts):
            return None
        # A check that the journal has made a warning stays one, whatever the model thinks.
        doubts = [doubt for doubt in doubts if self._settings.level(doubt["error_type"]) != "warning"]
        if doubts and self._agree(entry, doubts):
            self.warnings = [warning for warning in self.warnings if warning not in doubts]
            entry["confidence"], entry["found_by"] = _raised(entry["confidence"], doubts[0]["confidence"]), "both"
        elif check and check not in self._unchecked:
            if (level := self._settings.level(check)) in ("off", "warning"):
                return self._drop(entry, f"check-disabled: the config sets {check} to {level}")
            if undoing := self._undone_by(entry):
                return self._drop(entry, f"conflict: the fix would itself be an error under {undoing}")
            return self.warnings.append(entry)  # that code saw nothing here does not prove the model wrong
        elif (shared := shared_check_for(error)) and (level := self._settings.level(shared)) in ("off", "warning"):
            return self._drop(entry, f"check-disabled: the config sets {shared} to {level}")
        return self.errors.append(entry)

    def _undone_by(self, entry: Entry) -> str | None:
        """The check that is certain of an error in the fixed text, at the place of the fix."""
        start = span_of(entry)[0]
        fixed = CitationText(self._with([entry]), underlining_counts=self._passage.underlining_counts)
        errors = filter(is_fixed, find_faults(fixed, self._settings))
        return next((e.rule for e in errors if _overlap(e.span, (start, start + len(entry["fix"] or "")))), None)

    def _with(self, entries: list[Entry]) -> str:
        return apply_edits(self._passage.raw, edits_for(entries, self._passage.raw))

    def _collide(self, one: Entry, other: Entry) -> bool:
        if not _overlap(span_of(one), span_of(other)):
            return False
        pairs = product(edits_for([one], self._passage.raw), edits_for([other], self._passage.raw))
        return any(_overlap(first[:2], second[:2]) for first, second in pairs)

    def _garbles(self, entry: Entry) -> bool:
        strays, caps = _loose_marks(Styled(self._with([entry])))
        strays_before, caps_before = _loose_marks(self._passage)
        return strays > strays_before or caps > caps_before or _NOT_TEXT.search(entry["fix"] or "") is not None

    def _settle(self, entry: Entry, rivals: list[Entry]) -> None:
        """Add `entry` unless a finding that outranks it is kept: code's, then house rules, then the more confident."""
        if self._agree(entry, rivals):
            for kept in rivals:
                kept["confidence"] = _raised(kept["confidence"], entry["confidence"])
                kept["found_by"] = "model" if kept["found_by"] == "model" else "both"
        elif any(kept["found_by"] != "model" for kept in rivals):
            self._drop(entry, "conflict: code has another fix for this place")
        elif rivals[0]["rule_source"] != entry["rule_source"]:
            self._drop(entry, "conflict: a house rule has another fix for this place")
        else:
            self._drop(entry, "conflict: a finding of no less confidence has another fix for this place")

    def _agree(self, entry: Entry, others: list[Entry]) -> bool:
        if any(other["fix"] is None for other in others):
            return False
        ours, theirs = (Styled(self._with(side)) for side in (others, [entry]))
        return ours.plain == theirs.plain and all(
            mine == other or character.isspace()
            for character, mine, other in zip(ours.plain, ours.styles, theirs.styles, strict=True)
        )

    def _drop(self, entry: Entry, reason: str) -> None:
        self.dropped.append({**entry, "reason": reason})

    def _from_code(self, finding: Finding) -> Entry:
        text, authority = self._passage.raw, self._settings.authority(finding.rule)
        current, correct = in_context(
            text, finding.span, text[slice(*finding.span)] if finding.fix is None else finding.fix
        )
        rule = self._rules.get(authority.evidence_id)
        return Entry(
            error_type=finding.rule,
            description=finding.message + "".join(finding.help.partition(ALSO)[1:]),
            rb_rule=authority.number if authority.book == "redbook" else None,
            bluebook_rule=authority.number if authority.book == "bluebook" else None,
            rule_source=authority.book,
            rule_text_quote=_quotation(rule.text, finding.rule, self._settings.is_numbered(finding.rule))
            if rule
            else None,
            confidence=finding.confidence,
            current=current,
            correct=correct,
            span=list(finding.span),
            fix=finding.fix,
            found_by="code",
        )

    def _from_model(self, error: ReviewError, edits: Sequence[Edit]) -> Entry:
        fields, text = error.fields, self._passage.raw
        numbers: dict[str, Any] = {name[:2]: name[3:] for name in error.rule_ids}
        current, correct, span, fix = fields["current"], fields["correct"], None, None
        if edits:
            span = _whole_words(text, edits[0].start, edits[-1].end)
            fix = apply_edits(text, edits, span)
            if text.count(current) > 1:
                current, correct = in_context(text, span, fix)
        return Entry(
            error_type=fields["error_type"],
            description=fields["description"],
            rb_rule=numbers.get("RB"),
            bluebook_rule=numbers.get("BB"),
            rule_source="redbook" if "RB" in numbers else "bluebook" if numbers else None,
            rule_text_quote=fields.get("rule_text_quote"),
            # Only code is certain.
            confidence=min(0.99, fields.get("confidence", _UNSTATED_CONFIDENCE)),
            current=current,
            correct=correct,
            span=list(span) if span else None,
            fix=fix,
            found_by="model",
        )


@lru_cache(maxsize=64)
def _quotation(rule: str, check: str, is_named_by_config: bool) -> str | None:
    """The sentence of a rule that speaks of the check's subject. A rule that has none only shares its number."""
    sentences = [each for each in _BETWEEN_SENTENCES.split(rule) if 0 < len(each) <= _LONGEST_QUOTATION]
    fitting = [each for each in sentences if _SUBJECTS[check].search(each)]
    return next(iter(fitting or sentences * is_named_by_config), None)


def _whole_words(text: str, start: int, end: int) -> Span:
    """Widen an edit to whole words. An insertion takes in what it follows, so that there is something to show."""
    start -= 0 < start == end
    while start and text[start - 1 : start + 1].isalnum() and start < len(text):
        start -= 1
    while 0 < end < len(text) and text[end - 1 : end + 1].isalnum():
        end += 1
    return start, end


def _loose_marks(text: Styled) -> tuple[int, int]:
    return len(_LOOSE_STAR.findall(text.plain)), abs(text.raw.count("[SC]") - text.raw.count("[/SC]"))


def _rank(error: ReviewError) -> tuple[bool, float]:
    is_house_rule = any(name.startswith("RB_") for name in error.rule_ids)
    return not is_house_rule, -error.fields.get("confidence", _UNSTATED_CONFIDENCE)


def _overlap(one: Span, other: Span) -> bool:
    """Whether two edits overlap. An insertion also overlaps what it touches."""
    if one[0] == one[1] or other[0] == other[1]:
        return one[0] <= other[1] and other[0] <= one[1]
    return one[0] < other[1] and other[0] < one[1]


def _raised(confidence: float, other: float) -> float:
    return max(confidence, min(0.995, round(1 - (1 - confidence) * (1 - other), 4)))
