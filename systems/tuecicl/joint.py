"""The joint models: a small network over the other models' frozen states, computed once."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
from pydantic import PositiveInt
from safetensors.torch import load_file, save_file
from torch import Tensor

from common.data.boundaries import WHOLE_TEXT, Boundaries
from common.data.document import Document, labels_of, texts_of, with_dev
from common.lm.batching import padded_batches
from common.progress import progress
from common.training.classifying import macro_f1_error, train_classifier
from common.training.loop import Schedule, seeded
from common.training.saved import WEIGHTS_FILE
from common.training.tagging import Tokens, find_boundaries, train_tagger
from systems.base import (
    BoundaryFinder,
    Classifier,
    Predictions,
    System,
    SystemConfig,
    count_classes,
)
from systems.tuecicl.features import FeatureClassifier, FeatureConfig
from systems.tuecicl.networks import JointNetwork
from systems.tuecicl.recurrent import LstmClassifier, LstmTagger, RecurrentConfig

_WORDS_PER_PASS = 8192


class _JointConfig(SystemConfig):
    characters: RecurrentConfig
    words: RecurrentConfig
    width: PositiveInt
    dropout: float = 0.2
    schedule: Schedule


class JointClassifierConfig(_JointConfig):
    parts: ClassVar = {
        "characters": "tuecicl-char",
        "words": "tuecicl-word",
        "features": "tuecicl-features",
    }
    features: FeatureConfig

    def pretrained_models(self) -> dict[str, float]:
        return self.features.pretrained_models()


class JointTaggerConfig(_JointConfig):
    parts: ClassVar = {"characters": "tuecicl-char-tagger", "words": "tuecicl-word-tagger"}


class _Joint[ConfigT: _JointConfig](System[ConfigT]):
    part_types: ClassVar[Sequence[type[System[Any]]]]

    def _new_parts(self) -> list[Any]:
        return [
            kind(name, getattr(self.config, field).replace(seed=self.config.seed), **self.options)
            for (field, name), kind in zip(self.config.parts.items(), self.part_types, strict=True)
        ]

    def _fit_parts(self, train_set: Sequence[Document], dev: Sequence[Document]) -> None:
        self.parts: list[Any] = [self.fit_part(part, train_set, dev) for part in self._new_parts()]
        fitted = zip(self.config.parts, self.parts, strict=True)
        self.config = self.config.replace(**{field: part.config for field, part in fitted})

    def _build(self, classes: int) -> None:
        widths = [part.network.head.in_features for part in self.parts]
        self.network = JointNetwork(widths, self.config.width, self.config.dropout, classes)
        self.network.to(self.runtime.device).eval()

    def write_state(self, folder: Path) -> None:
        save_file(self.network.state_dict(), folder / WEIGHTS_FILE)
        for field, part in zip(self.config.parts, self.parts, strict=True):
            (folder / field).mkdir()
            part.write_state(folder / field)

    def read_state(self, folder: Path) -> None:
        self.parts = self._new_parts()
        for field, part in zip(self.config.parts, self.parts, strict=True):
            part.read_state(folder / field)
        weights = load_file(folder / WEIGHTS_FILE)
        self._build(len(weights["head.bias"]))
        self.network.load_state_dict(weights)


class JointClassifier(_Joint[JointClassifierConfig], Classifier[JointClassifierConfig]):
    config_type = JointClassifierConfig
    part_types = (LstmClassifier, LstmClassifier, FeatureClassifier)

    def _states(self, texts: Sequence[str]) -> tuple[Tensor, list[bool]]:
        # The features go first: loading GPT-2 is the peak, and should not add to the LSTMs' use.
        results = [part.states(texts) for part in reversed(self.parts)]
        states, truncated = zip(*reversed(results), strict=True)
        return torch.cat(states, dim=1), [any(cuts) for cuts in zip(*truncated, strict=True)]

    def fit(self, train_set: Sequence[Document], dev: Sequence[Document] = ()) -> None:
        classes = count_classes(train_set, dev)
        self._fit_parts(train_set, dev)
        train_set, dev = with_dev(train_set, dev, self.config.schedule.held_out_share)
        documents = [*train_set, *dev]
        states, _ = self._states(texts_of(documents))
        with seeded(self.config.seed):
            self._build(classes)
            train_classifier(
                self.network,
                self.config.schedule,
                lambda batch: self.network(states[batch]),
                [1] * len(documents),
                labels_of(documents),
                len(train_set),
                _WORDS_PER_PASS,
                macro_f1_error,
            )

    @torch.no_grad()
    def predict(self, texts: Sequence[str]) -> Predictions:
        states, truncated = self._states(texts)
        return Predictions(self.network(states).softmax(-1).cpu().numpy(), truncated)


def word_means(states: Tensor, owners: Tensor, words: int) -> Tensor:
    """The mean state of each word's tokens; zeros for a word that was cut off."""
    totals = torch.zeros(words, states.shape[1]).index_add_(0, owners, states.cpu())
    return totals / torch.bincount(owners, minlength=words).clamp_min(1)[:, None]


