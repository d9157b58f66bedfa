import json

import pytest

import guardrail
from tests.legal.reviews import error, written

RULES = {
    "BB_10.2.1": "An explanatory parenthetical opens with a lowercase letter.",
    "RB_10.12": "Leave the initials of the judge out of a docket number.",
    "RB_1": "",
}
CITE = "Oakes v. Brill, No. 21-CV-6425 (PKC), at *8 (Discussing notice) (“The term in Section 40 is narrow.”)."
TRUE = error("(Discussing", "(discussing")
DOCKET = error("6425 (PKC)", "6425", rb_rule="10.12", bluebook_rule=None)


def check(answer, citation=CITE, **options):
    return guardrail.check(answer, RULES, question=citation, profile="review", **options)


def rules(result):
    return [finding.rule for finding in result.findings]


PROTECTED = [
    ("(“Notice alone fails.”)", "Notice"),
    ('("Notice alone fails.")', "Notice"),
    ("(‘Notice alone fails.’)", "Notice"),
    ("(“[N]otice alone fails.” (emphasis added))", "[N]otice"),
    ("(*“Notice alone fails.”*)", "Notice"),
    ("(“*Notice* alone fails.” The court stopped)", "Notice"),
    ('(citing Hale, 3 U.S. at 9 ("Notice (as defined) fails."))', "Notice"),
    ("(“Notice fails :) and (1 more.”)", "Notice"),
    ("(“Notice alone fails.", "Notice"),
    ("(Justice Kagan dissenting)", "Justice"),
    ("(Hand, J., concurring)", "Hand"),
    ("(Baker wrote “notice fails”)", "Baker"),
    ("(Congress meant otherwise)", "Congress"),
    ("(Texas law applies)", "Texas"),
    ("(Fourth Amendment claim)", "Fourth"),
    ("(NLRB may act)", "NLRB"),
    ("(Fed. Cir. 2013)", "Fed"),
]


@pytest.mark.parametrize(("parenthetical", "word"), PROTECTED)
@pytest.mark.parametrize("scope", ["word", "parenthetical", "citation"])
def test_a_protected_capital_cannot_be_lowered(parenthetical, word, scope):
    citation = f"Oakes, 12 F.3d at 44 {parenthetical}."
    current = {"word": word, "parenthetical": parenthetical, "citation": citation}[scope]
    answer = written(citation, error(current, current.replace(word, word.lower())))
    assert rules(check(answer, citation)) == ["misflagged-parenthetical"]
    stripped = json.loads(check(answer, citation, on_block="strip").answer)
    assert (stripped["is_correct"], stripped["errors"], stripped["corrected_version"]) == (True, [], citation)


@pytest.mark.parametrize(
    "opening", ["Holding that “The Act” applies", "Party may waive it", "Price controls upheld", "Quoting Ann J. Doe"]
)
def test_without_positive_evidence_the_model_stands(opening):
    citation = f"Oakes, 12 F.3d at 44 ({opening})."
    answer = written(citation, error(opening, opening[0].lower() + opening[1:]))
    assert (check(answer, citation).status, check(answer, citation).answer) == ("grounded", answer)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (TRUE, None),
        (DOCKET, None),
        ({**TRUE, "rb_rule": "N/A", "severity": "minor"}, None),
        ({**TRUE, "bluebook_rule": "Rule 10.2.1"}, None),
        ({**TRUE, "bluebook_rule": "BB_10.2.1"}, None),
        ({**DOCKET, "rb_rule": 10.12}, None),
        ({**TRUE, "rule_text_quote": "an explanatory parenthetical . . . lowercase letter"}, None),
        (error("Section 40", "Section\u00a040"), None),
        (error("narrow.”", 'narrow."'), None),
        (error("absent", "absent", bluebook_rule=None), "no-change"),
        (error("Section\u00a040", "Section 40"), "span-not-found"),
        (error("", "See "), "span-not-found"),
        (error("“The", "“the", bluebook_rule="99"), "misflagged-parenthetical"),
        (error("“The", "“[t]he"), "misflagged-parenthetical"),
        (error("(“The", "(noting “The", error_type="parenthetical_capitalization"), "misflagged-parenthetical"),
        (error("Section 40", "§ 40", bluebook_rule=None), "altered-quotation"),
        (error("Section", "section"), "altered-quotation"),
        (error("is narrow", "is not narrow"), "altered-quotation"),
        (error(" (“The term in Section 40 is narrow.”)", ""), "altered-quotation"),
        ({**TRUE, "bluebook_rule": " none "}, "uncited-claim"),
        ({**TRUE, "bluebook_rule": "10.2"}, "unknown-id"),
        ({**TRUE, "bluebook_rule": "10.12"}, "unknown-id"),
        ({**TRUE, "rb_rule": "9"}, "unknown-id"),
        ({**DOCKET, "rb_rule": "1"}, "empty-source"),
        ({**TRUE, "rule_text_quote": "Leave the initials of the judge out"}, "quote-not-found"),
    ],
)
def test_an_error_gets_the_first_finding_that_applies(entry, expected):
    assert rules(check(written(CITE, entry))) == ([expected] if expected else [])


