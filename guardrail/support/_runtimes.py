"""The two ways to run a model: each takes a batch of tokens and gives a row of logits for each pair."""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

Runtime: TypeAlias = Callable[[dict[str, Any]], list[list[float]]]


def device_for(wanted: str | None) -> str:
    """A GPU where torch sees one, unless the user has chosen."""
    if wanted is not None or not find_spec("torch"):
        return wanted or "cpu"
    import torch

    found = torch.accelerator.current_accelerator(check_available=True)
    return str(found.type) if found else "cpu"


def is_torch_faster(device: str | None) -> bool:
    """Than ONNX Runtime, which wins only in float32 on a CPU."""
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
        """In 16 bits, a score would depend on the rest of its batch, and so on how a stream is cut."""
        kept = batch["attention_mask"].astype(bool)
        return [run({name: ids[row][mask][None] for name, ids in batch.items()})[0] for row, mask in enumerate(kept)]

    return run_singly if is_halved else run


def has_fast_bfloat16() -> bool:
    """Without instructions for it, bfloat16 is several times slower than float32."""
    import torch

    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
