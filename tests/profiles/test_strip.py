import pytest

import guardrail

EVIDENCE = {"1": "Closed on Mondays. Free on Fridays."}
A, B, X = "It is closed [1].", "It is free [1].", "Unicorns park here."


@pytest.mark.parametrize(
    ("draft", "left"),
    [
        (f"{X} {A} {X} {B} {X}", f"[…] {A} […] {B} […]"),
        (f"{A}\n\n{X}\n\n{X} {B}\n", f"{A}\n\n[…] {B}\n"),
        (f"- {X} {A}\n- {X}\n- {B}", f"- […] {A}\n- […]\n- {B}"),
        (f"1. {X}\n2. {A}\n3. {X}\n4. {B}", f"1. […]\n2. {A}\n3. […]\n4. {B}"),
        (f"1. {A}\n2. {X} {X}\n3. {X}\n", f"1. {A}\n2. […]\n3. […]\n"),
        (f"1) {A}\n\n2) **{X} {X}**\n\n3) {X} {B}", f"1) {A}\n\n2) […]\n\n3) {B}"),
        (f"1. {A}\n1. {X}\n1. {B}", f"1. {A}\n1. […]\n1. {B}"),
        (f"1. {X}\n   - {A}\n2. {B}", f"1. […]\n   - {A}\n2. {B}"),
        (f"- {A}\n  1. {X}\n  2. {B}\n- {B}\n  1. {X}", f"- {A}\n  1. […]\n  2. {B}\n- {B}\n  1. […]"),
        (f"1. {A}\n\n{B}\n\n2. {X}\n\n{B}", f"1. {A}\n\n{B}\n\n2. […]\n\n{B}"),
        (f"1. {A}\n\nThe steps are:\n\n1. {X}\n2. {X}\n\n{B}", f"1. {A}\n\n[…]\n\n{B}"),
        (f"> 1. {A}\n> 2. {X}\n> 3. {B}", f"> 1. {A}\n> 2. […]\n> 3. {B}"),
        (f"- {X}\n  - {A}\n  - {B}\n- {A}", f"- […]\n  - {A}\n  - {B}\n- {A}"),
        (f"## Parking\n\n{X}\n\n## Hours\n\n{A}", f"[…]\n\n## Hours\n\n{A}"),
        (f"# Guide\n## Hours\n{A}\n## Parking\n### Fees\n{X}", f"# Guide\n## Hours\n{A}\n[…]"),
        (f"# Guide\n\n## Parking\n\n{X}\n\n## Hours\n\n{A}", f"# Guide\n\n[…]\n\n## Hours\n\n{A}"),
        (f"Parking\n-------\n{X}\n\nHours\n-----\n{A}", f"[…]\n\nHours\n-----\n{A}"),
        (f"**Parking**\n- {X}\n\n**Hours**\n- {A}", f"[…]\n\n**Hours**\n- {A}"),
        (f"{A} The options are:\n\n- {X}\n- {X}\n\n{B}", f"{A}\n\n[…]\n\n{B}"),
        (f"The options are [1]:\n- {X}\n\n{B}", f"[…]\n\n{B}"),
        (f"The options are:\n\n- {X}\n- {A}", f"The options are:\n\n- […]\n- {A}"),
        (f"1. **Parking:**\n   - {X}\n2. **Hours:**\n   - {A}", f"1. […]\n2. **Hours:**\n   - {A}"),
        (f"{A}\n\n| Day | Fee |\n|---|---|\n| Sunday | none |\n\n{B}", f"{A}\n\n[…]\n\n{B}"),
        ("| Day |\n|---|\n| Sunday |\n| Friday [1] |", "| Day |\n|---|\n| […] |\n| Friday [1] |"),
        (f"{A}\n\n| Day [9] |\n|---|\n| Friday [1] |", f"{A}\n\n[…]"),
        (f"**{X} {A}** {B}", f"**[…] {A}** {B}"),
        (f"*{A} {X}* {B}", f"*{A}* […] {B}"),
        (f"> {X} {A}", f"> […] {A}"),
        (f"{A}\n\n```\n{X}\n```\n\n{B}", f"{A}\n\n[…]\n\n{B}"),
        (f"{A}\n\n{X}\n\n```python\npark()\n```", f"{A}\n\n[…]"),
        (f"{A}\n\nSources:\n- [9] Survey", f"{A}\n\n[…]"),
        (f"{A}\n\n## Parking\n\n{X}\n\nHope that helps!", f"{A}\n\n[…]\n\nHope that helps!"),
    ],
)
def test_what_is_left_is_well_formed_and_passes(draft, left):
    result = guardrail.check(draft, EVIDENCE, on_block="strip")
    assert (result.status, result.answer) == ("trimmed", left)
    assert guardrail.check(left, EVIDENCE).status == "grounded"
    assert "nicorns" not in str(result.to_dict())
    assert "".join(guardrail.Guard(on_block="strip").stream(list(draft), EVIDENCE)) == left


@pytest.mark.parametrize(
    "draft", [X, f"Sure!\n\n## Parking\n\n{X}", f"The documents do not mention it. {X}", f"It has [1]:\n- {X}"]
)
def test_if_no_claim_is_left_the_answer_is_blocked(draft):
    result = guardrail.check(draft, EVIDENCE, on_block="strip")
    assert (result.status, result.answer) == ("blocked", guardrail.REFUSAL)


def test_a_claim_cannot_inherit_from_one_that_was_stripped():
    result = guardrail.check(f"It is shut. It costs $9 [1].\n\n{B}", EVIDENCE, on_block="strip", coverage="paragraph")
    assert result.answer == f"[…]\n\n{B}"
