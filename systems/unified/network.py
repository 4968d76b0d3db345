"""The network: each token adds evidence for a machine, and may start or end a machine's passage."""

from collections.abc import Sequence

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d, gelu
from torch.nn.utils.rnn import pad_sequence

from common.settings import Settings
from common.training.dropout import dropout

_TOKENS_PER_PRODUCT = 8192


class Shape(Settings):
    width: PositiveInt = 96
    statistics_width: PositiveInt = 32
    reaches: tuple[PositiveInt, ...] = (4, 24)
    """A token also sees the means over this many tokens before it, and after it."""
    dropout: float = Field(default=0.1, ge=0, lt=1)
    scale: float = 0.1


class Network(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, shape: Shape, features: int, statistics: int) -> None:
        super().__init__()
        self._shape, self._columns = shape, [features - statistics, statistics]
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.states = nn.Linear(features - statistics, shape.width)
        self.statistics = nn.Linear(statistics, shape.statistics_width) if statistics else None
        width = shape.width + shape.statistics_width * bool(statistics)
        self.narrow = nn.Linear(width, 32)
        self.context = nn.Linear(32 * (1 + 2 * len(shape.reaches)), 64)
        self.output = nn.Linear(width + 64, 3)
        self.edges = nn.Parameter(torch.zeros(2))

    def standardise_like(self, sample: Tensor) -> None:
        self.centre.copy_(sample.float().mean(0).round())  # Whole, so bfloat16 subtracts exactly.
        self.spread.copy_(sample.float().std(0).nan_to_num().clamp_min(1))

    def _project(self, values: Tensor) -> Tensor:
        dtype = torch.bfloat16 if torch.is_autocast_enabled(values.device.type) else torch.float32
        blocks = (values.to(dtype) - self.centre.to(dtype)).split(self._columns, dim=1)
        layers = zip(
            (self.states, self.statistics), blocks, self.spread.split(self._columns), strict=True
        )
        return torch.cat(
            [
                nn.functional.linear(block, layer.weight / spread, layer.bias)
                for layer, block, spread in layers
                if layer
            ],
            dim=1,
        )

    def forward(self, texts: Sequence[Tensor]) -> Tensor:
        """(texts, longest, 3): each token's evidence, and its scores as a first or last one."""
        lengths, device = [len(text) for text in texts], self.centre.device
        chunks = torch.cat(list(texts)).split(_TOKENS_PER_PRODUCT)
        tokens = gelu(torch.cat([self._project(chunk.to(device)) for chunk in chunks]))
        tokens = dropout(tokens, self._shape.dropout, self.training)
        narrow = pad_sequence(self.narrow(tokens).float().split(lengths), batch_first=True)
        size = torch.tensor(lengths, device=device)
        real = torch.arange(narrow.shape[1], device=device) < size[:, None]
        around = [side for reach in self._shape.reaches for side in _means_around(narrow, reach)]
        context = gelu(self.context(torch.cat([narrow, *around], dim=2)[real]))
        scores = self.output(torch.cat([tokens, context], dim=1)).float()
        scores = scores * scores.new_tensor([self._shape.scale, 1, 1]) - scores.new_tensor(
            [0, 5, 5]
        )
        padded = pad_sequence(scores.split(lengths), batch_first=True)
        padded[:, 0, 1] = self.edges[0]
        padded[torch.arange(len(texts)), size - 1, 2] = self.edges[1]
        return padded


def _means_around(values: Tensor, reach: int) -> tuple[Tensor, Tensor]:
    means = avg_pool1d(nn.functional.pad(values.mT, (reach, reach)), reach, stride=1).mT
    return means[:, : values.shape[1]], means[:, reach + 1 :]
