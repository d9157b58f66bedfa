"""An entailment model's files, loaded once, and pairs of texts run through it by torch or ONNX Runtime.

Quantised files are not loaded. On the base model, int8 moved the log-odds by 2.1 on average, and bfloat16 by 0.02.
"""

from __future__ import annotations

import json
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from math import inf, isfinite
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from guardrail.types.errors import GuardrailError, InputError, missing_extra

Runtime: TypeAlias = Callable[[dict[str, Any]], list[list[float]]]
_ONNX_FILES = ("onnx/model.onnx", "model.onnx")
_TEXT_FILES = ("*.json", "*.model", "vocab.txt", "merges.txt")
_MAX_TOKENS = 512
_BATCH_TOKENS = 1024
_MAX_PADDING = 1.25
_MOST_REMEMBERED = 4_096
_UNNAMED = {"0": "LABEL_0", "1": "LABEL_1"}
"""What transformers assumes of a config that has no labels."""

_LOADING = threading.Lock()
_LOADED: dict[Model, Classifier] = {}


def device_for(wanted: str | None) -> str:
    """A GPU where torch sees one, unless the user has chosen."""
    if wanted is not None or not find_spec("torch"):
        return wanted or "cpu"
    import torch

    found = torch.accelerator.current_accelerator(check_available=True)
    return str(found.type) if found else "cpu"


def is_torch_faster(device: str | None) -> bool:
    """Whether torch is faster than ONNX Runtime, which wins only in float32 on a CPU."""
    return bool(find_spec("torch")) and (device_for(device) != "cpu" or has_fast_bfloat16())


def onnx_runtime(file: Path, device: str | None) -> Runtime:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Spinning threads would take the cores from the application between claims.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    wanted = ["CPUExecutionProvider"] if device == "cpu" else ["CUDAExecutionProvider", "CPUExecutionProvider"]
    providers = [name for name in wanted if name in onnxruntime.get_available_providers()]
    session = onnxruntime.InferenceSession(str(file), options, providers=providers)
    names = [expected.name for expected in session.get_inputs()]

    def run(batch: dict[str, Any]) -> list[list[float]]:
        zeros = batch["input_ids"] * 0
        rows: list[list[float]] = session.run(None, {n: batch.get(n, zeros).astype("int64") for n in names})[0].tolist()
        return rows

    return run


def torch_runtime(folder: Path, device: str) -> Runtime:
    import torch
    from transformers import AutoModelForSequenceClassification

    model = AutoModelForSequenceClassification.from_pretrained(folder, use_safetensors=True, trust_remote_code=False)
    is_halved = device == "cpu" and has_fast_bfloat16()
    model = model.eval().requires_grad_(False).to(device, torch.bfloat16 if is_halved else torch.float32)

    def run(batch: dict[str, Any]) -> list[list[float]]:
        with torch.inference_mode():
            given = {name: torch.from_numpy(ids).to(device) for name, ids in batch.items()}
            rows: list[list[float]] = model(**given).logits.tolist()
        return rows

    def run_singly(batch: dict[str, Any]) -> list[list[float]]:
        """Run rows one at a time. In 16 bits, a score would depend on its batch, and so on how a stream is cut."""
        kept = batch["attention_mask"].astype(bool)
        return [run({name: ids[row][mask][None] for name, ids in batch.items()})[0] for row, mask in enumerate(kept)]

    return run_singly if is_halved else run


def has_fast_bfloat16() -> bool:
    """Whether the CPU has instructions for bfloat16, without which it is several times slower than float32."""
    import torch

    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Model(NamedTuple):
    name: str
    """On the hub, or a folder."""
    supported_label: int | str | None = None
    device: str | None = None
    revision: str | None = None
    """A commit on the hub. Without one, it is the newest."""


class Logits(NamedTuple):
    entailment: float
    neutral: float
    contradiction: float


def require_runtime() -> None:
    if not find_spec("transformers") or not (find_spec("torch") or find_spec("onnxruntime")):
        raise missing_extra("the entailment model", "nli")


def load_classifier(model: Model) -> Classifier:
    with _LOADING:
        if model not in _LOADED:
            try:
                _LOADED[model] = Classifier(Path(model.name) if os.path.isdir(model.name) else _download(model), model)
            except InputError:
                raise
            except Exception as error:  # the hub client and each file format have error types of their own
                cause = str(error).strip().partition("\n")[0]
                raise InputError(
                    f'the model "{model.name}" could not be loaded ({cause}); '
                    "give a hub name or a folder with its files"
                ) from error
        return _LOADED[model]


