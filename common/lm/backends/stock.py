"""Any causal model that transformers loads, through its own forward pass, on any device."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

# Some models ban tokens with an infinite logit, which would turn 0 * ln 0 into NaN.
_LOWEST_LOGIT = -1e4


def _centred(weight: Tensor) -> Tensor:
    """The same probabilities from logits near 0. Near -100, as in GPT-2, bfloat16 is coarse."""
    if weight.dtype == torch.float32:
        return weight
    mean = sum(rows.sum(0, dtype=torch.float32) for rows in weight.split(4096)) / len(weight)
    return torch.cat([(rows - mean).to(rows.dtype) for rows in weight.split(4096)])


class StockBackend:
    """Taps the input of the output layer, so that logits can be made a block at a time."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._output_layer = model.get_output_embeddings()
        self._one_token = torch.zeros((1, 1), dtype=torch.long, device=model.device)
        with torch.inference_mode():
            (states,) = self.body([self._one_token[0]], (), for_head=True)
            # Large values, so that a cap on the logits shows as well as a scale.
            probe = torch.linspace(-100, 100, states.shape[-1]).to(states)[None]
            direct, full = self._output_layer(probe).float(), self._through_model(probe).float()
            self._head_is_plain = torch.equal(direct.to(full.device), full)
        layer = self._output_layer
        if self._head_is_plain and type(layer) is torch.nn.Linear and not layer.weight.is_meta:
            layer.weight = torch.nn.Parameter(_centred(layer.weight.detach()), requires_grad=False)

    def _forward(self, swap: Callable[[Tensor], Tensor], **inputs: Any) -> Any:
        hook = self._output_layer.register_forward_pre_hook(lambda _, args: swap(args[0]))
        try:
            return self._model(**inputs, use_cache=False)
        finally:
            hook.remove()

    def body(
        self, sequences: Sequence[Tensor], layers: Sequence[int], *, for_head: bool
    ) -> list[Tensor]:
        token_ids = pad_sequence(list(sequences), batch_first=True).to(self._model.device)
        lengths = torch.tensor([len(sequence) for sequence in sequences])
        real = torch.arange(token_ids.shape[1]) < lengths[:, None]
        head_inputs = []

        def keep(states: Tensor) -> Tensor:
            head_inputs.append(states)
            return states[:, :1]

        output = self._forward(
            keep,
            input_ids=token_ids,
            attention_mask=real.to(token_ids),
            output_hidden_states=bool(layers),
        )
        wanted = [output.hidden_states[layer] for layer in layers] + head_inputs * for_head
        return [states[real.to(states.device)] for states in wanted]

    def head(self, states: Tensor, targets: Tensor) -> Tensor:
        if self._head_is_plain:
            logits: Tensor = self._output_layer(states)
            return logits
        return self._through_model(states).clamp_min(_LOWEST_LOGIT)

    def _through_model(self, states: Tensor) -> Tensor:
        """Let the model's own code scale or cap the logits of these states."""
        logits: Tensor = self._forward(lambda _: states[None], input_ids=self._one_token).logits[0]
        return logits
