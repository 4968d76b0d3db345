"""Matrix products and attention for the CPU, on texts packed end to end with no padding."""

import platform
from collections.abc import Sequence
from functools import cache
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

Activation = Literal["none", "swish", "gelu", "gelu_tanh"]

QUERY_BLOCK = 64
_TYPICAL_ROWS = 512


def prefers_onednn(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available() or platform.machine() not in ("x86_64", "AMD64"):
        return False
    if dtype == torch.float32:  # With AVX2 alone, torch's plain product is a fifth faster.
        return torch.backends.cpu.get_cpu_capability() == "AVX512"
    return dtype == torch.bfloat16 and bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


class Linear:
    """With oneDNN, the weight is laid out once and the activation or product is fused in."""

    def __init__(
        self, weight: Tensor, bias: Tensor | None, activation: Activation = "none"
    ) -> None:
        self._fused = prefers_onednn(weight.dtype)
        self._weight = weight.detach().contiguous()
        if self._fused:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, _TYPICAL_ROWS)
        self._bias = None if bias is None else bias.detach().clone()
        self._activation, _, approximation = activation.partition("_")
        self._approximation = approximation or "none"

    def __call__(self, rows: Tensor) -> Tensor:
        if self._fused:
            result: Tensor = torch.ops.mkldnn._linear_pointwise(
                rows, self._weight, self._bias, self._activation, [], self._approximation
            )
            return result
        result = functional.linear(rows, self._weight, self._bias)
        if self._activation == "gelu":
            return functional.gelu(result, approximate=self._approximation)
        return functional.silu(result, inplace=True) if self._activation == "swish" else result

    def times(self, rows: Tensor, factor: Tensor) -> Tensor:
        if not self._fused:
            return self(rows).mul_(factor)
        result: Tensor = torch.ops.mkldnn._linear_pointwise.binary(
            rows, factor, self._weight, self._bias, "mul"
        )
        return result


@cache
def _future_mask(queries: int, group: int, dtype: torch.dtype) -> Tensor:
    mask = torch.full((queries, queries), -torch.inf, dtype=dtype).triu(1)
    return mask.repeat_interleave(group, dim=0)


def attention(
    query: Tensor, key: Tensor, value: Tensor, lengths: Sequence[int], *, causal: bool
) -> Tensor:
    """Inputs are (tokens, heads, size), the query already scaled; the result is (tokens, width).

    Blocks of queries skip most of the masked half, and run three times as fast as torch's kernel.
    """
    tokens, shared_heads, size = key.shape
    group = query.shape[1] // shared_heads
    dtype = value.dtype
    query = query.view(tokens, shared_heads, group, size).transpose(0, 1)
    key, value = key.transpose(0, 1), value.transpose(0, 1)
    result = torch.empty((tokens, shared_heads, group, size), dtype=dtype)
    first = 0
    for length in lengths:
        for start in range(first, first + length, QUERY_BLOCK):
            stop = min(start + QUERY_BLOCK, first + length)
            queries = query[:, start:stop].reshape(shared_heads, -1, size)
            seen = slice(first, stop if causal else first + length)
            scores = torch.bmm(queries, key[:, seen].contiguous().mT)
            if causal:
                scores[:, :, start - first :].add_(_future_mask(stop - start, group, dtype))
            mixed = torch.bmm(scores.softmax(-1), value[:, seen])
            result[start:stop] = mixed.view(shared_heads, -1, group, size).transpose(0, 1)
        first += length
    return result.view(tokens, -1)
