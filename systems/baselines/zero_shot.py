"""Binoculars and Fast-DetectGPT as detectors. Training only puts their score on a scale of odds."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from common.data.document import Document, labels_of, texts_of
from common.lm.revisions import pin
from common.lm.scorer import Scorer
from common.lm.zero_shot import zero_shot_request, zero_shot_scores
from common.training.saved import check_identities, write_identities
from systems.base import Classifier, Predictions, Rating, SystemConfig, binary, require_two_classes

_LINE_FILE = "line.json"


class ZeroShotConfig(SystemConfig):
    score: Literal["binoculars", "fast_detectgpt"]
    observer: str
    performer: str
    max_tokens: int = Field(default=1024, ge=3)
    """Room for a whole window of words."""

    def pretrained_models(self) -> dict[str, float]:
        return dict.fromkeys((self.observer, self.performer), 4)


class ZeroShotDetector(Classifier[ZeroShotConfig]):
    config_type = ZeroShotConfig
    screens = True

    @cached_property
    def _scorer(self) -> Scorer:
        config = self.config
        request = zero_shot_request(config.observer, config.performer, config.max_tokens)
        return Scorer(request, self.runtime, cache=self.cache)

    def _raw(self, texts: Sequence[str]) -> tuple[list[float], list[bool]]:
        padding_id, scores, truncated = self._scorer.framer.vocabulary.padding_id, [], []
        for tokens in self._scorer.score(texts):
            scores.append(
                (zero_shot_scores(tokens, padding_id) or {}).get(self.config.score, np.nan)
            )
            truncated.append(tokens.truncated)
        return scores, truncated

    def fit(self, train_set: Sequence[Document], dev: Sequence[Document] = ()) -> None:
        from sklearn.linear_model import LogisticRegression

        require_two_classes(self.name, train_set, dev)
        config = self.config
        self.config = config.replace(observer=pin(config.observer), performer=pin(config.performer))
        scores = np.array(self._raw(texts_of(train_set))[0])
        centre, spread = np.nanmean(scores), np.nanstd(scores) or 1
        standard = np.nan_to_num((scores - centre) / spread)[:, None]
        model = LogisticRegression(class_weight="balanced").fit(standard, labels_of(train_set))
        slope = model.coef_.item() / spread
        self._line = [slope, model.intercept_.item() - slope * centre]

    def rate(self, windows: Sequence[str]) -> list[Rating]:
        scores, truncated = self._raw(windows)
        odds = np.nan_to_num(np.polyval(self._line, scores)).tolist()
        passages = [(0, len(window)) for window in windows]
        return [*map(Rating, odds, passages, truncated, strict=True)]

    def predict(self, texts: Sequence[str]) -> Predictions:
        ratings = self.rate(texts)
        return binary([each.log_odds for each in ratings], [each.truncated for each in ratings])

    def write_state(self, folder: Path) -> None:
        (folder / _LINE_FILE).write_text(json.dumps(self._line))
        write_identities(folder, [self.config.observer, self.config.performer])

    def read_state(self, folder: Path) -> None:
        check_identities(folder, [self.config.observer, self.config.performer])
        self._line = json.loads((folder / _LINE_FILE).read_bytes())
