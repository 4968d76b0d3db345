"""A token's states on their main axes, which also say how unlike the training texts a text is."""

import torch
from torch import Tensor, nn

from systems.unified.features import as_floats


class Components(nn.Module):
    centre: Tensor
    spread: Tensor
    axes: Tensor
    variances: Tensor

    def __init__(self, states: int, statistics: int, count: int) -> None:
        """A token's bytes are its `states`, then its `statistics`."""
        super().__init__()
        self.count, self._states = count, states
        features = as_floats(torch.zeros(1, states + statistics), states).shape[1]
        self.described = features - states
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.register_buffer("axes", torch.zeros(states, count))
        self.register_buffer("variances", torch.ones(count))

    def floats(self, values: Tensor) -> Tensor:
        return as_floats(values, self._states)

    def fit(self, means: Tensor) -> None:
        """`means` of `floats`, one for each training text."""
        self.centre.copy_(means.mean(0))
        self.spread.copy_(means.std(0) + 1e-3)
        states = ((means - self.centre) / self.spread)[:, : self._states]
        variances, axes = torch.linalg.eigh(states.T @ states / len(states))
        self.axes.copy_(axes[:, -self.count :])
        self.variances.copy_(variances[-self.count :].clamp_min(1e-3))

    def reduced(self, floats: Tensor) -> Tensor:
        """The components, then the standardised statistics. It may come before or after means."""
        scaled = (floats - self.centre) / self.spread
        return torch.cat([scaled[:, : self._states] @ self.axes, scaled[:, self._states :]], 1)

    def novelty(self, mean: Tensor) -> Tensor:
        """A Mahalanobis distance: about 0 for a text like the training ones, 1 for a new kind."""
        return (mean[: self.count].square() / self.variances).mean().sqrt() - 1
