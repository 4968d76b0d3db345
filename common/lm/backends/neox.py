"""GPT-NeoX, such as Pythia, on the packed path."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from common.lm.backends.kernels import Linear, attention
from common.lm.backends.packed import Block, PackedBackend
from common.lm.request import Request


class NeoX(PackedBackend):
    def __init__(self, model: Any, max_tokens: int) -> None:
        body = model.gpt_neox
        super().__init__(body.embed_in.weight.clone(), model.get_output_embeddings().weight.clone())
        self._heads, self._depth = model.config.num_attention_heads, len(body.layers)
        self._blocks = [
            Block(
                self._layer_norm(layer.input_layernorm),
                Linear(
                    layer.attention.query_key_value.weight, layer.attention.query_key_value.bias
                ),
                Linear(layer.attention.dense.weight, layer.attention.dense.bias),
                self._layer_norm(layer.post_attention_layernorm),
                Linear(layer.mlp.dense_h_to_4h.weight, layer.mlp.dense_h_to_4h.bias, "gelu"),
                Linear(layer.mlp.dense_4h_to_h.weight, layer.mlp.dense_4h_to_h.bias),
            )
            for layer in body.layers
        ]
        self._final_norm = self._layer_norm(body.final_layer_norm)
        angles = torch.outer(torch.arange(max_tokens).float(), body.rotary_emb.inv_freq.float())
        self._rotation = torch.complex(angles.cos(), angles.sin())[:, None]

    @classmethod
    def from_model(cls, model: Any, request: Request) -> NeoX | None:
        config = model.config
        is_plain = (
            config.model_type == "gpt_neox"
            and config.hidden_act == "gelu"
            and config.use_parallel_residual
            and config.rope_parameters["rope_type"] == "default"
        )
        return cls(model, request.max_tokens) if is_plain else None

    def _split_heads(self, merged: Tensor, positions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """In float32: Pythia's attention scores are so large that bfloat16 spoils them."""
        query, key, value = merged.float().view(len(merged), self._heads, 3, -1).unbind(2)
        rotation = self._rotation[positions]
        half = rotation.shape[-1]
        for heads in (query, key):
            turned = torch.complex(*heads[..., : 2 * half].chunk(2, -1)) * rotation
            heads[..., :half], heads[..., half : 2 * half] = turned.real, turned.imag
        return query * query.shape[-1] ** -0.5, key, value

    def _through(
        self, block: Block, states: Tensor, positions: Tensor, lengths: Sequence[int]
    ) -> Tensor:
        """Attention and the feed-forward network both read the block's input."""
        heads = self._split_heads(block.query_key_value(block.attention_norm(states)), positions)
        fed = block.contract(block.expand(block.feed_forward_norm(states)))
        states += block.attention_output(attention(*heads, lengths, causal=True).to(self._dtype))
        return states.add_(fed)
