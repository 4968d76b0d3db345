"""Guessing a token's statistics from early states, which spares the rest of the language model."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad

from common.lm.batching import Batch
from common.training.loop import Schedule, train
from systems.unified.features import DESCRIBED, as_floats

_PRODUCTS, _SUMS = 256, 128  # hidden units
_SCHEDULE = Schedule(epochs=2, batch_size=6, learning_rate=1.5e-3)
_TOKENS_PER_PASS = 4096
_SAMPLE = 100  # texts


class Guesser(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, states: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(states + DESCRIBED))
        self.register_buffer("spread", torch.ones(states + DESCRIBED))
        self._states = states
        self.before, self.token = (nn.Linear(states, _PRODUCTS + _SUMS) for _ in range(2))
        self.output = nn.Linear(_PRODUCTS + _SUMS, DESCRIBED)

    def forward(self, states: Tensor) -> Tensor:
        """Standardised. Products compare what the last token led one to expect with what came."""
        scaled = (states - self.centre[: self._states]) / self.spread[: self._states]
        before, token = self.before(pad(scaled[:-1], (0, 0, 1, 0))), self.token(scaled)
        products = before[:, :_PRODUCTS] * token[:, :_PRODUCTS]
        sums = gelu(before[:, _PRODUCTS:] + token[:, _PRODUCTS:])
        guesses: Tensor = self.output(torch.cat([products, sums], 1))
        return guesses

    def fit(self, texts: Sequence[Tensor]) -> None:
        """Each token's bytes are its states, then its true statistics."""
        sample = torch.cat([as_floats(text, self._states) for text in texts[:_SAMPLE]])
        self.centre.copy_(sample.mean(0))
        self.spread.copy_(sample.std(0).nan_to_num().clamp_min(0.05))

        def error(text: Tensor) -> Tensor:
            floats = as_floats(text, self._states)
            true = ((floats - self.centre) / self.spread)[:, self._states :]
            return (self.forward(floats[:, : self._states]) - true).square().mean()

        def loss(batch: Batch | range) -> Tensor:
            return torch.stack([error(texts[index]) for index in batch]).sum()

        lengths, checked = [len(text) for text in texts], range(min(_SAMPLE, len(texts)))
        train(self, _SCHEDULE, lengths, loss, lambda: loss(checked).item(), _TOKENS_PER_PASS)
