"""A guard's options, checked once, when it is made."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from guardrail.engine.chain import Validator, check_interface, rules_of
from guardrail.engine.policy import OnBlock
from guardrail.io.files import Path
from guardrail.text.language import by_language
from guardrail.types.claims import Level
from guardrail.types.errors import InputError, no_such
from guardrail.types.result import REFUSAL
from guardrail.types.rules import RULES

if TYPE_CHECKING:
    from guardrail.support.draft_cache import Scorer

PROFILE_NAMES = ("answer", "review", "report")

Coverage: TypeAlias = Literal["sentence", "verified", "paragraph", "answer"]
Release: TypeAlias = Literal["sentence", "answer"]


Support: TypeAlias = "Literal['judge', 'lexical', 'nli', 'off'] | Scorer | None"


class OptionValues(TypedDict, total=False):
    """`Options` as keyword arguments, for type checkers."""

    profile: str
    coverage: Coverage | None
    on_block: OnBlock
    repairs: int
    release: Release
    notice: str | None
    conversation: bool
    tool_evidence: bool | Sequence[str]
    severity: Mapping[str, Level]
    validators: Sequence[Validator]
    refusal: str | Mapping[str, str]
    harmless: Sequence[str]
    prompt: str | None
    max_evidence_tokens: int | None
    support: Support
    judge_model: str | None
    support_block_below: float | None
    support_warn_below: float | None
    sources: Mapping[str, Any] | Sequence[Any]
    exempt_sections: Sequence[str]
    audit: Path | Callable[[dict[str, Any]], Any] | None
    audit_text: bool
    record: Path | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Options:
    profile: str = "answer"
    """What the model writes: `"answer"`, `"review"` or `"report"`."""
    coverage: Coverage | None = None
    """Each claim cites; or one that does not is verified, and its marker attached; or a marker reaches further.

    `None` is "sentence", except that a claim which a judge backs gains its marker, if the answer has any marker.
    """
    on_block: OnBlock = "refuse"
    """Release the refusal, raise `Blocked`, strip what failed, only `"monitor"`, or call a function for the text."""
    repairs: int = 0
    """How often the model is asked to mend a blocked draft. Each is one more model call."""
    release: Release = "sentence"
    """Whether a stream gives out each sentence as it passes, or everything after the verdict."""
    notice: str | None = None
    """Ends a stream that is blocked after some of it was released. `None` is our own sentence, and "" is silence."""
    conversation: bool = False
    """Earlier turns count: automatic IDs go on from those cited, the user's words stay theirs, and a turn with no
    evidence reaches the model."""
    tool_evidence: bool | Sequence[str] = False
    """Whether tools' results are evidence, or the names of the tools whose results are."""
    severity: Mapping[str, Level] = field(default_factory=dict)
    """By rule ID. Only errors block."""
    validators: Sequence[Validator] = ()
    """Your own, run after the built-in ones."""
    refusal: str | Mapping[str, str] = REFUSAL
    """The sentence that the model is told to decline with, and that stands in for a blocked draft.

    A mapping from language code to sentence gives the one in the question's language, or else its first.
    """
    harmless: Sequence[str] = ()
    """Your own fixed sentences, which need no citation."""
    prompt: str | None = None
    """Instructions in place of the profile's own. `{refusal}` is filled in; the evidence is still added."""
    max_evidence_tokens: int | None = None
    """The last-ranked items are left out of the prompt until the rest fit."""
    support: Support = None
    """`"judge"` for the wrapped model, `"lexical"`, `"nli"`, a scorer from `guardrail.support`, or `"off"`.

    `None` is the judge where a client or a chat model is wrapped. Elsewhere it is the rules, and "lexical" in a report.
    """
    judge_model: str | None = None
    """Another model of the same client or upstream, as the judge."""
    support_block_below: float | None = None
    """A claim that scores lower is an error. `None` is the scorer's own threshold."""
    support_warn_below: float | None = None
    """A claim that scores lower is a warning. `None` is 0.5."""
    sources: Mapping[str, Any] | Sequence[Any] = ()
    """For reports: objects from `guardrail.sources`, or the `[sources]` table of a config file."""
    exempt_sections: Sequence[str] = ()
    """For reports: the headings of sections that need no citations."""
    audit: Path | Callable[[dict[str, Any]], Any] | None = None
    """A JSONL file, or a function given each record. If a record cannot be written, the answer is not released."""
    audit_text: bool = False
    """Whether audit records also hold the question, the drafts and the evidence."""
    record: Path | None = None
    """A JSONL file to which each checked answer is appended as an eval case, with its draft and evidence."""

    def __post_init__(self) -> None:
        _choose("profile", self.profile, PROFILE_NAMES)
        if self.coverage is not None:
            _choose("coverage", self.coverage, ("sentence", "verified", "paragraph", "answer"))
        _choose("release", self.release, ("sentence", "answer"))
        if not callable(self.on_block):
            _choose("on_block", self.on_block, ("refuse", "raise", "strip", "monitor"))
        _check_count("repairs", self.repairs, 0)
        if self.repairs and self.on_block == "monitor":
            raise InputError('on_block="monitor" leaves every reply as it is, and repairs would not; set repairs=0')
        self._check_conversation()
        if self.max_evidence_tokens is not None:
            _check_count("max_evidence_tokens", self.max_evidence_tokens, 1)
        self._check_sentences()
        if self.prompt is not None:
            _check_text("prompt", self.prompt)
        if not isinstance(self.validators, list | tuple):
            raise InputError("validators must be a list, such as validators=[MyValidator()]")
        if not isinstance(self.severity, Mapping):
            raise InputError('severity must map rule IDs to levels, such as severity={"unknown-link": "warning"}')
        for validator in self.validators:
            check_interface(validator)
        for rule, level in self.severity.items():
            _choose("rule", rule, [*RULES, *(name for own in self.validators for name in rules_of(own))])
            _choose("severity", level, ("error", "warning", "off"))
        self._check_support()
        self._check_reports()
        self._check_logs()
        object.__setattr__(self, "validators", tuple(self.validators))
        object.__setattr__(self, "severity", MappingProxyType(dict(self.severity)))

    def _check_conversation(self) -> None:
        if self.notice not in (None, ""):
            _check_text("notice", self.notice)
        if not isinstance(self.conversation, bool):
            raise InputError(f"conversation must be True or False, not {self.conversation!r}")
        if isinstance(self.tool_evidence, bool):
            return
        if not isinstance(self.tool_evidence, list | tuple | set | frozenset):
            raise InputError('tool_evidence must be True or a list of tool names, such as tool_evidence=["search"]')
        for name in self.tool_evidence:
            _check_text("each of tool_evidence", name)
        object.__setattr__(self, "tool_evidence", tuple(sorted(self.tool_evidence)))

    def _check_sentences(self) -> None:
        if isinstance(self.refusal, Mapping) and self.refusal:
            for language, sentence in self.refusal.items():
                _choose("language", language, list(by_language("terms.function_words")))
                _check_text(f"refusal for {language}", sentence)
            object.__setattr__(self, "refusal", MappingProxyType(dict(self.refusal)))
        else:
            _check_text("refusal", self.refusal)
        if not isinstance(self.harmless, list | tuple):
            raise InputError('harmless must be a list of sentences, such as harmless=["Thanks for choosing us."]')
        for sentence in self.harmless:
            _check_text("each of harmless", sentence)
        object.__setattr__(self, "harmless", tuple(self.harmless))

    def _check_support(self) -> None:
        if self.support is not None and not callable(getattr(self.support, "score", None)):
            _choose("support tier", self.support, ("judge", "lexical", "nli", "off"))
        if self.judge_model is not None:
            _check_text("judge_model", self.judge_model)
            if self.support not in (None, "judge") or self.profile == "review":
                raise InputError("judge_model has no effect unless the wrapped model's client judges; leave it out")
        if self.profile == "review" and self.support not in (None, "off"):
            raise InputError("support is for prose, and a review is JSON; leave support out")
        for name in ("support_block_below", "support_warn_below"):
            if (threshold := getattr(self, name)) is None:
                continue
            if isinstance(threshold, bool) or not isinstance(threshold, int | float) or not 0 <= threshold <= 1:
                raise InputError(f"{name} must be a number from 0 to 1, not {threshold!r}")
            if self.support == "off" or (self.support is None and self.profile != "report"):
                raise InputError(f'{name} has no effect without a support check; add support="lexical"')

    def _check_reports(self) -> None:
        if not isinstance(self.sources, Mapping | list | tuple):
            raise InputError("sources must be a list of sources, or a mapping like a config file's [sources] table")
        if not isinstance(self.exempt_sections, list | tuple):
            raise InputError('exempt_sections must be a list of headings, such as ["Open questions"]')
        for heading in self.exempt_sections:
            _check_text("each of exempt_sections", heading)
        if (self.sources or self.exempt_sections) and self.profile != "report":
            raise InputError('sources and exempt_sections are for reports; add profile="report"')
        is_table = isinstance(self.sources, Mapping)
        object.__setattr__(self, "sources", MappingProxyType({**self.sources}) if is_table else tuple(self.sources))  # type: ignore[dict-item]
        object.__setattr__(self, "exempt_sections", tuple(self.exempt_sections))

    def _check_logs(self) -> None:
        if not (isinstance(self.audit, str | os.PathLike | None) or callable(self.audit)):
            raise InputError(f"audit must be a path or a function, not {type(self.audit).__name__}")
        if not isinstance(self.record, str | os.PathLike | None):
            raise InputError(f"record must be a path, not {type(self.record).__name__}")
        if self.audit_text and self.audit is None:
            raise InputError("audit_text has no effect without an audit log; add audit=PATH")

    def _values(self) -> dict[str, Any]:
        values = {option.name: getattr(self, option.name) for option in fields(self) if option.init}
        return {name: dict(value) if isinstance(value, MappingProxyType) else value for name, value in values.items()}


def check_option_names(names: Mapping[str, object]) -> None:
    for name in names:
        _choose("option", name, [option.name for option in fields(Options)])


def _choose(what: str, given: object, choices: Sequence[str]) -> None:
    if given not in choices:
        raise no_such(what, given, choices)


def _check_count(name: str, given: object, least: int) -> None:
    if not isinstance(given, int) or isinstance(given, bool) or given < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {given!r}")


def _check_text(name: str, given: object) -> None:
    if not isinstance(given, str) or not given.strip():
        raise InputError(f"{name} must be text that is not blank, not {given!r}")
