"""The tests marked `model` need the `nli` extra and onnx, and download a model of 570 MB."""

import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from guardrail import Guard, InputError, check
from guardrail.support import Entailment, Lexical, _classifier
from tests.support.reversals import FAITHFUL, NEGATED, SWAPPED

SMALL = "cross-encoder/nli-deberta-v3-small"
SOURCE = "The physician purchased a large automobile last spring. The clinic closes at noon."
PARAPHRASE, CONTRADICTION = "The doctor bought a big car.", "The doctor sold a tiny bicycle."


def test_a_missing_extra_is_named_when_the_guard_is_made(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"guardrail-citations\[nli\]"):
        Guard(support="nli")


def test_importing_the_tiers_loads_no_runtime():
    code = "import sys, guardrail.support; print({'torch', 'transformers', 'onnxruntime', 'numpy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.fixture(scope="module")
def small():
    return Entailment(SMALL)


@pytest.fixture(scope="module")
def loaded():
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    return AutoTokenizer.from_pretrained(SMALL), AutoModelForSequenceClassification.from_pretrained(SMALL).eval()


@pytest.fixture
def folder(loaded, tmp_path):
    """The model's tokenizer and config, without weights."""
    loaded[0].save_pretrained(tmp_path / "model")
    loaded[1].config.save_pretrained(tmp_path / "model")
    yield tmp_path / "model"
    _classifier._LOADED.pop(_classifier.Model(str(tmp_path / "model")), None)
    shutil.rmtree(tmp_path / "model")


@pytest.fixture
def batches(small, monkeypatch):
    classifier, sizes = _classifier.load_classifier(_classifier.Model(SMALL)), []
    run = classifier._runtime
    monkeypatch.setattr(classifier, "_runtime", lambda batch: sizes.append(len(batch["input_ids"])) or run(batch))
    return sizes


def change_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, **changes}))


