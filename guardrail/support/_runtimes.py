"""The two ways to run a model: each takes a batch of tokens and gives a row of logits for each pair."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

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
    if model.config.model_type == "deberta-v2" and getattr(model.config, "share_att_key", False):
        _project_positions_once(model.deberta.encoder)

    def run(batch: dict[str, Any]) -> list[list[float]]:
        with torch.inference_mode():
            rows: list[list[float]] = model(**{n: torch.from_numpy(ids) for n, ids in batch.items()}).logits.tolist()
        return rows

    return run


def _project_positions_once(encoder: Any) -> None:
    """DeBERTa projects the same 512 position vectors in each layer of each run, which is 40% of the work on a claim."""
    if (positions := encoder.get_rel_embedding()) is None:
        return
    encoder.get_rel_embedding = lambda: positions
    for layer in encoder.layer:
        for projection in (layer.attention.self.query_proj, layer.attention.self.key_proj):
            projection.forward = _remembering(projection.forward, positions.unsqueeze(0))


def _remembering(project: Callable[[Any], Any], constant: Any) -> Callable[[Any], Any]:
    projected = project(constant)

    def forward(given: Any) -> Any:
        is_constant = given.data_ptr() == constant.data_ptr() and given.shape == constant.shape
        return projected if is_constant else project(given)

    return forward
