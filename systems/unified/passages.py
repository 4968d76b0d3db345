"""Weighing every passage that a machine could have written in a text, in linear time.

A passage's log-odds are its first token's start score, its tokens' evidence and its last
token's end score.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

MIN_TOKENS = 20  # unless the whole text is shorter
_NEVER = -1e4


class Passages(NamedTuple):
    """(texts, tokens). The passage from token a to token b has log-odds opening[a] + closing[b]."""

    opening: Tensor
    closing: Tensor
    gap: Tensor
    """The least b - a, for each text."""

    @classmethod
    def of(cls, scores: Tensor, lengths: Tensor) -> Passages:
        evidence, start, end = scores.unbind(-1)
        total = evidence.cumsum(1)
        padding = torch.arange(scores.shape[1]) >= lengths[:, None]
        closing = (end + total).masked_fill(padding, _NEVER)
        return cls(start - total + evidence, closing, lengths.clamp_max(MIN_TOKENS) - 1)

    def _shifted(self, values: Tensor, direction: int) -> Tensor:
        places = torch.arange(values.shape[1]) + direction * self.gap[:, None]
        return pad(values, (1, 1), value=_NEVER).gather(1, places.clamp(-1, values.shape[1]) + 1)

    def by_end(self) -> Tensor:
        """The log-odds of all the passages that end at each token."""
        return self.closing + self._shifted(self.opening.logcumsumexp(1), -1)

    def by_start(self) -> Tensor:
        return self.opening + self._shifted(self.closing.flip(1).logcumsumexp(1).flip(1), 1)

    def log_odds(self) -> Tensor:
        """Of all the passages together."""
        return self.by_end().logsumexp(1)

    def coverage(self) -> Tensor:
        """Given that there is a passage, the probability that each token is in it."""
        starts, ends = self.by_start().softmax(1), self.by_end().softmax(1)
        return starts.cumsum(1) - ends.cumsum(1) + ends
