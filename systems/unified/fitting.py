"""Training the network on random stretches of the examples."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from common.lm.batching import Batch, padded_batches
from common.lm.loading import Runtime
from common.training.loop import Schedule, train
from systems.unified.network import Network
from systems.unified.passages import MIN_TOKENS, Passages

TOKENS_PER_PASS = 8192
CROPPED_SHARE = 0.5
MIN_CROP = 50
PLACE_WEIGHT = 0.3  # of finding the passage, beside telling whether there is one
SMOOTHING = 0.0
TOKEN_WEIGHT = 0.0


class Tokens(NamedTuple):
    values: Tensor
    start: int
    stop: int
    """The machine's tokens; none if `start` is `stop`."""

    def cropped(self) -> "Tokens":
        """Always shortened, since in some corpora only one class keeps its natural ending."""
        length, (chance, first, last) = len(self.values), torch.rand(3).tolist()
        spare = max(0, length - MIN_CROP)
        offset, end = 0, length - int(last * min(spare, 12))
        if chance < CROPPED_SHARE:
            offset = int(first * spare * 0.7) if chance < CROPPED_SHARE / 2 else 0
            end = length - int(last * (spare - offset) * 0.7)
        start, stop = max(self.start, offset), min(self.stop, end)
        if self.start < self.stop and stop - start < MIN_TOKENS:
            return self
        return Tokens(self.values[offset:end], start - offset, max(start, stop) - offset)


def summed_loss(network: Network, texts: Sequence[Tokens]) -> Tensor:
    scores = network([text.values for text in texts])
    sizes = [(len(text.values), text.start, text.stop) for text in texts]
    lengths, starts, stops = torch.tensor(sizes, device=scores.device).T
    passages, is_machine = Passages.of(scores, lengths), starts < stops
    log_odds = passages.log_odds()
    true = passages.opening[is_machine, starts[is_machine]]
    true = true + passages.closing[is_machine, stops[is_machine] - 1]
    targets = is_machine.float() * (1 - SMOOTHING)
    whether = binary_cross_entropy_with_logits(log_odds, targets, reduction="sum")
    loss = whether + PLACE_WEIGHT * (log_odds[is_machine] - true).clamp_min(0).sum()
    if TOKEN_WEIGHT:
        places = torch.arange(scores.shape[1])
        inside = (places >= starts[:, None]) & (places < stops[:, None])
        each = binary_cross_entropy_with_logits(
            scores[..., 0] / network._shape.scale, inside.float(), reduction="none"
        )
        loss = loss + TOKEN_WEIGHT * ((each * (places < lengths[:, None])).sum(1) / lengths).sum()
    return loss


def fit_network(
    network: Network,
    schedule: Schedule,
    texts: Sequence[Tokens],
    dev: Sequence[Tokens],
    runtime: Runtime,
) -> None:
    def loss(batch: Batch) -> Tensor:
        with runtime.autocast(True):
            return summed_loss(network, [texts[index].cropped() for index in batch])

    def dev_error() -> float:
        batches = padded_batches([len(text.values) for text in dev], TOKENS_PER_PASS)
        return sum(summed_loss(network, [dev[i] for i in b]).item() for b in batches) / len(dev)

    train(network, schedule, [len(text.values) for text in texts], loss, dev_error, TOKENS_PER_PASS)
