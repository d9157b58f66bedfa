"""Work that a torch model repeats or throws away on each short input. Leaving it out does not change the logits."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

_USUAL_TOKENS = 128


def pack_weights(model: Any) -> None:
    """Lay each weight matrix out for the CPU once, and not in every multiplication."""
    import torch

    def multiply(weight: Any, bias: Any, given: Any) -> Any:
        return torch.ops.mkldnn._linear_pointwise(given, weight, bias, "none", [], "")

    for layer in model.base_model.modules():
        if type(layer) is torch.nn.Linear:
            try:
                weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight, _USUAL_TOKENS)
                multiply(weight, layer.bias, layer.weight.new_zeros(1, 1, layer.in_features))
            except (AttributeError, RuntimeError):  # not every build of torch has these
                return
            layer.forward = partial(multiply, weight, layer.bias)
            layer.weight = torch.nn.Parameter(torch.empty(0), requires_grad=False)  # it is held once, not twice


def trim_deberta(model: Any) -> None:
    encoder = model.deberta.encoder
    # The classifier reads only the first token.
    last = encoder.layer[-1]
    last.intermediate.register_forward_pre_hook(lambda _, given: (given[0][:, :1],))
    last.output.register_forward_pre_hook(lambda _, given: (given[0], given[1][:, :1]))
    if getattr(model.config, "share_att_key", False) and (positions := encoder.get_rel_embedding()) is not None:
        for layer in encoder.layer:
            _prepare_positions(layer.attention.self, positions)
        encoder.get_rel_embedding = lambda: positions


def _prepare_positions(attention: Any, positions: Any) -> None:
    """Project the relative positions once, and attend only to the distances that an input of its length has."""
    middle = attention.pos_ebd_size

    def set_span(_: Any, given: Any) -> None:
        attention.pos_ebd_size = min(middle, given[0].shape[1])

    def project(plainly: Callable[[Any], Any], projected: Any, given: Any) -> Any:
        if given.data_ptr() != positions.data_ptr():
            return plainly(given)
        return projected[:, middle - attention.pos_ebd_size : middle + attention.pos_ebd_size]

    attention.register_forward_pre_hook(set_span)
    for projection in (attention.query_proj, attention.key_proj):
        projection.forward = partial(project, projection.forward, projection(positions.unsqueeze(0)))
