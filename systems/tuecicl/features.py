"""The feature MLP: TextDescriptives' measures and GPT-2's log-perplexity."""

from collections.abc import Sequence
from pathlib import Path

import torch
from pydantic import PositiveInt
from safetensors.torch import load_file, save_file
from torch import Tensor

from common.data.document import Document, labels_of, texts_of, with_dev
from common.lm.request import Request
from common.lm.revisions import pin
from common.lm.scorer import Scorer
from common.training.classifying import machine_f1_error, train_classifier
from common.training.loop import Schedule, seeded
from common.training.saved import WEIGHTS_FILE
from systems.base import SystemConfig, count_classes
from systems.tuecicl.descriptives import COLUMNS, describe
from systems.tuecicl.member import Member
from systems.tuecicl.networks import FeatureNetwork


class FeatureConfig(SystemConfig):
    model: str
    max_tokens: int = 1022
    max_characters: PositiveInt = 30_000
    """spaCy's memory grows with the text."""
    width: PositiveInt = 256
    schedule: Schedule

    def pretrained_models(self) -> dict[str, float]:
        return {self.model: 4}


class FeatureClassifier(Member[FeatureConfig]):
    network: FeatureNetwork
    config_type = FeatureConfig

    def _scorer(self) -> Scorer:
        """Not kept, so that spaCy gets the memory that GPT-2 had."""
        request = Request(
            models=(self.config.model,),
            statistics=("observed",),
            bos=False,
            eos=False,
            max_tokens=self.config.max_tokens,
        )
        return Scorer(request, self.runtime, cache=self.cache)

    def extract(self, texts: Sequence[str]) -> tuple[Tensor, list[bool]]:
        """The features, and whether any of them is of only the start of each text."""
        cut, log_perplexity, truncated = (
            [text[: self.config.max_characters] for text in texts],
            [],
            [],
        )
        for text, tokens in zip(texts, self._scorer().score(cut), strict=True):
            log_perplexity.append(-float(tokens["observed"].sum()) / max(1, len(tokens.token_ids)))
            truncated.append(tokens.truncated or len(text) > self.config.max_characters)
        measures = torch.from_numpy(describe(cut, use_cache=self.cache))
        return torch.column_stack([measures, torch.tensor(log_perplexity)]), truncated

    def _build(self, classes: int) -> None:
        self.network = FeatureNetwork(len(COLUMNS) + 1, self.config.width, classes)
        self.network.to(self.runtime.device).eval()

    def fit(self, train_set: Sequence[Document], dev: Sequence[Document] = ()) -> None:
        classes = count_classes(train_set, dev)
        self.config = config = self.config.replace(model=pin(self.config.model))
        train_set, dev = with_dev(train_set, dev, config.schedule.held_out_share)
        documents = [*train_set, *dev]
        features, _ = self.extract(texts_of(documents))
        deviation, mean = torch.std_mean(features[: len(train_set)].double(), dim=0, correction=0)
        with seeded(config.seed):
            self._build(classes)
            self.network.mean.copy_(mean)
            self.network.deviation.copy_(deviation.where(deviation > 1e-9, 1))
            train_classifier(
                self.network,
                config.schedule,
                lambda batch: self.network.head(self.network(features[batch])),
                [1] * len(documents),
                labels_of(documents),
                len(train_set),
                len(documents),
                machine_f1_error,
            )

    @torch.no_grad()
    def states(self, texts: Sequence[str]) -> tuple[Tensor, list[bool]]:
        features, truncated = self.extract(texts)
        return self.network(features).cpu(), truncated

    def write_state(self, folder: Path) -> None:
        save_file(self.network.state_dict(), folder / WEIGHTS_FILE)

    def read_state(self, folder: Path) -> None:
        weights = load_file(folder / WEIGHTS_FILE)
        self._build(len(weights["head.bias"]))
        self.network.load_state_dict(weights)
