import asyncio
import pickle

import pytest

from guardrail import Guard, InputError, check
from guardrail.support import Cascade, Judge, Lexical
from tests.helpers import judges

DOCS = {"1": "Orders leave within a day. Shipping is not free."}
COPIED, REVERSED, REWORDED = "Orders leave within a day [1].", "Shipping is free [1].", "We dispatch by tomorrow [1]."


class Fixed:
    def __init__(self, value):
        self.value, self.asked = value, []

    def score(self, claim, evidence):
        self.asked.append(claim)
        return self.value


class Agreeing:
    def __init__(self):
        self.calls = []

    def __call__(self, messages):
        asked = judges.asked_in(messages)
        self.calls.append([part["text"] for part in asked["answer"]])
        return judges.backing_all_with(1)(asked)


def test_only_doubtful_claims_reach_the_judge_and_are_counted():
    cascade = Cascade("lexical", Judge(model := Agreeing()))
    result = check(f"{COPIED} {REWORDED} {REVERSED} {COPIED}", DOCS, support=cascade, on_block="strip")
    assert model.calls == [[REWORDED]]
    assert [claim.support for claim in result.claims] == [0.99, 1, 0.01, 0.99]
    assert [result.draft[slice(*finding.span)] for finding in result.findings] == [REVERSED]
    assert (cascade.asked, cascade.shares) == ((4, 1), (1, 0.25))


def test_an_answer_with_no_doubtful_claim_costs_no_call():
    assert check(COPIED, DOCS, support=Cascade("lexical", Judge(model := Agreeing()))).status == "grounded"
    assert model.calls == []


@pytest.mark.parametrize("size", [1, 1000])
def test_a_stream_is_judged_in_batches(size):
    draft, model = f"{REWORDED} {COPIED} Parcels go out fast [1].", Agreeing()
    chunks = [draft[at : at + size] for at in range(0, len(draft), size)]
    assert "".join(Guard(support=Cascade("lexical", Judge(model))).stream(chunks, DOCS)) == draft
    assert model.calls == [[REWORDED], ["Parcels go out fast [1]."]]


@pytest.mark.parametrize(
    ("first", "options", "is_asked"),
    [
        (0.9, {}, False),
        (0.9, {"support_block_below": 0.95}, True),
        (0.9, {"support_warn_below": 0.95}, True),
        (0.05, {}, False),
        (0.05, {"support_block_below": 0.01}, True),
        (0.5, {}, True),
    ],
)
def test_a_tier_is_not_sure_of_what_the_guard_s_thresholds_would_overturn(first, options, is_asked):
    cascade = Cascade(Fixed(first), last := Fixed(1), unsure_between=(0.1, 0.8))
    assert check(REWORDED, DOCS, support=cascade, **options).claims[0].support == (1 if is_asked else first)
    assert cascade.asked == (1, len(last.asked)) == (1, is_asked)


def test_a_claim_that_is_settled_goes_to_no_later_tier():
    middle, last = Fixed(0.5), Fixed(1)
    middle.unsure_between = (0, 1)
    assert Cascade("lexical", middle, last).score("Orders leave within a day.", [DOCS["1"]]) == 0.99
    assert middle.asked == last.asked == []


def test_an_async_judge_may_stand_anywhere():
    async def doubting(messages):
        return judges.faulting("tomorrow", misleads=False)(judges.asked_in(messages))

    cascade = Cascade("lexical", Judge(doubting), Judge(Agreeing()))
    assert asyncio.run(Guard(support=cascade).acheck(f"{COPIED} {REWORDED}", DOCS)).status == "grounded"
    assert cascade.asked == (2, 1, 1)


def test_a_tier_that_fails_blocks():
    result = check(REWORDED, DOCS, support=Cascade("lexical", Judge(lambda messages: "?")))
    assert [finding.rule for finding in result.findings] == ["check-failed"]


def test_it_verifies_a_claim_with_no_marker():
    cascade = Cascade("lexical", Judge(Agreeing()))
    result = check("We dispatch within a day.", DOCS, support=cascade, coverage="verified")
    assert result.answer == "We dispatch within a day [1]."


def test_it_is_pickled():
    guard = pickle.loads(pickle.dumps(Guard(support=Cascade(Lexical(), Judge(Agreeing())))))
    assert guard.check(REWORDED, DOCS).status == "grounded"


@pytest.mark.parametrize(
    ("tiers", "options", "message"),
    [
        (["lexical"], {}, "two tiers or more"),
        (["lexical", "judge"], {}, "not 'judge'"),
        (["lexical", Agreeing()], {}, r"Judge\(model\) or an object with score, not Agreeing"),
        ([Lexical, "lexical"], {}, "pass an instance"),
        (["lexical", "lexical"], {"unsure_between": (0.9, 0.1)}, "the lower first"),
        (["lexical", "lexical"], {"unsure_between": 0.5}, "two scores"),
    ],
)
def test_mistakes_fail_when_it_is_made(tiers, options, message):
    with pytest.raises(InputError, match=message):
        Cascade(*tiers, **options)