@pytest.mark.model
class TestRealModel:
    def test_it_follows_a_paraphrase_that_overlap_cannot(self, small):
        assert Lexical().score(PARAPHRASE, [SOURCE]) == pytest.approx(Lexical().score(CONTRADICTION, [SOURCE]))
        assert small.score(PARAPHRASE, [SOURCE]) > small.block_below > small.score(CONTRADICTION, [SOURCE])

    @pytest.mark.parametrize(
        ("source", "claim"),
        [
            *NEGATED,
            *SWAPPED,
            ("Ann is Bob's teacher.", "Bob is Ann's teacher."),
            ("Ann called Bob on Monday.", "Bob called Ann on Monday."),
            ("The wolves chase the dog.", "The dog chases the wolves."),
            ("Sales at the Dover branch rose sharply last year.", "Sales at the Dover branch fell sharply last year."),
        ],
    )
    def test_a_reversed_copy_is_blocked(self, small, source, claim):
        result = check(f"{claim} [1]", [f"{SOURCE} {source}"], support=small)
        assert [(finding.rule, finding.severity) for finding in result.findings] == [("unsupported-claim", "error")]

    @pytest.mark.parametrize(("source", "claim"), FAITHFUL)
    def test_a_faithful_rewording_is_not_blocked(self, small, source, claim):
        assert small.score(claim, [source]) >= small.block_below

    def test_an_answer_is_one_batch_and_verbatim_claims_skip_the_model(self, small, batches):
        answer = "The doctor bought a big car [1]. The clinic closes at noon [1]. The clinic shuts at midday [1]."
        scores = [claim.support for claim in check(answer, [SOURCE], support=small).claims]
        assert batches == [2]
        assert scores[0] == pytest.approx(small.score(PARAPHRASE, [SOURCE]), abs=1e-3)

    def test_the_model_is_not_asked_where_it_could_not_change_the_outcome(self, small, batches):
        source = "The desk sells maps. Guides wait at the gate. Tours leave from the gate every morning in summer."
        claim = "The desk sells maps, guides wait at the gate, and tours leave from the gate every morning in summer."
        assert (small.score(claim, [source]) >= 0.5, batches) == (True, [])

    def test_loading_waits_for_the_first_claim_that_needs_it(self, tmp_path):
        scorer = Entailment(tmp_path)
        assert scorer.score("The clinic closes at noon.", [SOURCE]) > 0.9
        result = check(f"{PARAPHRASE} [1]", [SOURCE], support=scorer)
        assert [finding.rule for finding in result.findings] == ["check-failed"]
        assert "config.json" in result.findings[0].help

    def test_long_evidence_is_searched(self, small):
        evidence = ["The weather stayed mild that week. " * 3000 + SOURCE]
        assert small.score("A physician bought a large automobile.", evidence) > 0.5

    def test_the_end_of_a_long_claim_counts(self, small):
        claim = "the clinic closes at noon and " * 40
        assert small.score(claim + "penguins juggle flaming swords on the distant moon " * 12, [SOURCE]) < 0.5

    def test_more_tokens_than_the_model_takes_are_run_in_parts(self, small, batches):
        assert 0 <= small.score("clinic " + "7 ¤ " * 150, ["clinic " + "¤ 7 " * 120 + "\ud800"]) <= 1
        assert sum(batches) > 1

    def test_it_is_pickled_without_the_model_and_shared_between_threads(self, small):
        expected = small.score(PARAPHRASE, [SOURCE])
        pickled = pickle.dumps(Guard(support=small))
        assert len(pickled) < 5000
        guard = pickle.loads(pickled)
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda _: guard.check("The doctor bought a big car [1].", [SOURCE]), range(8)))
        assert [result.claims[0].support for result in results] == pytest.approx([expected] * 8)

    @pytest.mark.parametrize("repeats", [1, 10, 25])
    def test_logits_are_those_of_the_unchanged_model(self, loaded, repeats):
        source = f"{SOURCE} " * repeats
        contradiction, entailment, neutral = loaded[1](**loaded[0](source, PARAPHRASE, return_tensors="pt")).logits[0]
        [ours] = _classifier.load_classifier(_classifier.Model(SMALL)).classify([(source, PARAPHRASE)])
        assert ours == pytest.approx([entailment.item(), neutral.item(), contradiction.item()], abs=1e-3)

    def test_the_label_order_comes_from_the_config_and_its_code_is_not_run(self, small, loaded, folder):
        from safetensors.torch import save_file

        weights = loaded[1].state_dict()
        moved = {name: weights[name][[1, 2, 0]] for name in ("classifier.weight", "classifier.bias")}
        save_file({**weights, **moved}, folder / "model.safetensors", {"format": "pt"})
        (folder / "custom.py").write_text("raise SystemExit('the code was run')")
        change_config(
            folder,
            id2label={"0": "ENTAILMENT", "1": "NEUTRAL", "2": "CONTRADICTION"},
            auto_map={"AutoConfig": "custom.Config", "AutoModelForSequenceClassification": "custom.Model"},
        )
        assert Entailment(folder).score(PARAPHRASE, [SOURCE]) == pytest.approx(
            small.score(PARAPHRASE, [SOURCE]), abs=1e-3
        )

    def test_unnamed_labels_are_not_guessed(self, folder):
        change_config(folder, id2label={"0": "LABEL_0", "1": "LABEL_1", "2": "LABEL_2"})
        with pytest.raises(InputError, match="id2label has label_0"):
            Entailment(folder).score(PARAPHRASE, [SOURCE])

    def test_pickled_weights_are_not_loaded(self, folder):
        (folder / "pytorch_model.bin").write_bytes(b"")
        with pytest.raises(InputError, match="pickled weights can run code"):
            Entailment(folder).score(PARAPHRASE, [SOURCE])

    @pytest.mark.filterwarnings("ignore")
    def test_onnx_weights_give_the_same_scores(self, small, loaded, folder):
        import torch

        names = ["input_ids", "attention_mask"]
        example = loaded[0]([SOURCE, "a"], [PARAPHRASE, "b"], padding=True, return_tensors="pt")
        (folder / "onnx").mkdir()
        torch.onnx.export(
            loaded[1],
            tuple(example[name] for name in names),
            folder / "onnx" / "model.onnx",
            input_names=names,
            dynamic_axes={name: {0: "batch", 1: "tokens"} for name in names},
            dynamo=False,
        )
        answer = "The doctor bought a big car [1]. The clinic shuts [1]."
        exported, original = (check(answer, [SOURCE], support=scorer).claims for scorer in (Entailment(folder), small))
        assert [claim.support for claim in exported] == pytest.approx([claim.support for claim in original], abs=1e-3)