class JointTagger(_Joint[JointTaggerConfig], BoundaryFinder[JointTaggerConfig]):
    config_type = JointTaggerConfig
    part_types = (LstmTagger, LstmTagger)
    takes_extra_texts = True

    def _batches(self, texts: Sequence[str]) -> list[list[int]]:
        return padded_batches([len(text) + 1 for text in texts], self.parts[0].tokens_per_pass)

    @torch.no_grad()
    def _read(self, texts: Sequence[str]) -> list[Tokens]:
        """One row per word, in half precision."""
        read = [[part.read(text) for text in texts] for part in self.parts]
        states = [
            p.network([t.inputs for t in tokens])
            for p, tokens in zip(self.parts, read, strict=True)
        ]
        joined = []
        for views, by_part in zip(zip(*read, strict=True), zip(*states, strict=True), strict=True):
            words = 1 + max(int(view.words[-1]) for view in views)
            means = [
                word_means(s, view.words, words) for s, view in zip(by_part, views, strict=True)
            ]
            truncated = any(view.truncated for view in views)
            joined.append(
                Tokens(
                    torch.cat(means, 1).half(), torch.arange(words), views[0].last_word, truncated
                )
            )
        return joined

    def _tag(self, texts: list[Tensor]) -> list[Tensor]:
        return list(self.network(torch.cat(texts)).split([len(text) for text in texts]))

    def _examples(self, documents: Sequence[Document]) -> list[tuple[Tokens, int]]:
        texts, labels = texts_of(documents), labels_of(documents)
        return [
            (tokens, labels[index])
            for batch in self._batches(texts)
            for index, tokens in zip(batch, self._read([texts[i] for i in batch]), strict=True)
        ]

    def fit(self, train_set: Sequence[Document], dev: Sequence[Document] = ()) -> None:
        self._fit_parts(train_set, dev)
        schedule, mixed_texts = (
            self.config.schedule,
            [d for d in train_set if d.source != WHOLE_TEXT],
        )
        examples, held_out = map(
            self._examples, with_dev(mixed_texts, dev, schedule.held_out_share, stratified=False)
        )
        with seeded(self.config.seed):
            self._build(classes=2)
            train_tagger(self.network, schedule, self._tag, examples, held_out, _WORDS_PER_PASS)

    def predict(self, texts: Sequence[str]) -> Boundaries:
        rows: dict[int, tuple[Any, ...]] = {}
        with progress("predicting", len(texts), "text") as bar:
            for batch in self._batches(texts):
                found = find_boundaries(
                    self._tag, self._read([texts[i] for i in batch]), _WORDS_PER_PASS
                )
                rows.update(zip(batch, zip(*found, strict=True), strict=True))
                bar.update(len(batch))
        return Boundaries(*zip(*(rows[index] for index in sorted(rows)), strict=True))
