import asyncio
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from guardrail import REFUSAL, Evidence, Guard, InputError, check
from guardrail.support import Lexical
from tests.helpers.laws import NOTICE

DOCS = {
    "1": "Orders leave within a day. Shipping is not free.",
    "2": "Unused items can be returned to any store. Refunds go to the original card.",
}
GOOD, BAD = "Refunds go to the original card [2].", "Shipping is free [1]."


class Fixed:
    def __init__(self, value):
        self.value, self.asked = value, []

    def score(self, claim, evidence):
        self.asked.append((claim, list(evidence)))
        return self.value


def levels(result):
    return [(finding.rule, finding.severity) for finding in result.findings]


def test_a_valid_id_on_a_false_sentence_passes_only_without_the_check():
    assert check(BAD, DOCS, severity={"unsupported-claim": "off"}).status == "grounded"
    result = check(f"{GOOD} {BAD}", DOCS, support="lexical")
    assert (result.status, result.answer) == ("blocked", REFUSAL)
    assert levels(result) == [("unsupported-claim", "error")]
    assert result.draft[slice(*result.findings[0].span)] == BAD
    assert "negation" in result.findings[0].message


def test_the_score_and_the_best_sentence_are_reported():
    result = check(GOOD, DOCS, support="lexical")
    assert result.claims[0].support > 0.9
    assert result.claims[0].supporting_text == "Refunds go to the original card."
    assert "“Refunds go to the original card.”" in result.explain()


def test_an_item_that_fits_better_is_suggested():
    assert "[2] fits better" in check("Unused items can be returned [1].", DOCS, support="lexical").findings[0].help
    assert "fits better" not in check("Penguins cannot fly south [1].", DOCS, support="lexical").findings[0].help


@pytest.mark.parametrize(
    ("score", "options", "expected"),
    [
        (0.5, {}, []),
        (0.3, {}, ["warning"]),
        (0.05, {}, ["error"]),
        (0, {"support_block_below": 0}, ["warning"]),
        (0.3, {"support_block_below": 0.4}, ["error"]),
        (0.6, {"support_block_below": 0.7}, ["error"]),
        (0.3, {"support_warn_below": 0.2}, []),
        (0.8, {"support_warn_below": 0.9}, ["warning"]),
        (0.05, {"severity": {"unsupported-claim": "warning"}}, ["warning"]),
    ],
)
def test_thresholds(score, options, expected):
    result = check(GOOD, DOCS, support=Fixed(score), **options)
    assert [finding.severity for finding in result.findings] == expected
    assert result.claims[0].support == score


def test_mistaken_options_fail_when_the_guard_is_made():
    with pytest.raises(InputError, match="is above support_warn_below"):
        Guard(support="lexical", support_block_below=0.6, support_warn_below=0.2)
    with pytest.raises(InputError, match=r"pass an instance, Lexical\(\)"):
        Guard(support=Lexical)


class Crashes:
    def score(self, claim, evidence):
        raise OSError("down")


class Awaits:
    async def score(self, claim, evidence):
        return 1.0


@pytest.mark.parametrize("scorer", [Crashes(), Awaits(), *map(Fixed, [float("nan"), 1.5, -1, None, "0.9"])])
def test_a_broken_scorer_blocks(scorer):
    assert levels(check(GOOD, DOCS, support=scorer)) == [("check-failed", "error")]


def test_a_subclass_is_asked_through_its_own_score():
    class Doubting(Lexical):
        def score(self, claim, evidence):
            return super().score(claim, evidence) / 3

    assert levels(check(GOOD, DOCS, support=Doubting())) == [("unsupported-claim", "warning")]


def test_a_scorer_gets_the_bare_claim_and_all_that_it_cites():
    check("Orders leave **fast** [1], and can be returned [2].", DOCS, support=(scorer := Fixed(1)))
    assert scorer.asked == [("Orders leave fast, and can be returned.", list(DOCS.values()))]


def test_one_fault_gets_one_finding_and_what_asserts_nothing_gets_none():
    answer = "Thanks for asking! Shipping costs 9 euros [1]. Pigs fly [7]. Cows fly. Dogs fly [3]."
    result = check(answer, {**DOCS, "3": " "}, support=(scorer := Fixed(0)))
    assert scorer.asked == []
    assert [rule for rule, _ in levels(result)] == ["number-not-found", "unknown-id", "uncited-claim", "empty-source"]


def test_an_inherited_citation_is_checked():
    result = check("Orders leave within a day [1]. Shipping is free.", DOCS, support="lexical", coverage="paragraph")
    assert levels(result) == [("unsupported-claim", "error")]


