import guardrail
from guardrail.support import Judge
from guardrail.text.passages import Passage
from guardrail.text.text import topic_of
from guardrail.types import caching
from tests.helpers import judges


def test_the_cache_of_words_stays_bounded_and_right(monkeypatch):
    monkeypatch.setattr(caching, "_MOST_WORDS", 3)
    lengths, words = caching.WordCache(len), ["a", "bb", "ccc", "dddd", "e" * 1000, "a"]
    assert [lengths[word] for word in words] == [1, 2, 3, 4, 1000, 1]
    assert set(lengths) == {"dddd", "a"}


def test_a_short_passage_and_a_long_one_have_the_same_terms():
    text = "Refunds aren't paid in cash.\n\n---\n\nShipping takes five days. "
    short, long = Passage(text), Passage(text * 200)
    assert short.is_short and not long.is_short
    assert set(short.terms) == set(long.terms) == set(short.places) >= {"refund", "ship", "5"}
    assert [sentence.raw for sentence in long.sentences[:2]] == [sentence.raw for sentence in short.sentences]


def test_a_topic_has_labels_and_pairs_of_characters():
    assert topic_of("The tickets for Zone A, 5%") == {"ticke", "zone", "a", "5"}
    assert topic_of("退款期限") == {"退款", "款期", "期限"}


def test_no_judge_clears_a_changed_copy_that_has_ligatures():
    source = "The certiﬁcate is conﬁrmed within 30 days"
    judge = Judge(judges.as_function(judges.agreeing))
    result = guardrail.check(f"{source.replace('30', '40')} [1].", [f"{source}."], support=judge)
    assert (result.status, [finding.rule for finding in result.findings]) == ("blocked", ["number-not-found"])


def test_a_passages_language_shows_after_a_table_of_figures():
    assert Passage("12 " * 150 + "Die Gebühr wird nicht erstattet, wenn das Paket geöffnet ist.").language == "de"
