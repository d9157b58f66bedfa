"""The validator interface, and the chain that runs validators and applies `severity`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

from guardrail.engine.judging import JudgeModel, PartVerdict
from guardrail.engine.steps import Call, Steps
from guardrail.types.claims import Claim, Doubt, Finding, Proof, Span, has_error
from guardrail.types.errors import MAX_CHARACTERS_SEARCHED, InputError, LimitExceeded
from guardrail.types.evidence import Evidence
from guardrail.types.result import Usage

T = TypeVar("T")


class Judging:
    """The judge's work on one draft."""

    def __init__(self, model: JudgeModel, tool_calls: Mapping[str, str], usage: list[Usage]) -> None:
        self.model = model
        self.tool_calls = tool_calls
        self.usage = usage
        self.doubts: dict[Span, list[Finding]] = {}
        """By claim span, what the rules suspect. These become errors unless the judge clears the claim."""
        self.verdicts: dict[Span, PartVerdict] = {}


class LiveCitation(NamedTuple):
    id: str
    status: str
    is_valid: bool


class LookupLog(Protocol):
    """What a draft's lookups of live sources came to, for the audit log and the recorder."""

    def citations(self) -> list[LiveCitation]: ...
    def to_json(self) -> dict[str, Any]: ...


class Context:
    """What a validator may know about one draft. It is made anew for each, so per-call state belongs here."""

    def __init__(
        self,
        question: str,
        evidence: Mapping[str, Evidence],
        draft: str = "",
        *,
        dropped: Sequence[str] = (),
        earlier_questions: Sequence[str] = (),
        _judging: Judging | None = None,
    ) -> None:
        self.question = question
        self.user_words = "\n\n".join([*earlier_questions, question])
        """The question, after whatever else the user has said that counts as theirs."""
        self.supplied = evidence
        """The evidence as the model was given it."""
        self.evidence = dict(evidence)
        """By ID. A validator that fetches a source adds its text here, for the validators after it."""
        self.notes: dict[object, Any] = {}
        """Scratch space for validators."""
        self.failed: set[Span] = set()
        """The spans of the claims that already have an error."""
        self.support: dict[Span, tuple[float, str | None]] = {}
        """By claim span, the values for `Claim.support` and `Claim.supporting_text`."""
        self.proofs: dict[Span, list[Proof]] = {}
        """By claim span, the values for `Claim.proofs`."""
        self._judging = _judging
        self._lookups: LookupLog | None = None
        self._pieces = [draft] if draft else []
        self._searched = 0
        self._dropped, self._earlier = dropped, earlier_questions
        self._claims: list[Claim] = []
        """All that is read so far, in order, whether or not it is checked yet."""

    @property
    def draft(self) -> str:
        """The model's text so far."""
        if len(self._pieces) != 1:
            self._pieces = ["".join(self._pieces)]
        return self._pieces[0]

    def sources_of(self, claim: Claim) -> list[Evidence]:
        """The claim's cited evidence that has text."""
        found = map(self.evidence.get, claim.cited_sources)
        return [item for item in found if item and item.text and not item.text.isspace()]

    def once(self, make: Callable[..., T], *arguments: object) -> T:
        """Return `make(*arguments)`, computed once for this draft. The arguments must be hashable."""
        key = (make, *arguments)
        if key not in self.notes:
            self.notes[key] = make(*arguments)
        value: T = self.notes[key]
        return value

    def _for_another_draft(self, draft: str = "") -> Context:
        return Context(self.question, self.evidence, draft, dropped=self._dropped, earlier_questions=self._earlier)

    def _count_search(self, characters: int) -> None:
        self._searched += characters
        if self._searched > MAX_CHARACTERS_SEARCHED:
            raise LimitExceeded("the answer needs too many searches of too much evidence")


@runtime_checkable
class Validator(Protocol):
    """An object with a `rule` ID and one or both of these methods, each yielding findings:

    - `check_claim(claim, context)`, called for each claim;
    - `check_answer(context)`, called once with the whole draft. It makes a stream wait for the end.

    One that does I/O may add `prepare(claims, context)`, plain or async, which sees each batch of claims before
    `check_claim` does; with `wants_whole_answer = True` there is one batch, at the end. One that reports under several
    IDs lists them in `rules`. Validators are shared between calls, so they keep state in `context.notes`. One that
    raises blocks the answer with `check-failed`.
    """

    @property
    def rule(self) -> str: ...


def rules_of(validator: Validator) -> tuple[str, ...]:
    return (validator.rule, *getattr(validator, "rules", ()))


def check_interface(validator: object) -> None:
    name = type(validator).__name__
    if isinstance(validator, type):
        raise InputError(f"the validator {validator.__name__} is a class; pass an instance, {validator.__name__}()")
    if not isinstance(getattr(validator, "rule", None), str):
        raise InputError(f'the validator {name} has no rule ID; give it an attribute such as rule = "no-prices"')
    if not any(callable(getattr(validator, method, None)) for method in ("check_claim", "check_answer")):
        raise InputError(f"the validator {name} checks nothing; give it check_claim or check_answer")