def test_a_title_counts_as_evidence():
    claim, text = "The Falcon kettle boils quietly [1].", "It boils quietly."
    assert check(claim, [text], support="lexical").findings
    assert not check(claim, [Evidence("1", text, title="Falcon kettle")], support="lexical").findings


@pytest.mark.parametrize(
    ("answer", "read_as"),
    [
        ("The Pro plan is popular [1]. It has no ads [1].", "The Pro plan has no ads."),
        ("The Pro plan is popular [1]. It is new [1]. Its price is low [1].", "The Pro plan's price is low."),
        ("In spring, Ann Lee founded Acme [1]. However, she left [1].", "However, Ann Lee left."),
        ("Ann Lee wrote novels [1]. She lived in Rome [1].", "Ann Lee lived in Rome."),
        ("Refunds take a week [1]. They go to your card [1].", "Refunds go to your card."),
        ("We sell a kettle [1]. It is red [1].", "We sell a kettle. It is red."),
        ("The plan is new [1]. It is wise to wait [1].", "It is wise to wait."),
        ("The plan is new [1]. IT staff run the servers [1].", "IT staff run the servers."),
        ("The plan is new [1]. Refunds are slow [1].", "Refunds are slow."),
        ("The plan covers:\n\n- Fire [1]\n- Water damage [1]", "The plan covers: Water damage"),
        ("Some facts:\n\n- The plan is new [1].", "The plan is new."),
        ("| Plan | Ads | Source |\n|---|---|---|\n| Pro | No | [1] |", "Plan: Pro; no Ads"),
        ("| Plan | Ads |\n|---|---|\n| Pro | Yes [1] |", "Plan: Pro; Ads"),
    ],
)
def test_a_claim_is_read_with_its_context(answer, read_as):
    check(answer, DOCS, support=(scorer := Fixed(1)), severity={"name-not-found": "off"})
    assert scorer.asked[-1][0] == read_as


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ("Returns are easy [1]. They are free [1].", "grounded"),
        ("Shipping is fast [1]. It is free [1].", "blocked"),
        ("The plan covers:\n\n- fire [1]\n- theft [1]", "grounded"),
        ("The plan covers:\n\n- floods [1]", "blocked"),
        ("Not covered by the plan:\n\n- floods [1]", "grounded"),
        ("The plan covers:\n\n- private jet travel [1]", "blocked"),
        ("Here are some of the notable perils worth knowing:\n\n- fire [1]", "grounded"),
        ("| Service | Free |\n|---|---|\n| Returns | Yes [1] |\n| Shipping | No [1] |", "grounded"),
        ("| Service | Free |\n|---|---|\n| Shipping | Yes [1] |", "blocked"),
    ],
)
def test_context_decides_the_verdict(answer, status):
    source = (
        "Returns are easy. Returns are free. Shipping is fast. Shipping is not free. "
        "The plan covers fire and theft. The plan does not cover floods."
    )
    result = check(answer, [source], support="lexical")
    assert result.status == status
    assert status == "blocked" or not result.findings


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_a_stream_stops_before_the_unsupported_claim(size):
    draft = f"{GOOD} {BAD} {GOOD}"
    stream = Guard(support="lexical").stream([draft[at : at + size] for at in range(0, len(draft), size)], DOCS)
    assert "".join(stream) == GOOD + NOTICE
    assert levels(stream.result) == [("unsupported-claim", "error")]


def test_strip_keeps_the_supported_claims():
    assert check(f"{BAD} {GOOD}", DOCS, support="lexical", on_block="strip").answer == f"[…] {GOOD}"


def test_a_guard_works_async_pickled_and_shared():
    guard = pickle.loads(pickle.dumps(Guard(support=Lexical())))
    assert asyncio.run(guard.acheck(BAD, DOCS)).status == "blocked"
    with ThreadPoolExecutor(4) as pool:
        statuses = list(pool.map(lambda answer: guard.check(answer, DOCS).status, [GOOD, BAD] * 20))
    assert statuses == ["grounded", "blocked"] * 20


def test_a_blocked_claim_stays_out_of_the_json():
    assert "Shipping" not in str(check(BAD, DOCS, support="lexical").to_dict())


@pytest.mark.parametrize(
    ("claim", "options", "expected"),
    [
        ("The retry delay is capped at the max backoff", {}, []),
        ("The delay irritates customers on slow networks", {}, ["warning"]),
        ("The delay irritates customers on slow networks", {"support_block_below": 0.4}, ["error"]),
        ("Penguins huddle together in winter", {}, ["error"]),
    ],
)
def test_a_report_splits_identifiers_and_blocks_only_what_is_unrelated(claim, options, expected):
    result = check(f"{claim} [1].", ["retryDelay = min(retry_delay, config.maxBackoff)"], profile="report", **options)
    assert [finding.severity for finding in result.findings] == expected
