"""`coverage="verified"`: claims with no marker are attributed to a source that backs them."""

import asyncio
import random

import pytest

import guardrail
from guardrail import REFUSAL, Finding, Guard
from guardrail.support import Judge
from tests.helpers import judges
from tests.helpers.laws import assert_sound, assert_stream_agrees

EVIDENCE = {
    "1": "Kayaks can be rented from the boathouse between May and September. A rental costs $18 an hour.",
    "2": "Life jackets are provided at no charge. Children under 12 must be accompanied by an adult.",
    "3": "The boathouse café serves coffee and sandwiches. Dogs are not allowed on the jetty.",
}
KAYAKS = "Kayaks can be rented from the boathouse between May and September"
COST = "A rental costs $18 an hour"
JACKETS = "Life jackets are provided at no charge"


def check(answer, evidence=EVIDENCE, question="", **options):
    """Whole, and in any chunks."""
    guard = Guard(coverage="verified", **options)
    assert_sound(result := guard.check(answer, evidence, question=question))
    for seed in range(3):
        assert_stream_agrees(guard, answer, evidence, question, random.Random(seed))
    return result


def errors(result):
    return [
        (finding.rule, result.draft[slice(*finding.span)]) for finding in result.findings if finding.severity == "error"
    ]


@pytest.mark.parametrize(
    "released",
    [
        f"{KAYAKS}{{ [1]}}. {COST} [1].",
        f"{KAYAKS}{{ [1]}}. {JACKETS}{{ [2]}}.",
        f"{COST} [1].\n\n{JACKETS}{{ [2]}}!",
        f"{COST}.[1] {JACKETS}.{{[2]}}",
        f"{COST}. [1] {JACKETS}.{{ [2]}}",
        f"{COST}【1】. {JACKETS}{{【2】}}.",
        f"{COST} [Source 1]. {JACKETS}{{ [Source 2]}}.",
        f"{COST} (Passage 1). {JACKETS}{{ (Passage 2)}}.",
        f"{COST} [[1]]. {JACKETS}{{ [[2]]}}.",
        f"{COST} [1, p. 4]. {JACKETS}{{ [2]}}.",
        f"{COST} [^1]. {JACKETS}{{ [2]}}.",
        f"**{JACKETS}{{ [2]}}.** {COST} [1].",
        f"{COST} [1]. *{JACKETS}*{{ [2]}}.",
        f"- {COST}{{ [1]}}\n- {JACKETS} [2]\n  - Children under 12 must be accompanied by an adult{{ [2]}}\n",
        f"1. {COST}{{ [1]}}.\n2. {JACKETS}{{ [2]}}.",
        f"> {JACKETS}{{ [2]}}.",
        f"## {JACKETS}{{ [2]}} ##\n\n{COST} [1].",
        "| Item | Cost |\n|---|---|\n| Kayak rental | $18 an hour{ [1]} |\n| Life jackets | no charge{ [2]} |",
        "Kayaks can be rented from the boathouse, where life jackets are provided at no charge{ [1][2]}.",
        "A rental costs $18 an hour, and children under 12 must be accompanied by an adult{ [2][1]}.",
    ],
)
def test_the_marker_is_attached_in_the_answers_own_style(released):
    """The braces hold what the guard adds."""
    parts = released.replace("}", "{").split("{")
    result = check("".join(parts[::2]))
    assert (result.status, result.answer.replace("[2][1]", "[1][2]")) == (
        "grounded",
        "".join(parts).replace("[2][1]", "[1][2]"),
    )
    assert guardrail.check(result.answer, EVIDENCE).cited_sources == result.cited_sources


@pytest.mark.parametrize(
    ("answer", "text", "released"),
    [
        ("The parts are made in the U.S.", "The parts are made in the U.S.", "The parts are made in the U.S. [1]"),
        ("Bring boots, gloves, etc.", "Bring boots, gloves, etc.", "Bring boots, gloves, etc. [1]"),
        ("The flag is named `dry_run`.", "The flag is named dry_run.", "The flag is named `dry_run` [1]."),
        ("码头禁止携带宠物。", "码头禁止携带宠物。", "码头禁止携带宠物[1]。"),
        (
            "Die Boote werden täglich vermietet.",
            "Wir vermieten das Boot täglich.",
            "Die Boote werden täglich vermietet [1].",
        ),
    ],
)
def test_the_last_word_is_left_whole(answer, text, released):
    assert check(answer, [text]).answer == released


@pytest.mark.parametrize(
    "name", ["a|b", "__init__.py", "<b>x</b>", "a*b*c", "notes.pdf#page=2", "x [y]", "a`q`b", "$a$"]
)
def test_an_id_is_text_wherever_it_is_attached(name):
    result = check("| Item | Cost |\n|---|---|\n| Life jackets | no charge |", {name: EVIDENCE["2"]})
    assert guardrail.check(result.answer, {name: EVIDENCE["2"]}).cited_sources == (name,)
    from markdown_it import MarkdownIt

    cells = [token for token in MarkdownIt().enable("table").parse(result.answer) if token.type == "inline"]
    assert [(child.type, child.content) for child in cells[-1].children] == [("text", f"no charge [{name}]")]


