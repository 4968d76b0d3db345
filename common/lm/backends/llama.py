"""The Llama family on the packed path, from a loaded model or straight from its files."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor

from common.lm.backends.kernels import Linear
from common.lm.backends.packed import Block, Norm, PackedBackend
from common.lm.request import Request
from common.lm.revisions import model_file

Weights = Callable[[str], Tensor | None]

_NEEDED = ("num_attention_heads", "num_key_value_heads", "rms_norm_eps", "rope_theta")


class Llama(PackedBackend):
    def __init__(
        self, config: Mapping[str, Any], weights: Weights, frequencies: Tensor, request: Request
    ) -> None:
        """Blocks past the last that `request` needs are never read."""
        self._weights, self._epsilon = weights, config["rms_norm_eps"]
        embeddings, head = self._weight("model.embed_tokens"), weights("lm_head.weight")
        head = embeddings if head is None else head
        super().__init__(embeddings, head if request.statistics else None)
        self._size, self._depth = 2 * len(frequencies), config["num_hidden_layers"]
        self._heads = [config["num_attention_heads"], config["num_key_value_heads"]]
        needed = self._depth if request.statistics else max(request.hidden_layers)
        self._blocks = [self._block(f"model.layers.{index}") for index in range(needed)]
        self._final_norm = self._norm("model.norm")
        angles = torch.outer(torch.arange(request.max_tokens).float(), frequencies.float())
        self._rotation = torch.complex(angles.cos(), angles.sin())[:, None]
        del self._weights

    @classmethod
    def from_model(cls, model: Any, request: Request) -> Llama | None:
        config = model.config
        if (
            config.model_type not in ("llama", "mistral", "qwen2")
            or config.hidden_act != "silu"
            or config.rope_parameters["rope_type"] not in ("default", "linear", "llama3")
            or (getattr(config, "sliding_window", None) or request.max_tokens) < request.max_tokens
        ):
            return None
        frequencies = model.model.rotary_emb.inv_freq
        return cls(config.to_dict(), model.state_dict().get, frequencies, request)

    @classmethod
    def from_files(
        cls, model: str, config: Mapping[str, Any], request: Request, dtype: torch.dtype
    ) -> Llama | None:
        """Only a plain Llama in one file. It spares the seconds of importing transformers."""
        if (
            (config.get("model_type"), config.get("hidden_act")) != ("llama", "silu")
            or not all(map(config.get, _NEEDED))
            or any(map(config.get, ("rope_scaling", "rope_parameters", "quantization_config")))
            or config.get("architectures") != ["LlamaForCausalLM"]
            or not (path := model_file(model, "model.safetensors"))
        ):
            return None
        size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
        frequencies = 1 / config["rope_theta"] ** (torch.arange(0, size, 2).float() / size)
        with safe_open(path, "pt") as file:
            names = set(file.keys())
            return cls(
                config,
                lambda name: file.get_tensor(name).to(dtype) if name in names else None,
                frequencies,
                request,
            )

    def _weight(self, layer: str) -> Tensor:
        weight = self._weights(f"{layer}.weight")
        assert weight is not None
        return weight

    def _linear(self, layer: str, activation: Any = "none") -> Linear:
        return Linear(self._weight(layer), self._weights(f"{layer}.bias"), activation)

    def _norm(self, layer: str) -> Norm:
        weight, epsilon, dtype = self._weight(layer).float().clone(), self._epsilon, self._dtype

        def normalise(states: Tensor) -> Tensor:
            length = torch.linalg.vector_norm(states, dim=-1, keepdim=True)
            scale = (length.square_() / states.shape[-1] + epsilon).rsqrt_()
            return torch.mul(states, scale).mul_(weight).to(dtype)

        return normalise

    def _block(self, layer: str) -> Block:
        def merged(part: str) -> Any:
            parts: list[Any] = [self._weights(f"{layer}.self_attn.{x}_proj.{part}") for x in "qkv"]
            if parts[0] is None:
                return None
            # Put each rotary pair side by side, so that rotating is one complex product.
            rotated = torch.cat(parts[:2]).unflatten(0, (-1, 2, self._size // 2))
            return torch.cat([rotated.transpose(1, 2).flatten(0, 2), parts[2]])

        gate = self._linear(f"{layer}.mlp.gate_proj", "swish")
        up = self._linear(f"{layer}.mlp.up_proj")
        return Block(
            self._norm(f"{layer}.input_layernorm"),
            Linear(merged("weight"), merged("bias")),
            self._linear(f"{layer}.self_attn.o_proj"),
            self._norm(f"{layer}.post_attention_layernorm"),
            lambda rows: up.times(rows, gate(rows)),
            self._linear(f"{layer}.mlp.down_proj"),
        )

    def _split_heads(self, merged: Tensor, positions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        heads = merged.view(len(merged), -1, self._size)
        rotated = heads[:, : sum(self._heads)].to(torch.float32, copy=True)
        rotated.view(torch.complex64).mul_(self._rotation[positions])
        query, key = rotated.to(self._dtype).split(self._heads, dim=1)
        return query.mul_(self._size**-0.5), key, heads[:, sum(self._heads) :]
