"""The two ways to run a model: each takes a batch of tokens and gives a row of logits for each pair."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from guardrail.support._shortcuts import pack_weights, trim_deberta

Runtime: TypeAlias = Callable[[dict[str, Any]], list[list[float]]]


def onnx_runtime(file: Path) -> Runtime:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Spinning threads would take the cores from the application between claims.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])
    names = [expected.name for expected in session.get_inputs()]

    def run(batch: dict[str, Any]) -> list[list[float]]:
        zeros = batch["input_ids"] * 0
        rows: list[list[float]] = session.run(None, {n: batch.get(n, zeros).astype("int64") for n in names})[0].tolist()
        return rows

    return run


def torch_runtime(folder: Path) -> Runtime:
    import torch
    from transformers import AutoModelForSequenceClassification

    model = AutoModelForSequenceClassification.from_pretrained(folder, use_safetensors=True, trust_remote_code=False)
    model = model.float().eval().requires_grad_(False)
    pack_weights(model)
    if model.config.model_type == "deberta-v2":
        trim_deberta(model)

    def run(batch: dict[str, Any]) -> list[list[float]]:
        with torch.inference_mode():
            rows: list[list[float]] = model(**{n: torch.from_numpy(ids) for n, ids in batch.items()}).logits.tolist()
        return rows

    return run
