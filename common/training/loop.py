"""The one training loop: AdamW, an optional linear decay, and the best checkpoint kept."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from common.errors import MgtkitError
from common.lm.batching import Batch, padded_batches
from common.progress import announce, progress
from common.settings import Settings
from common.training.checkpoints import Checkpoint, Position
from common.training.processes import Processes, is_main_process

_BATCHES_PER_POOL = 16  # sorted by length together


class Schedule(Settings):
    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: float = 0.0
    linear_decay: bool = True
    clip: float = Field(default=1.0, ge=0)
    """The largest gradient norm; 0 for no limit."""
    group_by_length: bool = False
    eval_steps: PositiveInt | None = None
    """Steps between evaluations; by default, one epoch. The last step is always evaluated."""
    patience: PositiveInt | None = None
    """Stop after this many evaluations with no gain."""
    held_out_share: float = Field(default=0.05, gt=0, lt=1)
    """The share of the training texts to evaluate on when no dev set is given."""


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed initialisation, shuffling and dropout, and leave the caller's generator as it was."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        yield


def train(
    model: nn.Module,
    schedule: Schedule,
    lengths: Sequence[int],
    summed_loss: Callable[[Batch], Tensor],
    validation_error: Callable[[], float],
    tokens_per_pass: int,
    to_beat: float = math.inf,
    checkpoint: Checkpoint | None = None,
) -> float:
    """Leave the model in eval mode with its best weights, and return their validation error.

    `to_beat` is that of the weights it starts with.
    A batch is run in passes of similar lengths: the same gradient, with little padding.
    """
    trained: dict[str, Tensor] = {n: w for n, w in model.named_parameters() if w.requires_grad}
    steps_per_epoch = math.ceil(len(lengths) / schedule.batch_size)
    steps = schedule.epochs * steps_per_epoch
    optimiser, processes = _optimiser(list(trained.values()), schedule), Processes()
    if processes.count > 1 and is_main_process():
        announce(f"Training in {processes.count} processes")
    best, at = _copy(trained), Position(errors=[to_beat])
    if checkpoint and (saved := checkpoint.position(schedule.patience)):
        checkpoint.restore(trained, best, optimiser)
        at = saved
        announce(f"Resuming from step {at.step:,} of {steps:,}")
    with progress("training", steps - at.step, "step") as bar:
        while at.step < steps and not at.stopping_point(schedule.patience):
            at.pending = at.pending or processes.from_main(_shuffled_epoch(lengths, schedule))
            batch = at.pending.pop(0)
            model.train()
            share = processes.share(batch)
            for part in padded_batches([lengths[index] for index in share], tokens_per_pass):
                torch.autograd.backward(summed_loss([share[i] for i in part]) / len(batch))
            processes.sum_gradients(trained.values())
            if schedule.clip:
                nn.utils.clip_grad_norm_(trained.values(), schedule.clip)
            for group in optimiser.param_groups:
                group["lr"] = schedule.learning_rate * (1 - schedule.linear_decay * at.step / steps)
            optimiser.step()
            optimiser.zero_grad()
            at.step += 1
            bar.update()
            if at.step % (schedule.eval_steps or steps_per_epoch) == 0 or at.step == steps:
                model.eval()
                with torch.no_grad():
                    at.errors.append(processes.from_main(validation_error()))
                # On a plateau of a coarse metric, later weights have learned more.
                if at.errors[-1] <= at.lowest:
                    best = _copy(trained)
                    bar.set_postfix(best=f"{at.lowest:.4f}", at=at.step, refresh=False)
            if checkpoint and checkpoint.is_due:
                checkpoint.save(at, trained, best, optimiser)
    if checkpoint:
        checkpoint.close(at, trained, best, optimiser)
    if at.lowest == math.inf:
        raise MgtkitError("training diverged; lower the learning rate")
    model.eval().load_state_dict(best, strict=False)
    return at.lowest


def _copy(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: weight.detach().clone() for name, weight in weights.items()}


def _optimiser(weights: Sequence[Tensor], schedule: Schedule) -> torch.optim.Optimizer:
    groups = [
        {"params": [w for w in weights if w.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [w for w in weights if w.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=schedule.learning_rate, fused=True)


def _shuffled_epoch(lengths: Sequence[int], schedule: Schedule) -> list[Batch]:
    size, keys, order = schedule.batch_size, torch.tensor(lengths), torch.randperm(len(lengths))
    if not schedule.group_by_length:
        return [batch.tolist() for batch in order.split(size)]
    pools = order.split(size * _BATCHES_PER_POOL)
    batches = [b for pool in pools for b in pool[keys[pool].argsort()].split(size)]
    return [batches[index].tolist() for index in torch.randperm(len(batches))]


def in_batches(
    forward: Callable[[Batch], Tensor], lengths: Sequence[int], tokens_per_pass: int
) -> Tensor:
    """One row per example, in the examples' order, computed in order of length."""
    batches = padded_batches(lengths, tokens_per_pass)
    rows = []
    with torch.no_grad(), progress("predicting", len(lengths), "text") as bar:
        for batch in batches:
            rows.append(forward(batch).cpu())
            bar.update(len(batch))
    return torch.cat(rows)[torch.tensor([index for batch in batches for index in batch]).argsort()]
