"""The CPU fast path: texts end to end. The residual stream stays in float32."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from common.lm.backends.kernels import Linear, attention

Norm = Callable[[Tensor], Tensor]

# oneDNN compiles and keeps a kernel for each shape, so row counts are rounded up to share them.
ROW_MULTIPLE = 16
_SHIFT_COLUMNS = 16  # One would do, but odd widths are slow.


class Block(NamedTuple):
    attention_norm: Norm
    query_key_value: Linear
    attention_output: Linear
    feed_forward_norm: Norm
    expand: Callable[[Tensor], Tensor]
    contract: Linear


class PackedBackend(ABC):
    _blocks: list[Block]
    _depth: int
    """Of the whole model, of which `_blocks` may be the first few."""
    _final_norm: Norm

    def __init__(self, embeddings: Tensor, head: Tensor | None) -> None:
        self._dtype, self._embeddings = embeddings.dtype, embeddings.detach()
        if head is not None:
            self._head_weight = head.detach()
            self._head = Linear(functional.pad(head, (0, _SHIFT_COLUMNS), value=1), None)

    def _layer_norm(self, norm: Any) -> Norm:
        weight, bias = (part.detach().float().clone() for part in (norm.weight, norm.bias))
        epsilon, dtype = norm.eps, self._dtype
        return lambda states: functional.layer_norm(states, weight.shape, weight, bias, epsilon).to(
            dtype
        )

    def _embed(self, token_ids: Tensor, positions: Tensor) -> Tensor:
        states: Tensor = self._embeddings[token_ids].float()
        return states

    @abstractmethod
    def _split_heads(self, merged: Tensor, positions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The scaled query, the key and the value, each (tokens, heads, size)."""

    def _through(
        self, block: Block, states: Tensor, positions: Tensor, lengths: Sequence[int]
    ) -> Tensor:
        """It may write over `states`."""
        heads = self._split_heads(block.query_key_value(block.attention_norm(states)), positions)
        states += block.attention_output(attention(*heads, lengths, causal=True))
        return states.add_(block.contract(block.expand(block.feed_forward_norm(states))))

    def body(
        self, sequences: Sequence[Tensor], layers: Sequence[int], *, for_head: bool
    ) -> list[Tensor]:
        tokens = sum(map(len, sequences))
        filler = torch.zeros(-tokens % ROW_MULTIPLE, dtype=torch.long)
        lengths = [*map(len, sequences), len(filler)]
        positions = torch.cat([*(torch.arange(len(sequence)) for sequence in sequences), filler])
        states = self._embed(torch.cat([*sequences, filler]), positions)
        wanted = [*layers, *[self._depth] * for_head]
        kept = {}
        for depth, block in enumerate(self._blocks[: max(wanted)]):
            if depth in wanted:
                kept[depth] = states.clone()
            states = self._through(block, states, positions, lengths)
        kept[max(wanted)] = self._final_norm(states) if max(wanted) == self._depth else states
        return [kept[depth][:tokens] for depth in wanted]

    def head(self, states: Tensor, targets: Tensor) -> Tensor:
        """The target's logit is taken off inside the product, as bfloat16 is fine only near 0."""
        rows, width = states.shape
        padded = functional.pad(states, (0, _SHIFT_COLUMNS, 0, -rows % ROW_MULTIPLE))
        padded[:rows, width] = -(states.float() * self._head_weight[targets]).sum(1)
        return self._head(padded)[:rows]
