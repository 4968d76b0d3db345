"""LLMixtic as a system: extract the features, then train or run the head."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import torch
from pydantic import Field
from safetensors.torch import load_file, save_file
from torch import Tensor

from common.data.document import Document, labels_of, texts_of, with_dev
from common.lm.revisions import pin
from common.lm.scorer import Scorer
from common.training.classifying import train_classifier
from common.training.loop import Schedule, in_batches, seeded
from common.training.saved import WEIGHTS_FILE, check_identities, write_identities
from systems.base import Classifier, Predictions, SystemConfig, count_classes
from systems.genaios.features import DEFINITIONS, Feature, feature_columns, feature_request
from systems.genaios.head import Head


class LLMixticConfig(SystemConfig):
    models: tuple[str, ...] = Field(min_length=1)
    features: tuple[Feature, ...] = Field(default=tuple(DEFINITIONS), min_length=1)
    """Columns go model by model, and within a model in this order."""
    max_tokens: int = Field(default=512, ge=3)
    bits: Literal[0, 4, 8] = 0
    input_norm: bool = True
    """Normalise each token's features. Never done with under three, which it would erase."""
    mask_padding: bool = False
    schedule: Schedule

    def pretrained_models(self) -> dict[str, float]:
        return dict.fromkeys(self.models, (self.bits or 16) / 8)


class LLMixtic(Classifier[LLMixticConfig]):
    config_type = LLMixticConfig
    characters_per_step = 5_000_000
    head: Head

    def extract(self, texts: Sequence[str]) -> tuple[list[Tensor], list[bool]]:
        """Each text's (tokens, features), and whether it was cut. One model is loaded at a time."""
        config = self.config
        columns: dict[str, list[Tensor]] = {}
        for model in dict.fromkeys(config.models):
            request = feature_request(
                model, config.models[0], config.max_tokens, config.bits or None
            )
            columns[model], truncated = [], []
            for tokens in Scorer(request, self.runtime, cache=self.cache).score(texts):
                columns[model].append(feature_columns(tokens, config.features))
                truncated.append(tokens.truncated)
        by_text = zip(*(columns[model] for model in config.models), strict=True)
        return [torch.cat(parts, dim=1) for parts in by_text], truncated

    def _new_head(self, classes: int) -> Head:
        config = self.config
        width = len(config.models) * len(config.features)
        return Head(
            width,
            classes,
            config.max_tokens - 1,
            input_norm=config.input_norm and width >= 3,
            mask_padding=config.mask_padding,
        ).to(self.runtime.device)

    def fit(self, train_set: Sequence[Document], dev: Sequence[Document] = ()) -> None:
        classes = count_classes(train_set, dev)
        self.config = self.config.replace(models=tuple(map(pin, self.config.models)))
        train_set, dev = with_dev(train_set, dev, self.config.schedule.held_out_share)
        documents, count = [*train_set, *dev], len(train_set)
        features, _ = self.extract(texts_of(documents))

        def forward(batch: list[int]) -> Tensor:
            with self.runtime.autocast(self.head.training):
                logits: Tensor = self.head([features[index] for index in batch])
            return logits

        with seeded(self.config.seed):
            self.head = self._new_head(classes)
            train_classifier(
                self.head,
                self.config.schedule,
                forward,
                [self.head.rows] * count + [len(text) for text in features[count:]],
                labels_of(documents),
                count,
                self._rows_per_pass,
            )

    @property
    def _rows_per_pass(self) -> int:
        return 768 if self.runtime.device.type == "cpu" else 16384

    def predict(self, texts: Sequence[str]) -> Predictions:
        features, truncated = self.extract(texts)
        logits = in_batches(
            lambda batch: self.head([features[index] for index in batch]),
            [len(text) for text in features],
            self._rows_per_pass,
        )
        return Predictions(logits.softmax(-1).numpy(), truncated)

    def write_state(self, folder: Path) -> None:
        save_file(self.head.state_dict(), folder / WEIGHTS_FILE)
        write_identities(folder, self.config.models)

    def read_state(self, folder: Path) -> None:
        check_identities(folder, self.config.models)
        weights = load_file(folder / WEIGHTS_FILE)
        self.head = self._new_head(len(weights["classify.bias"])).eval()
        self.head.load_state_dict(weights)
