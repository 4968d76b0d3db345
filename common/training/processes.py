"""Training in several processes under `accelerate launch`: each takes a share of every batch."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import torch


def is_main_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


class Processes:
    """With one process, every method hands back what it was given."""

    def __init__(self) -> None:
        self.count, self._index = 1, 0
        if int(os.environ.get("WORLD_SIZE", "1")) > 1:
            from accelerate import PartialState, utils

            state = PartialState(cpu=not torch.cuda.is_available())
            self.count, self._index, self._utils = state.num_processes, state.process_index, utils

    def share[T](self, items: Sequence[T]) -> list[T]:
        return list(items[self._index :: self.count])

    def gathered[T](self, items: list[T]) -> list[T]:
        return self._utils.gather_object(items) if self.count > 1 else items

    def from_main(self, value: Any) -> Any:
        return self._utils.broadcast_object_list([value])[0] if self.count > 1 else value

    def sum_gradients(self, weights: Iterable[torch.Tensor]) -> None:
        if self.count > 1:
            for weight in weights:
                own = torch.zeros_like(weight) if weight.grad is None else weight.grad
                weight.grad = self._utils.reduce(own, "sum")
