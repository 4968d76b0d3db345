"""The state of a training in progress, on disk, so that a killed one resumes exactly."""

import json
import math
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from common.files import staged
from common.lm.batching import Batch
from common.training.processes import is_main_process

SECONDS_BETWEEN_SAVES = 120


@dataclass
class Position:
    step: int = 0
    pending: list[Batch] = field(default_factory=list)
    """The rest of this epoch."""
    errors: list[float] = field(default_factory=list)
    """Of the starting weights, and then at each evaluation."""

    @property
    def lowest(self) -> float:
        return min((error for error in self.errors if not math.isnan(error)), default=math.inf)

    def stopping_point(self, patience: int | None) -> int | None:
        """The evaluation at which `patience` runs out, if it has."""
        lowest, without_gain = self.errors[0], 0
        for number, error in enumerate(self.errors[1:], 1):
            lowest, without_gain = (error, 0) if error < lowest else (lowest, without_gain + 1)
            if without_gain == patience:
                return number
        return None


class Checkpoint:
    def __init__(self, path: Path, *, keep: bool = False) -> None:
        """With `keep`, the last state stays, for a run with more patience to go on from."""
        self._path, self._keep, self._saved_at = path, keep, time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES

    def position(self, patience: int | None) -> Position | None:
        """None also if the saved run went on after one with this patience would have stopped."""
        if not self._path.exists():
            return None
        with safe_open(self._path, "pt") as file:
            saved = Position(**json.loads(file.metadata()["position"]))
        return saved if saved.stopping_point(patience) in (None, len(saved.errors) - 1) else None

    def save(
        self,
        position: Position,
        weights: dict[str, Tensor],
        best: dict[str, Tensor],
        optimiser: torch.optim.Optimizer,
    ) -> None:
        if is_main_process():
            groups = {"weights": weights, "best": best, **optimiser.state_dict()["state"]}
            tensors = {
                f"{group}/{name}": tensor.detach().cpu().contiguous()
                for group, members in groups.items()
                for name, tensor in members.items()
            }
            with staged(self._path) as staging:
                metadata = {"position": json.dumps(vars(position))}
                save_file(tensors | {"random/cpu": torch.get_rng_state()}, staging, metadata)
        self._saved_at = time.monotonic()

    @torch.no_grad()
    def restore(
        self, weights: dict[str, Tensor], best: dict[str, Tensor], optimiser: torch.optim.Optimizer
    ) -> None:
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in load_file(self._path).items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor
        for targets, saved in ((weights, groups["weights"]), (best, groups["best"])):
            for name, target in targets.items():
                target.copy_(saved[name])
        moments = {int(group): members for group, members in groups.items() if group.isdigit()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        torch.set_rng_state(groups["random"]["cpu"])

    def close(self, *state: Any) -> None:
        """Takes the arguments of `save`, when training has ended."""
        if self._keep:
            self.save(*state)
        else:
            self._path.unlink(missing_ok=True)