class Classifier:
    def __init__(self, folder: Path, model: Model) -> None:
        from transformers import AutoTokenizer

        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        self._columns = label_columns(config.get("id2label") or _UNNAMED, model.supported_label, folder)
        self._runtime = _runtime(folder, model.device)
        self._remembered: OrderedDict[tuple[str, str], Logits] = OrderedDict()
        self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self._max_tokens = min(_MAX_TOKENS, self._tokenizer.model_max_length)
        # Tokenizers are not safe to share, and one run already uses every core.
        self._running = threading.Lock()

    def classify(self, pairs: Sequence[tuple[str, str]]) -> list[Logits]:
        """The logits for each premise and hypothesis. A pair that is too long is run in parts, never cut off."""
        with self._running:
            found = {pair: self._remembered.pop(pair) for pair in dict.fromkeys(pairs) if pair in self._remembered}
            parts = {pair: self._encode(*pair) for pair in pairs if pair not in found}
            logits = iter(self._run([encoded for grid in parts.values() for row in grid for encoded in row]))
            for pair, grid in parts.items():
                # Any part of the premise may entail a part of the hypothesis, and every part of that must be entailed.
                found[pair] = min([max([next(logits) for _ in row], key=margin) for row in grid], key=margin)
            self._remembered.update(found)
            while len(self._remembered) > _MOST_REMEMBERED:
                self._remembered.popitem(last=False)
        return [found[pair] for pair in pairs]

    def _encode(self, premise: str, hypothesis: str) -> list[list[Any]]:
        """A row for each part of the hypothesis, holding it with each part of the premise."""
        premise, hypothesis = (text.encode("utf-8", "replace").decode() for text in (premise, hypothesis))
        encoded = self._tokenize(premise, hypothesis)
        if len(encoded["input_ids"]) <= self._max_tokens:
            return [[encoded]]
        room = self._max_tokens // 2 - 4
        premises = list(self._pieces(premise, room))
        return [[self._tokenize(piece, part) for piece in premises] for part in self._pieces(hypothesis, room)]

    def _tokenize(self, *texts: str) -> Any:
        # "[SEP]" in a claim is text, not a separator.
        return self._tokenizer(*texts, split_special_tokens=True, verbose=False)

    def _pieces(self, text: str, room: int) -> Iterator[str]:
        if len(text) < 2 or len(self._tokenize(text)["input_ids"]) <= room:
            yield text
            return
        middle = max(text.rfind(" ", len(text) // 4, len(text) // 2), 0) or len(text) // 2
        yield from self._pieces(text[:middle], room)
        yield from self._pieces(text[middle:], room)

    def _run(self, encoded: list[Any]) -> list[Logits]:
        found: dict[int, Logits] = {}
        for batch in _batches([len(item["input_ids"]) for item in encoded]):
            padded = self._tokenizer.pad([encoded[place] for place in batch], return_tensors="np", verbose=False)
            for place, row in zip(batch, self._runtime(dict(padded)), strict=True):
                if not all(map(isfinite, row)):
                    raise GuardrailError("the entailment model's output is not a number")
                found[place] = Logits(*(-inf if column is None else row[column] for column in self._columns))
        return [found[place] for place in range(len(encoded))]


def label_columns(
    labels: Mapping[str, str], supported: int | str | None, folder: Path
) -> tuple[int, int | None, int | None]:
    """Where the model puts entailment, neutral and contradiction. With two labels, the other one counts as neutral."""
    columns = {str(label).lower(): int(column) for column, label in labels.items()}
    fault = f"{folder / 'config.json'}: id2label has {', '.join(list(columns)[:5])}"

    def column(*starts: str) -> int | None:
        return next((place for label, place in columns.items() if label.startswith(starts)), None)

    entailment, contradiction = column("entail", "support"), column("contradict", "refute")
    if supported is not None:
        entailment = supported if isinstance(supported, int) else columns.get(supported.lower())
        if entailment not in columns.values() or entailment == contradiction:
            raise InputError(f"{fault}; supported_label={supported!r} must be the name or number of one of them")
    if entailment is None and len(columns) == 2:
        raise InputError(f"{fault}; say which one means supported, as in Entailment(model, supported_label=1)")
    if entailment is None or len(columns) not in (2, 3) or (len(columns) == 3 and contradiction is None):
        raise InputError(f"{fault}; use a model with two labels, or with entailment, neutral and contradiction")
    neutral = next((place for place in columns.values() if place not in (entailment, contradiction)), None)
    return entailment, neutral, contradiction


def margin(logits: Logits) -> float:
    return logits.entailment - max(logits.neutral, logits.contradiction)


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Group rows of like length, because padding costs as much as text."""
    batch: list[int] = []
    for place in sorted(range(len(lengths)), key=lengths.__getitem__):
        length = lengths[place]
        if batch and (length * (len(batch) + 1) > _BATCH_TOKENS or length > lengths[batch[0]] * _MAX_PADDING):
            yield batch
            batch = []
        batch.append(place)
    if batch:
        yield batch


def _runtime(folder: Path, device: str | None) -> Runtime:
    exported = next((folder / name for name in _ONNX_FILES if (folder / name).is_file()), None)
    has_tensors = any(folder.glob("*.safetensors"))
    if exported and find_spec("onnxruntime") and not (has_tensors and is_torch_faster(device)):
        return onnx_runtime(exported, device)
    if not has_tensors:
        raise InputError(
            f"{folder} has no model.safetensors or model.onnx; pickled weights can run code, so convert them"
        )
    if not find_spec("torch"):
        raise missing_extra("a model without ONNX weights", "nli")
    return torch_runtime(folder, device_for(device))


def _download(model: Model) -> Path:
    """Fetch one set of weights, and neither code nor pickles."""
    from huggingface_hub import snapshot_download

    formats = [["model*.safetensors"]]
    if find_spec("onnxruntime"):
        exported = [*_ONNX_FILES, *(f"{file}?data" for file in _ONNX_FILES)]
        formats.insert(1 if is_torch_faster(model.device) else 0, exported)
    for patterns in formats:
        folder = Path(snapshot_download(model.name, revision=model.revision, allow_patterns=[*_TEXT_FILES, *patterns]))
        if any(any(folder.glob(each)) for each in patterns):
            break
    return folder
