"""Training a classifier of whole texts."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from common import metrics
from common.lm.batching import Batch
from common.training.checkpoints import Checkpoint
from common.training.loop import Schedule, in_batches, train
from common.training.processes import Processes

Criterion = Callable[[Tensor, Tensor], float]  # of logits and labels; lower is better


def mean_loss(logits: Tensor, labels: Tensor) -> float:
    return cross_entropy(logits, labels).item()


def macro_f1_error(logits: Tensor, labels: Tensor) -> float:
    return 1 - metrics.macro_f1(labels.numpy(), logits.argmax(1).numpy())


def machine_f1_error(logits: Tensor, labels: Tensor) -> float:
    """With several generators there is no one machine class, so all classes count."""
    if logits.shape[1] > 2:
        return macro_f1_error(logits, labels)
    return 1 - metrics.f1(labels.numpy(), logits.argmax(1).numpy(), 1)


def train_classifier(
    model: nn.Module,
    schedule: Schedule,
    forward: Callable[[Batch], Tensor],
    lengths: Sequence[int],
    labels: Sequence[int],
    train_count: int,
    tokens_per_pass: int,
    criterion: Criterion = mean_loss,
    checkpoint: Checkpoint | None = None,
) -> None:
    """`forward` gives the logits of examples by index. Those from `train_count` on are dev."""
    targets = torch.tensor(labels)

    def loss(batch: Batch) -> Tensor:
        logits = forward(batch).float()
        return cross_entropy(logits, targets[batch].to(logits.device), reduction="sum")

    def dev_error() -> float:
        processes, dev = Processes(), range(train_count, len(labels))
        share = processes.share(dev) or [train_count]
        logits = in_batches(
            lambda batch: forward([share[index] for index in batch]),
            [lengths[index] for index in share],
            tokens_per_pass,
        )
        rows = dict(processes.gathered(list(zip(share, logits.float().tolist(), strict=True))))
        return criterion(torch.tensor([rows[index] for index in dev]), targets[train_count:])

    lengths_trained = lengths[:train_count]
    train(model, schedule, lengths_trained, loss, dev_error, tokens_per_pass, checkpoint=checkpoint)