class Chain:
    def __init__(self, validators: Iterable[Validator], severity: Mapping[str, str]) -> None:
        self._severity = severity
        active: list[Any] = [
            validator for validator in validators if any(severity.get(rule) != "off" for rule in rules_of(validator))
        ]
        self._for_claims = [
            (
                validator,
                hasattr(validator, "prepare") or hasattr(validator, "prepare_steps"),
                getattr(validator, "is_quick", False),
            )
            for validator in active
            if hasattr(validator, "check_claim")
        ]
        self._yields_to = {each.rule: each.yields_to for each in active if hasattr(each, "yields_to")}
        self._for_answer = [validator for validator in active if hasattr(validator, "check_answer")]
        self.checks_whole_text = bool(self._for_answer)
        self.wants_one_batch = any(getattr(validator, "wants_whole_answer", False) for validator in active)
        self.needs_whole_text = self.checks_whole_text or self.wants_one_batch

    def check_claims(
        self,
        claims: Sequence[Claim],
        context: Context,
        *,
        is_large: bool = False,
        first_only: bool = False,
        everything: Sequence[Claim] | None = None,
    ) -> Steps[list[Finding]]:
        """Add the claims with an error to `context.failed`. With `first_only`, those get no further checks.

        `everything` has the claims and all else that a reader sees, such as code, for rules with `sees_everything`.
        """
        findings: list[Finding] = []
        for validator, prepares, is_quick in self._for_claims:
            if first_only:
                claims = [claim for claim in claims if claim.span not in context.failed]
            seen = everything if everything and getattr(validator, "sees_everything", False) else claims
            if not seen:
                continue
            if prepares:
                try:
                    if hasattr(validator, "prepare_steps"):
                        yield from validator.prepare_steps(claims, context)
                    else:
                        yield Call(partial(validator.prepare, claims, context))
                except Exception as error:
                    for claim in claims:
                        findings += self._record([failure(validator.rule, error, claim.span)], claim, context)
                    continue
            if is_large or not is_quick:
                findings += yield Call(partial(self._check_each, validator, seen, context))
            else:
                findings += self._check_each(validator, seen, context)
        errors: dict[str, list[Span]] = {}
        for finding in findings:
            errors.setdefault(finding.rule, []).extend([finding.span] * (finding.severity == "error"))
        return [finding for finding in findings if not self._is_part_of_another(finding, errors)]

    def _is_part_of_another(self, finding: Finding, errors: Mapping[str, Sequence[Span]]) -> bool:
        """Whether it lies inside an error of a rule that its own rule `yields_to`."""
        rules, (start, end) = self._yields_to.get(finding.rule), finding.span
        return any(left <= start and end <= right for rule in rules or () for left, right in errors.get(rule, ()))

    def check_answer(self, context: Context) -> Steps[list[Finding]]:
        findings: list[Finding] = []
        for validator in self._for_answer:
            findings += yield Call(partial(self._check_whole, validator, context))
        return findings

    def grade(self, findings: Iterable[Finding]) -> list[Finding]:
        graded = []
        for finding in findings:
            level: Any = self._severity.get(finding.rule, finding.severity)
            if level != "off":
                graded.append(finding if level == finding.severity else replace(finding, severity=level))
        return graded

    def _check_each(self, validator: Any, claims: Sequence[Claim], context: Context) -> list[Finding]:
        findings: list[Finding] = []
        check = validator.check_claim
        for claim in claims:
            try:
                found = check(claim, context)
                if not found:
                    continue
                found = _well_formed(found, context, claim.span[1])
            except Exception as error:
                found = [failure(validator.rule, error, claim.span)]
            findings += self._record(found, claim, context)
        return findings

    def _check_whole(self, validator: Any, context: Context) -> list[Finding]:
        try:
            return self.grade(_well_formed(validator.check_answer(context) or (), context, 0))
        except Exception as error:
            return self.grade([failure(validator.rule, error, (0, len(context.draft)))])

    def _record(self, found: list[Finding], claim: Claim, context: Context) -> list[Finding]:
        """Grade a claim's findings, and set its doubts aside if there is a judge to settle them."""
        graded = []
        for finding in self.grade(found):
            if not isinstance(finding, Doubt):
                graded.append(finding)
            elif context._judging and finding.severity == "error":
                context._judging.doubts.setdefault(claim.span, []).append(finding.as_finding())
            else:
                graded.append(finding.as_finding())
        if has_error(graded):
            context.failed.add(claim.span)
        return graded


def _well_formed(found: Any, context: Context, known_length: int) -> list[Finding]:
    if hasattr(found, "__await__"):
        found.close()
        raise InputError("check_claim and check_answer must be plain functions; await in prepare instead")
    findings = [found] if isinstance(found, Finding) else list(found)
    for finding in findings:
        if not isinstance(finding, Finding) or finding.severity not in ("error", "warning"):
            raise InputError('a validator must yield Findings whose severity is "error" or "warning"')
        start, end = finding.span
        if not 0 <= start <= end or (end > known_length and end > len(context.draft)):
            raise InputError("a finding's span must lie in the draft")
    return findings


def failure(rule: str, error: Exception, span: Span) -> Finding:
    # Another error's message may quote the draft, so it goes into `help`, which `to_dict()` withholds.
    return Finding(
        "check-failed",
        "error",
        span,
        f"{rule} could not be checked: {type(error).__name__} was raised",
        str(error)[:500],
    )
