"""The tests marked `model` need the `nli` extra and onnx, and download two models, of 570 and 370 MB."""

import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from guardrail import Guard, InputError, check
from guardrail.support import Entailment, Lexical
from guardrail.support.entailment import classifier
from guardrail.support.entailment.tier import BASE_MODEL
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


@pytest.mark.parametrize(
    ("labels", "supported", "columns"),
    [
        (["contradiction", "entailment", "neutral"], None, (1, 2, 0)),
        (["entailment", "not_entailment"], None, (0, 1, None)),
        (["LABEL_0", "LABEL_1"], 1, (1, 0, None)),
        (["LABEL_0", "LABEL_1"], "label_0", (0, 1, None)),
    ],
)
def test_label_columns(labels, supported, columns, tmp_path):
    assert classifier.label_columns(dict(enumerate(labels)), supported, tmp_path) == columns


@pytest.mark.parametrize(("supported", "message"), [(None, "say which one means supported"), (2, "must be the name")])
def test_two_unnamed_labels_are_not_guessed(supported, message, tmp_path):
    with pytest.raises(InputError, match=message):
        classifier.label_columns({"0": "LABEL_0", "1": "LABEL_1"}, supported, tmp_path)


@pytest.fixture(scope="module")
def small():
    return Entailment(SMALL)


@pytest.fixture(scope="module")
def base():
    return Entailment(BASE_MODEL)


@pytest.fixture
def in_float32(monkeypatch):
    """As on a CPU without bfloat16."""
    monkeypatch.setattr(classifier, "has_fast_bfloat16", lambda: False)
    monkeypatch.setattr(classifier, "_LOADED", {})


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
    for model in [model for model in classifier._LOADED if model.name == str(tmp_path / "model")]:
        del classifier._LOADED[model]
    shutil.rmtree(tmp_path / "model")


@pytest.fixture
def batches(small, monkeypatch):
    loaded, sizes = classifier.load_classifier(classifier.Model(SMALL)), []
    loaded._remembered.clear()
    run = loaded._runtime
    monkeypatch.setattr(loaded, "_runtime", lambda batch: sizes.append(len(batch["input_ids"])) or run(batch))
    return sizes


def change_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, **changes}))


