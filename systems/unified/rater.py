"""Whether a machine wrote some of a window, from the mean features of its stretches.

Generated text is of several kinds: a chat model's has a style, a base model's is too predictable,
and text sampled hot is too surprising. So several linear experts each look for one kind.
"""

from collections.abc import Sequence
from itertools import combinations

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, gelu, pad

from common.progress import progress
from common.settings import Settings
from systems.unified.features import Tokens, as_floats

_MIN_TOKENS = 35  # of a stretch that is not the whole window
_PIECES = 6
_RUNS = [pair for pair in combinations(range(_PIECES + 1), 2) if pair[1] - pair[0] > 1]
_STRETCHES = torch.tensor(sorted(_RUNS, key=lambda pair: pair[0] - pair[1]))  # the whole first
_COST_OF_A_PART = 2.5  # in log-odds, since a window has many
_MACHINE_SHARE = 0.8  # of a stretch that is trained on as a machine's
_STRETCHES_PER_TEXT = 4
_TYPICAL_TOKENS = 120
_BENDS = 8  # hidden units on the statistics
_REACHES = torch.tensor([3, 12, 40, 400])
CLUES = 2 * len(_REACHES)


class RaterSettings(Settings):
    experts: PositiveInt = 4
    restarts: PositiveInt = 6
    """Each finds other experts, and their log-odds are averaged."""
    iterations: PositiveInt = 120
    penalty: PositiveFloat = 0.002
    """L2, on the weights of the statistics."""
    states_penalty: PositiveFloat = 0.25
    """Far stronger: states carry over to new kinds of writing less well than statistics do."""


def _stretches(tokens: int) -> Tensor:
    """(stretches, 2): the first token of each, and the one after its last."""
    spans = _STRETCHES * tokens // _PIECES
    return torch.cat([spans[:1], spans[1:][spans[1:].diff()[:, 0] >= _MIN_TOKENS]])


def _training_stretches(text: Tokens) -> Tensor:
    """The widest that has one author, and a few others."""
    spans = _stretches(len(text.values))
    if text.start < text.stop:
        inside = spans.clamp(text.start, text.stop).diff()[:, 0]
        spans = spans[inside >= _MACHINE_SHARE * spans.diff()[:, 0]]
        spans = spans if len(spans) else torch.tensor([[text.start, text.stop]])
    others = spans[1:][torch.randperm(len(spans) - 1)]
    return torch.cat([spans[:1], others[: _STRETCHES_PER_TEXT - 1]])


def _means(rows: Tensor, spans: Tensor) -> Tensor:
    totals = pad(rows.cumsum(0), (0, 0, 1, 0))
    return (totals[spans[:, 1]] - totals[spans[:, 0]]) / spans.diff()


class Rater(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, settings: RaterSettings, width: int, statistics: int) -> None:
        """`statistics` are the last columns of a token's `width` values."""
        super().__init__()
        self._settings, self._states = settings, width - statistics
        features = as_floats(torch.zeros(1, width), self._states).shape[1]
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        restarts, experts, described = settings.restarts, settings.experts, features - self._states
        self.states = nn.Parameter(torch.randn(self._states, restarts * experts) * 0.02)
        self.statistics = nn.Parameter(torch.randn(described, restarts * experts) * 0.1)
        self.bends = nn.Parameter(torch.randn(described, restarts * _BENDS) * 0.2)
        self.bent = nn.Parameter(torch.randn(restarts, _BENDS, experts) * 0.1)
        self.biases = nn.Parameter(torch.zeros(2, restarts, experts))

    def _projected(self, standardised: Tensor) -> Tensor:
        """The linear step, which may come before or after taking means."""
        states, statistics = standardised[:, : self._states], standardised[:, self._states :]
        scale = (self._settings.penalty / self._settings.states_penalty) ** 0.5
        linear = states @ (self.states * scale) + statistics @ self.statistics
        return torch.cat([linear, statistics @ self.bends], 1)

    def _odds(self, means: Tensor, lengths: Tensor) -> Tensor:
        """(stretches, restarts). They grow slowly with length, as quirks do not average out."""
        blocks = means.split([self.states.shape[1], self.bends.shape[1]], 1)
        linear, bends = (block.unflatten(1, (self._settings.restarts, -1)) for block in blocks)
        experts = linear + torch.einsum("srb,rbe->sre", gelu(bends), self.bent) + self.biases[0]
        confidence = (lengths[:, None] / _TYPICAL_TOKENS) ** 0.25
        return (experts * confidence + self.biases[1]).logsumexp(2)

    @torch.no_grad()
    def _of_spans(self, values: Tensor, spans: Tensor) -> Tensor:
        tokens = self._projected((as_floats(values, self._states) - self.centre) / self.spread)
        return self._odds(_means(tokens, spans), spans.diff()).mean(1)

    def log_odds(self, values: Tensor) -> float:
        odds = self._of_spans(values, _stretches(len(values)))
        return torch.cat([odds[:1], odds[1:] - _COST_OF_A_PART]).logsumexp(0).item()

    def widened(self, values: Tensor, start: int, stop: int) -> tuple[int, int]:
        """A passage takes in what lies before or after it, if that is surely a machine's too."""
        end = len(values)
        sides = torch.tensor([[0, max(1, start)], [min(stop, end - 1), end]])
        before, after = self._of_spans(values, sides) > _COST_OF_A_PART
        return 0 if before else start, end if after else stop

    def with_clues(self, values: Tensor) -> Tensor:
        """Before each token's values, the log-odds of stretches that end or start there."""
        places = torch.arange(len(values))[:, None].expand(-1, len(_REACHES))
        starts = torch.cat([(places - _REACHES).clamp_min(0), places], 1)
        stops = torch.cat([places.clamp_min(1), (places + _REACHES).clamp_max(len(values))], 1)
        odds = self._of_spans(values, torch.stack([starts, stops], 2).flatten(0, 1))
        clues = (odds.view(-1, CLUES).asinh() * 32).clamp(-127, 127).round()
        return torch.cat([clues.to(torch.int8), values], 1)

    def fit(self, texts: Sequence[Tokens], weights: Sequence[float]) -> None:
        rows, total, settings = [], sum(weights), self._settings
        for text, weight in zip(texts, weights, strict=True):
            spans = _training_stretches(text)
            label = torch.full((len(spans), settings.restarts), float(text.start < text.stop))
            share = torch.full((len(spans), 1), weight / len(spans) / total)
            pooled = _means(as_floats(text.values, self._states), spans)
            rows.append((pooled, spans.diff(), label, share))
        means, lengths, labels, shares = map(torch.cat, zip(*rows, strict=True))
        self.centre.copy_(means.mean(0))
        self.spread.copy_(means.std(0) + 1e-3)
        means.sub_(self.centre).div_(self.spread)
        optimiser = torch.optim.LBFGS(
            self.parameters(),
            max_iter=settings.iterations,
            history_size=10,
            line_search_fn="strong_wolfe",
        )

        def loss() -> Tensor:
            optimiser.zero_grad()
            odds = self._odds(self._projected(means), lengths)
            error = binary_cross_entropy_with_logits(odds, labels, shares, reduction="sum")
            penalised = (self.states, self.statistics, self.bends, self.bent)
            error = error + settings.penalty / 2 * sum(w.square().sum() for w in penalised)
            error.backward()
            bar.update()
            return error

        with progress("fitting the rater", None, "step") as bar:
            optimiser.step(loss)
