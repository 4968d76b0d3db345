"""Mixtures of linear experts, each of which looks for one kind of generated text."""

from typing import NamedTuple

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, gelu

from common.progress import progress
from common.settings import Settings
from systems.unified.features import DESCRIBED

_TYPICAL_TOKENS = 120
_BENDS = 8  # hidden units on the statistics


class Mixture(Settings):
    experts: PositiveInt = 4
    restarts: PositiveInt = 6
    """Each finds other experts, and their log-odds are averaged."""
    iterations: PositiveInt = 120
    penalty: PositiveFloat = 0.002
    """L2, on the weights of the statistics."""
    states_penalty: PositiveFloat = 0.1
    """Far stronger: states carry over to new kinds of writing less well than statistics do."""


class Stretches(NamedTuple):
    """Training examples, a row each."""

    means: Tensor
    lengths: Tensor
    labels: Tensor
    weights: Tensor


def confidence(lengths: Tensor) -> Tensor:
    """Log-odds grow slowly with length, as a writer's quirks do not average out."""
    return (lengths / _TYPICAL_TOKENS).pow(0.25)


class Experts(nn.Module):
    def __init__(self, settings: Mixture, components: int) -> None:
        """It reads the first `components` columns of a row, and its statistics."""
        super().__init__()
        self._settings = settings
        restarts, experts = settings.restarts, settings.experts
        self.states = nn.Parameter(torch.randn(components, restarts * experts) * 0.02)
        self.statistics = nn.Parameter(torch.randn(DESCRIBED, restarts * experts) * 0.1)
        self.bends = nn.Parameter(torch.randn(DESCRIBED, restarts * _BENDS) * 0.2)
        self.bent = nn.Parameter(torch.randn(restarts, _BENDS, experts) * 0.1)
        self.biases = nn.Parameter(torch.zeros(2, restarts, experts))

    def projected(self, rows: Tensor) -> Tensor:
        """The linear step, which may come before or after taking means."""
        states, statistics = rows[:, : len(self.states)], rows[:, -DESCRIBED:]
        scale = (self._settings.penalty / self._settings.states_penalty) ** 0.5
        linear = states @ (self.states * scale) + statistics @ self.statistics
        return torch.cat([linear, statistics @ self.bends], 1)

    def forward(self, means: Tensor, lengths: Tensor) -> Tensor:
        """Log-odds by restart."""
        blocks = means.split([self.states.shape[1], self.bends.shape[1]], 1)
        linear, bends = (block.unflatten(1, (self._settings.restarts, -1)) for block in blocks)
        experts = linear + torch.einsum("srb,rbe->sre", gelu(bends), self.bent) + self.biases[0]
        return (experts * confidence(lengths[:, None]) + self.biases[1]).logsumexp(2)

    def fit(self, examples: Stretches) -> None:
        settings, shares = self._settings, examples.weights / examples.weights.sum()
        labels = examples.labels.expand(-1, settings.restarts)
        optimiser = torch.optim.LBFGS(
            self.parameters(),
            max_iter=settings.iterations,
            history_size=10,
            line_search_fn="strong_wolfe",
        )

        def loss() -> Tensor:
            optimiser.zero_grad()
            odds = self(self.projected(examples.means), examples.lengths)
            error = binary_cross_entropy_with_logits(odds, labels, shares, reduction="sum")
            penalised = (self.states, self.statistics, self.bends, self.bent)
            error = error + settings.penalty / 2 * sum(w.square().sum() for w in penalised)
            error.backward()
            bar.update()
            return error

        with progress("fitting the rater", None, "step") as bar:
            optimiser.step(loss)
