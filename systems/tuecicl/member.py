"""A classifier that can also serve as a frozen part of the joint model."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from systems.base import Classifier, Predictions, SystemConfig


class Member[ConfigT: SystemConfig](Classifier[ConfigT]):
    network: Any  # with a linear `head`

    @abstractmethod
    def states(self, texts: Sequence[str]) -> tuple[Tensor, list[bool]]:
        """What the head reads of each text, and whether the text was cut."""

    @torch.no_grad()
    def predict(self, texts: Sequence[str]) -> Predictions:
        states, truncated = self.states(texts)
        logits = self.network.head(states.to(self.runtime.device))
        return Predictions(logits.softmax(-1).cpu().numpy(), truncated)