def test_a_source_that_the_paragraph_cites_comes_first():
    evidence = {"1": f"{JACKETS}.", "2": f"{COST}. {JACKETS}."}
    assert check(f"{JACKETS}. {COST} [2].", evidence).answer == f"{JACKETS} [2]. {COST} [2]."
    assert check(f"{JACKETS}.", evidence).answer == f"{JACKETS} [1]."


@pytest.mark.parametrize(
    "claim",
    [
        "Members get a free locker for the season.",
        "Dogs are allowed on the jetty.",
        "Life jackets are not provided at no charge.",
        "Kayaks can be rented from the Ostrava boathouse between May and September.",
        f"{KAYAKS}, and staff deliver them to nearby hotels.",
        "A towel costs $18.",
        "So members get a free locker.",
        "In short, the kayaks are insured by Lloyds.",
    ],
)
def test_what_no_source_backs_is_uncited(claim):
    result = check(f"{KAYAKS} [1]. {JACKETS} [2]. The café serves coffee [3]. {claim}")
    assert (result.answer, errors(result)) == (REFUSAL, [("uncited-claim", claim)])


@pytest.mark.parametrize(
    ("claim", "rule"),
    [
        (f"{KAYAKS}, and a rental costs $25 an hour.", "uncited-claim"),
        (f'{KAYAKS}, "from the boathouse in May".', "quote-not-found"),
        (f"{KAYAKS}: https://boats.example/rent", "unknown-link"),
        (f"{JACKETS} [9].", "unknown-id"),
        (f"{COST} [2].", "number-not-found"),
    ],
)
def test_an_attributed_claim_gets_every_check_and_no_marker_is_replaced(claim, rule):
    result = check(f"{KAYAKS} [1]. {claim}")
    assert (result.status, [found for found, _ in errors(result)]) == ("blocked", [rule])


def test_users_own_validators_see_the_attributed_sources():
    class Retired:
        rule = "retired"

        def check_claim(self, claim, context):
            return [Finding(self.rule, "error", claim.span)] if "2" in claim.cited_sources else []

    assert errors(check(f"{JACKETS}.", validators=[Retired()])) == [("retired", f"{JACKETS}.")]


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("The drug is unsafe during pregnancy.", "The drug is safe during pregnancy."),
        ("Returned items must be unused.", "Returned items must be used."),
        ("Refunds are allowed within 30 days of purchase.", "Refunds are allowed after 30 days of purchase."),
        ("Refunds are allowed within 30 days of purchase.", "Refunds are instant."),
        ("Pets are prohibited in the rooms.", "Pets are allowed in the rooms."),
        ("Guests may not smoke on the terrace.", "Guests may smoke on the terrace."),
        ("Kayaks can be rented in June.", "Yes, you can."),
        ("Kayaks can be rented in June.", "No. Kayaks can be rented in June [1]."),
    ],
)
def test_wording_attaches_a_marker_only_to_a_restatement(source, claim):
    assert check(claim, [source], question="Can I rent a kayak in June?").findings[0].rule == "uncited-claim"
    assert check(source, [source]).answer == f"{source[:-1]} [1]."


def test_a_stream_releases_paragraph_by_paragraph():
    chunks = [f"{COST} [1]. ", f"{JACKETS}.\n\n", "Dogs are not allowed on the jetty. ", "The café ", "serves coffee."]
    assert list(Guard(coverage="verified").stream(chunks, EVIDENCE)) == [
        f"{COST} [1].",
        f" {JACKETS} [2].",
        "\n\nDogs are not allowed on the jetty [3]. The café serves coffee [3].",
    ]


class Scorer:
    def __init__(self, score):
        self.given, self.asked = score, []

    def score(self, claim, evidence):
        self.asked.append((claim, list(evidence)))
        return self.given


def test_the_support_tier_verifies_and_is_asked_once():
    scorer = Scorer(0.9)
    result = guardrail.check("Buoyancy aids and jackets are free.", EVIDENCE, coverage="verified", support=scorer)
    assert result.answer == "Buoyancy aids and jackets are free [2]."
    assert scorer.asked == [("Buoyancy aids and jackets are free.", [EVIDENCE["2"]])]
    assert errors(check(f"{JACKETS}.", support=Scorer(0.4))) == [("uncited-claim", f"{JACKETS}.")]


def test_an_async_judge_verifies():
    async def model(messages):
        return judges.as_function(judges.agreeing)(messages)

    guard = Guard(coverage="verified", support=Judge(model))
    assert asyncio.run(guard.acheck("Jackets are free.", EVIDENCE)).answer == "Jackets are free [2]."


def test_a_tier_that_fails_verifies_nothing():
    result = guardrail.check(
        f"{JACKETS}.", EVIDENCE, coverage="verified", support=Scorer("high"), severity={"uncited-claim": "off"}
    )
    assert errors(result) == [("check-failed", f"{JACKETS}.")]


def test_the_audit_record_says_what_was_attached():
    records = []
    result = guardrail.check(f"{COST} [1]. {JACKETS}.", EVIDENCE, coverage="verified", audit=records.append)
    assert [(record["citation"], record.get("attached")) for record in records[:-1]] == [
        ("1", None),
        ("2", [list(result.claims[1].span)]),
    ]
    assert f"attached 2 at {len(COST) + 6}-" in result.explain()