@pytest.mark.parametrize(
    "answer",
    [
        written(CITE, TRUE, is_correct=True),
        written(CITE, is_correct=False),
        written(CITE, TRUE, corrected_version=CITE),
        written(CITE, TRUE, corrected_version=None),
        written(CITE, corrected_version=CITE.replace("“The", "“the")),
        written(CITE, TRUE, corrected_version=CITE.replace("(Disc", "(disc").replace("*8", "*9")),
    ],
)
def test_inconsistent(answer):
    assert rules(check(answer)) == ["inconsistent-review"]


@pytest.mark.parametrize(
    "answer",
    ["", "Fine.", "[]", '{"is_correct": "yes"}', written(CITE)[:-1], written(CITE) + " Also, lowercase it.",
     written(CITE, overall_confidence=90), written(CITE, errors=[{}]), written(CITE)[:-1] + ', "errors": []}'],
)  # fmt: skip
def test_invalid_json_is_blocked_even_when_stripping(answer):
    result = check(answer, on_block="strip")
    assert (result.status, rules(result), result.answer) == ("blocked", ["invalid-json"], guardrail.REFUSAL)


@pytest.mark.parametrize("wrapping", ["```json\n{}\n```", "```\n{}\n```\n", "<think>Hm.</think>\n{}", "\ufeff {}"])
def test_only_the_json_is_released(wrapping):
    assert check(wrapping.format(written(CITE))).answer == written(CITE)


def test_stripping_recomputes_a_review_that_passes():
    result = check(written(CITE, DOCKET, error("“The", "“the"), TRUE), on_block="strip")
    kept = json.loads(result.answer)
    assert (result.status, kept["errors"], result.cited_sources) == (
        "trimmed",
        [DOCKET, TRUE],
        ("RB_10.12", "BB_10.2.1"),
    )
    assert kept["corrected_version"] == CITE.replace(" (PKC)", "").replace("(Disc", "(disc")
    assert check(result.answer).status == "grounded"


def test_the_corrected_version_shows_which_of_two_places_is_meant():
    citation = "Oakes (“Holding over is barred.”) (Holding so)."
    entry = error("Holding", "holding")
    assert rules(check(written(citation, entry), citation)) == ["misflagged-parenthetical"]
    right = citation.replace("(Holding", "(holding")
    assert rules(check(written(citation, entry, corrected_version=right), citation)) == []


def test_removing_a_parenthetical_is_not_recasing_it():
    citation = "No. 21-CV-6425 (PKC) (per curiam)."
    entry = {**DOCKET, "current": "(PKC) (per", "correct": "(per"}
    assert rules(check(written(citation, entry), citation)) == []


def test_notes_cannot_call_a_quotation_wrong():
    citation = "Oakes (“Notice alone fails.”)."
    answer = written(citation, notes="The parenthetical should start with a lowercase letter.")
    assert rules(check(answer, citation)) == ["misflagged-parenthetical"]


def test_a_refusal_is_valid():
    assert check(guardrail.REFUSAL).status == "refused"


QUESTION = "Is this right? Marlow, supra note 4, at 12 (“Notice alone does not start the clock.”)."


@pytest.mark.parametrize(
    ("answer", "is_wrong"),
    [
        ("Change it to (“notice alone does not start the clock.”)", True),
        ('Write ("notice alone does not start the clock.")', True),
        ("It should read (“[n]otice alone does not start the clock.”)", True),
        ("The parenthetical should begin with a lowercase letter", True),
        ("The parenthetical is wrongly capitalized", True),
        ("The word “Notice” should not be capitalized", True),
        ("Change “Notice” to “notice”", True),
        ("The parenthetical (“Notice alone does not start the clock.”) keeps its capital", False),
        ("It should not be lowercase, because it quotes a sentence", False),
        ("Do not write (“notice alone does not start the clock.”)", False),
        ("An explanatory parenthetical must start with a lowercase letter", False),
        ("The author says that “notice alone does not start the clock”", False),
    ],
)
def test_in_prose(answer, is_wrong):
    result = guardrail.check(f"{answer} [BB_10.2.1].", RULES, question=QUESTION)
    assert ("misflagged-parenthetical" in rules(result)) == is_wrong


def test_prose_may_correct_a_true_error():
    answer = "Change it to (discussing notice) [BB_10.2.1]."
    assert guardrail.check(answer, RULES, question=CITE).status == "grounded"


def test_prose_cannot_recase_a_quotation_from_the_evidence():
    evidence = {"1": "Oakes (“Notice alone does not start the clock.”)."}
    answer = "See Oakes (“notice alone does not start the clock.”) [1]."
    assert rules(guardrail.check(answer, evidence)) == ["misflagged-parenthetical"]
