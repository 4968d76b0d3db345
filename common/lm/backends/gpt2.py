"""GPT-2 on the packed path."""

from typing import Any

from torch import Tensor

from common.lm.backends.kernels import Linear
from common.lm.backends.packed import Block, PackedBackend
from common.lm.request import Request


class Gpt2(PackedBackend):
    def __init__(self, model: Any, max_tokens: int) -> None:
        super().__init__(model.transformer.wte.weight.clone(), model.lm_head.weight.clone())
        self._heads, self._depth = model.config.n_head, model.config.n_layer
        self._positions = model.transformer.wpe.weight.detach()[:max_tokens].clone()
        self._blocks = [
            Block(
                self._layer_norm(layer.ln_1),
                Linear(layer.attn.c_attn.weight.T, layer.attn.c_attn.bias),
                Linear(layer.attn.c_proj.weight.T, layer.attn.c_proj.bias),
                self._layer_norm(layer.ln_2),
                Linear(layer.mlp.c_fc.weight.T, layer.mlp.c_fc.bias, "gelu_tanh"),
                Linear(layer.mlp.c_proj.weight.T, layer.mlp.c_proj.bias),
            )
            for layer in model.transformer.h
        ]
        self._final_norm = self._layer_norm(model.transformer.ln_f)

    @classmethod
    def from_model(cls, model: Any, request: Request) -> Gpt2 | None:
        config = model.config
        is_plain = (
            config.model_type == "gpt2"
            and config.activation_function == "gelu_new"
            and config.scale_attn_weights
            and not config.scale_attn_by_inverse_layer_idx
        )
        return cls(model, request.max_tokens) if is_plain else None

    def _embed(self, token_ids: Tensor, positions: Tensor) -> Tensor:
        return super()._embed(token_ids, positions).add_(self._positions[positions])

    def _split_heads(self, merged: Tensor, positions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        query, key, value = merged.view(len(merged), 3, self._heads, -1).unbind(1)
        return query * query.shape[-1] ** -0.5, key, value
