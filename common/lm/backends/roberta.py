"""RoBERTa's hidden states on the packed path, straight from its files."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn.functional import layer_norm

from common.lm.backends.kernels import Activation, Linear, attention
from common.lm.backends.packed import Block, Norm, PackedBackend
from common.lm.request import Request
from common.lm.revisions import model_file


class Roberta(PackedBackend):
    def __init__(
        self,
        config: Mapping[str, Any],
        weights: Callable[[str], Tensor],
        request: Request,
        dtype: torch.dtype,
    ) -> None:
        def linear(*layers: str, activation: Activation = "none") -> Linear:
            weight, bias = (
                torch.cat([weights(f"{layer}.{part}").to(dtype) for layer in layers])
                for part in ("weight", "bias")
            )
            return Linear(weight, bias, activation)

        def norm(layer: str) -> Norm:
            own = {
                part: weights(f"{layer}.LayerNorm.{part}").float() for part in ("weight", "bias")
            }
            shape, epsilon = own["weight"].shape, config["layer_norm_eps"]
            return partial(layer_norm, normalized_shape=shape, eps=epsilon, **own)

        words, places, kinds = (
            weights(f"embeddings.{table}_embeddings.weight")
            for table in ("word", "position", "token_type")
        )
        super().__init__(words.to(dtype), None)
        self._places = places[config["pad_token_id"] + 1 :].float() + kinds[0]
        self._heads, self._depth = config["num_attention_heads"], config["num_hidden_layers"]
        self._first_norm, self._final_norm = norm("embeddings"), torch.nn.Identity()
        self._blocks = [
            Block(
                norm(f"{layer}.attention.output"),
                linear(*(f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))),
                linear(f"{layer}.attention.output.dense"),
                norm(f"{layer}.output"),
                linear(f"{layer}.intermediate.dense", activation="gelu"),
                linear(f"{layer}.output.dense"),
            )
            for layer in map("encoder.layer.{}".format, range(max(request.hidden_layers)))
        ]

    @classmethod
    def from_files(
        cls, model: str, config: Mapping[str, Any], request: Request, dtype: torch.dtype
    ) -> Roberta | None:
        if (
            config.get("architectures") != ["RobertaForMaskedLM"]
            or config.get("hidden_act") != "gelu"
            or request.statistics
            or not (path := model_file(model, "model.safetensors"))
        ):
            return None
        with safe_open(path, "pt") as file:
            return cls(config, lambda name: file.get_tensor(f"roberta.{name}"), request, dtype)

    def _embed(self, token_ids: Tensor, positions: Tensor) -> Tensor:
        return self._first_norm(super()._embed(token_ids, positions) + self._places[positions])

    def _split_heads(self, merged: Tensor, positions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        query, key, value = merged.view(len(merged), 3, self._heads, -1).unbind(1)
        return query * query.shape[-1] ** -0.5, key, value

    def _through(
        self, block: Block, states: Tensor, positions: Tensor, lengths: Sequence[int]
    ) -> Tensor:
        """Each norm comes after its sum, and a token sees the whole text."""
        heads = self._split_heads(block.query_key_value(states.to(self._dtype)), positions)
        states += block.attention_output(attention(*heads, lengths, causal=False))
        states = block.attention_norm(states)
        states += block.contract(block.expand(states.to(self._dtype)))
        return block.feed_forward_norm(states)
