import threading
import warnings

import pytest
import tiktoken
import tiktoken.load

from guardrail import Guard
from guardrail.engine import prompt as _budget

EVIDENCE = dict.fromkeys(("first", "second", "third"), "the shop is open " * 20)


@pytest.fixture
def vocabulary(monkeypatch):
    """Says what loading tiktoken's vocabulary does."""

    def loads(load, patience=30.0):
        monkeypatch.setattr(_budget, "_vocabulary", _budget.Vocabulary(patience))
        monkeypatch.setattr(tiktoken, "get_encoding", lambda name: load())

    return loads


def ask(budget):
    prompts = []
    result = Guard(max_evidence_tokens=budget).ask(
        lambda sent: prompts.append(sent) or "It is open [third].", "Open?", EVIDENCE
    )
    return result, str(prompts)


def word_encoding():
    words = [b"the", b" the", b" shop", b" is", b" open"]
    ranks = {token: rank for rank, token in enumerate([*(bytes([n]) for n in range(256)), *words])}
    return tiktoken.Encoding("words", pat_str=r" ?\w+|\W", mergeable_ranks=ranks, special_tokens={})


def test_the_last_ranked_items_are_dropped_and_become_unknown(vocabulary):
    vocabulary(word_encoding)
    result, prompt = ask(300)
    assert (result.dropped_evidence, result.invalid_citations, result.status) == (("third",), ("third",), "blocked")
    assert ("[second]" in prompt, "third" in prompt) == (True, False)


def test_the_vocabulary_is_not_loaded_when_the_bytes_fit(vocabulary):
    loads = []
    vocabulary(lambda: loads.append(1))
    assert (ask(2000)[0].status, loads) == ("grounded", [])


def test_with_no_room_for_any_item_the_model_is_not_called(vocabulary):
    vocabulary(word_encoding)
    result, prompt = ask(5)
    assert (result.status, len(result.dropped_evidence), prompt) == ("refused", 3, "[]")


@pytest.mark.parametrize("hangs", [True, False])
def test_without_the_vocabulary_bytes_are_counted_with_one_warning(vocabulary, hangs):
    release = threading.Event()
    vocabulary(release.wait if hangs else lambda: 1 / 0, patience=0.05)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RuntimeWarning)
        assert [ask(500)[0].dropped_evidence for _ in "12"] == [("second", "third")] * 2
    release.set()
    assert len([warning for warning in caught if "tiktoken" in str(warning.message)]) == 1


@pytest.mark.model
def test_a_real_vocabulary(vocabulary):
    from huggingface_hub import hf_hub_download

    files = [hf_hub_download("openai-community/gpt2", name) for name in ("merges.txt", "vocab.json")]
    ranks = tiktoken.load.data_gym_to_mergeable_bpe_ranks(*files)
    vocabulary(
        lambda: tiktoken.Encoding("gpt2", pat_str=r" ?\w+| ?[^\s\w]+|\s+", mergeable_ranks=ranks, special_tokens={})
    )
    assert [ask(budget)[0].dropped_evidence for budget in (350, 250)] == [(), ("third",)]