@pytest.mark.model
class TestRealModel:
    def test_it_follows_a_paraphrase_that_overlap_cannot(self, base):
        assert Lexical().score(PARAPHRASE, [SOURCE]) < 0.5
        assert base.score(PARAPHRASE, [SOURCE]) > base.block_below > base.score(CONTRADICTION, [SOURCE])

    @pytest.mark.parametrize(
        ("source", "claim"),
        [
            *NEGATED,
            ("Ann is Bob's teacher.", "Bob is Ann's teacher."),
            ("Ann called Bob on Monday.", "Bob called Ann on Monday."),
            ("The wolves chase the dog.", "The dog chases the wolves."),
            ("Sales at the Dover branch rose sharply last year.", "Sales at the Dover branch fell sharply last year."),
        ],
    )
    def test_a_reversed_copy_is_blocked(self, base, source, claim):
        result = check(f"{claim} [1]", [f"{SOURCE} {source}"], support=base)
        assert [(finding.rule, finding.severity) for finding in result.findings] == [("unsupported-claim", "error")]

    def test_it_tells_nearly_all_exchanged_roles_from_faithful_rewordings(self, base):
        """The base model alone errs on one of each: "Insomnia causes stress" and "Bob married Ann"."""
        passed = [claim for source, claim in SWAPPED if base.score(claim, [source]) >= base.block_below]
        blocked = [claim for source, claim in FAITHFUL if base.score(claim, [source]) < base.block_below]
        assert len(passed) <= 1 and len(blocked) <= 1, (passed, blocked)

    def test_a_claim_on_another_subject_is_blocked(self, base):
        claim = (
            "Many of the islands in the southern ocean host large colonies of penguins during most of a mild summer."
        )
        assert base.score(claim, [SOURCE]) < 0.05
        assert base.score(f"The clinic closes at noon, but {claim.lower()}", [SOURCE]) < base.block_below

    def test_the_finding_is_the_clause_that_failed(self, base):
        answer = "The doctor bought a big car, and the clinic stays open all night [1]."
        [finding] = check(answer, [SOURCE], support=base).findings
        assert (finding.severity, answer[slice(*finding.span)]) == ("error", "the clinic stays open all night")

    @pytest.mark.parametrize(("answer", "status"), [("No [1].", "grounded"), ("Yes, you can [1].", "blocked")])
    def test_a_reply_is_read_with_the_question(self, base, answer, status):
        docs = ["Passengers are not allowed to bring dogs on board."]
        assert check(answer, docs, question="Can I bring my dog on board?", support=base).status == status

    def test_the_user_s_words_are_no_evidence_of_the_policy(self, base):
        question, docs = "I know that returns are free. How do I send it back?", ["Returns are sent by post for a fee."]
        assert check("Returns are free [1].", docs, question=question, support=base).status == "blocked"

    def test_a_score_does_not_depend_on_how_a_stream_is_cut(self, small, batches):
        answer = "The doctor bought a big car [1]. The clinic shuts at midday [1]. A car was bought in spring [1]."
        guard, found = Guard(support=small, support_block_below=0), []
        for size in (1, len(answer)):
            classifier.load_classifier(classifier.Model(SMALL))._remembered.clear()
            stream = guard.stream([answer[at : at + size] for at in range(0, len(answer), size)], [SOURCE])
            assert "".join(stream) == answer
            found.append([claim.support for claim in stream.result.claims])
        assert found[0] == pytest.approx(found[1], abs=1e-4)

    def test_verbatim_claims_and_pairs_that_were_seen_skip_the_model(self, small, batches):
        assert (small.score("The clinic closes at noon.", [SOURCE]), batches) == (0.99, [])
        assert small.score(PARAPHRASE, [SOURCE]) == small.score(PARAPHRASE, [SOURCE])
        assert batches == [1]

    def test_the_larger_model_is_asked_only_where_the_first_is_unsure(self, batches):
        scorer = Entailment(BASE_MODEL, larger=SMALL)
        assert (scorer.score(PARAPHRASE, [SOURCE]) >= 0.5, batches) == (True, [])
        assert (scorer.score(CONTRADICTION, [SOURCE]) < scorer.block_below, batches) == (True, [1])

    def test_another_language_goes_to_the_multilingual_model(self, tmp_path):
        scorer = Entailment(BASE_MODEL, multilingual=tmp_path)
        assert scorer.score(PARAPHRASE, [SOURCE]) >= 0.5
        with pytest.raises(InputError, match=tmp_path.name):
            scorer.score("Die Klinik ist am Nachmittag nicht mehr offen.", [SOURCE])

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

    @pytest.mark.parametrize(("repeats", "is_exact"), [(1, False), (10, True), (25, False)])
    def test_logits_are_those_of_the_unchanged_model(self, loaded, repeats, is_exact, request):
        if is_exact:
            request.getfixturevalue("in_float32")
        source = f"{SOURCE} " * repeats
        contradiction, entailment, neutral = loaded[1](**loaded[0](source, PARAPHRASE, return_tensors="pt")).logits[0]
        [ours] = classifier.load_classifier(classifier.Model(SMALL)).classify([(source, PARAPHRASE)])
        assert ours == pytest.approx(
            [entailment.item(), neutral.item(), contradiction.item()], abs=1e-3 if is_exact else 0.3
        )

    def test_a_checker_with_two_unnamed_labels_loads(self, loaded, folder):
        from safetensors.torch import save_file

        weights = loaded[1].state_dict()
        halved = {name: weights[name][[0, 1]] for name in ("classifier.weight", "classifier.bias")}
        save_file({**weights, **halved}, folder / "model.safetensors", {"format": "pt"})
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps({k: v for k, v in config.items() if "label" not in k}))
        scorer = Entailment(folder, supported_label=1)
        assert scorer.score(PARAPHRASE, [SOURCE]) >= 0.5 > scorer.score(CONTRADICTION, [SOURCE])

    @pytest.mark.usefixtures("in_float32")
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
    @pytest.mark.usefixtures("in_float32")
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
