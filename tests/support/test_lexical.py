import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import guardrail
from guardrail import InputError
from guardrail.support import Lexical
from tests.support.reversals import FAITHFUL, NEGATED, SWAPPED

POLICY = (
    "Customers may return unused items within 30 days of delivery. Refunds go to the original payment method. "
    "Our warehouse in Leipzig is managed by Anna Keller."
)
score = Lexical().score


def test_a_paraphrase_scores_between_a_copy_and_an_unrelated_claim():
    copy = score("Refunds go to the original payment method.", [POLICY])
    paraphrase = score("An unused item can be returned within thirty days.", [POLICY])
    unrelated = score("Penguins huddle together in the Antarctic winter.", [POLICY])
    assert copy > paraphrase > 0.5 > Lexical.block_below > unrelated


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("Items may be returned within 30 days.", "Items may be returned within 60 days."),
        ("The manager in Leipzig is Anna Keller.", "The manager in Leipzig is Maria Schmidt."),
    ],
)
def test_another_name_or_number_lowers_the_score(right, wrong):
    assert score(right, [POLICY]) > 0.5 > score(wrong, [POLICY])


@pytest.mark.parametrize(("source", "claim"), NEGATED)
def test_a_negated_copy_is_under_the_threshold(source, claim):
    assert score(claim, [source]) < Lexical.block_below
    assert score(claim, [f"{POLICY} {source} {POLICY}"]) < Lexical.block_below


@pytest.mark.parametrize(("source", "claim"), FAITHFUL)
def test_a_faithful_rewording_is_not_taken_for_a_reversal(source, claim):
    assert score(claim, [source]) > Lexical.block_below


@pytest.mark.parametrize(
    "source",
    [
        "It is a myth that the fee is 5 euros.",
        "Some customers believe the fee is 5 euros.",
        "Ask whether the fee is 5 euros.",
        "The fee is 5 euros?",
        "The fee is 5 eurosceptic votes.",
    ],
)
def test_words_that_the_source_does_not_assert_are_not_verbatim(source):
    assert score("The fee is 5 euros.", [source]) < score("The fee is 5 euros.", ["Note: the fee is 5 euros."]) == 0.99


def test_chunks_support_a_claim_together():
    chunks = ["The museum opened in Bilbao in 1997.", "Frank Gehry designed the titanium building."]
    claim = "The titanium museum designed by Frank Gehry opened in Bilbao in 1997."
    assert score(claim, chunks) > 0.5 > max(score(claim, [chunk]) for chunk in chunks)


@pytest.mark.parametrize("filler", ["The weather stayed mild that week. ", "no stops at all ", "x"])
def test_the_end_of_long_evidence_is_searched(filler):
    text = filler * (200_000 // len(filler)) + " The vault code changes every Monday at dawn"
    assert score("Every Monday the vault code is changed.", [text]) > 0.5


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("Der Versand ist kostenlos.", "Der Versand ist nicht kostenlos."),
        ("Доставка работает ночью.", "Доставка не работает ночью."),
        ("商品可以退货。", "商品不可以退货。"),
    ],
)
def test_other_scripts_are_compared(claim, source):
    assert score(source, [source]) > 0.9 > Lexical.block_below > score(claim, [source])


@pytest.mark.parametrize(("claim", "evidence"), [("", [POLICY]), ("Refunds exist.", []), ("Refunds exist.", [" ", ""])])
def test_nothing_supports_nothing(claim, evidence):
    assert score(claim, evidence) == 0


def test_a_short_unrelated_claim_is_under_the_threshold():
    assert score("Penguins eat fish.", ["Refunds take a week."]) < Lexical.block_below


def test_one_string_is_one_passage():
    assert score("Unused items may be returned.", POLICY) == score("Unused items may be returned.", [POLICY])


@pytest.mark.parametrize("evidence", [[{"text": POLICY}], None, 3])
def test_evidence_must_be_text(evidence):
    with pytest.raises(InputError, match="list of strings"):
        score("Refunds exist.", evidence)


def test_it_can_be_pickled():
    assert pickle.loads(pickle.dumps(Lexical())).score("Refunds exist.", [POLICY]) == score("Refunds exist.", [POLICY])


WORDS = st.lists(st.sampled_from("not no Ann Bo paid the and , . ? 5 -5 is ; \n".split(" ")), max_size=12).map(" ".join)


@given(st.text() | WORDS, st.lists(st.text() | WORDS, max_size=3))
def test_any_text_scores_from_0_to_1(claim, evidence):
    assert 0 <= score(claim, evidence) <= 1


@pytest.mark.parametrize(("source", "claim"), SWAPPED)
def test_wording_attaches_no_marker_to_a_copy_with_its_roles_exchanged(source, claim):
    assert guardrail.check(source, [source], coverage="verified").status == "grounded"
    assert guardrail.check(claim, [source], coverage="verified").status == "blocked"
