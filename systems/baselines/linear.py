"""Logistic regression with balanced classes and scikit-learn's other defaults."""

import json
import warnings
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import softmax

from common.data.document import Document, labels_of, texts_of
from common.errors import MgtkitError
from common.training.saved import WEIGHTS_FILE
from systems.base import Classifier, Predictions, SystemConfig, count_classes
from systems.baselines.layout import layout_measures
from systems.baselines.readability_measures import readability_measures

_VOCABULARY_FILE = "vocabulary.json"


def _vectorizer(ngrams: list[str] | None = None) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(ngram_range=(1, 3), vocabulary=ngrams)


class _Regression(Classifier[SystemConfig]):
    @abstractmethod
    def _features(self, texts: Sequence[str]) -> Any: ...

    def _fit_features(self, texts: Sequence[str]) -> Any:
        return self._features(texts)

    def fit(self, train_set: Sequence[Document], dev: Sequence[Document] = ()) -> None:
        # Importing scikit-learn takes seconds, which a prediction can mostly do without.
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        count_classes(train_set, dev)
        self._arrays: dict[str, Any] = {}
        features = self._fit_features(texts_of(train_set))
        # The paper keeps the default of 100 iterations, whether or not they converge.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(class_weight="balanced").fit(features, labels_of(train_set))
        self._arrays |= {"weights": np.ascontiguousarray(model.coef_), "bias": model.intercept_}

    def predict(self, texts: Sequence[str]) -> Predictions:
        logits = self._features(texts) @ self._arrays["weights"].T + self._arrays["bias"]
        if logits.shape[1] == 1:
            logits = np.hstack([np.zeros_like(logits), logits])
        return Predictions(softmax(logits, axis=1), [False] * len(texts))

    def write_state(self, folder: Path) -> None:
        save_file(self._arrays, folder / WEIGHTS_FILE)

    def read_state(self, folder: Path) -> None:
        self._arrays = load_file(folder / WEIGHTS_FILE)


class TfidfRegression(_Regression):
    def _features(self, texts: Sequence[str]) -> Any:
        return self._vectorizer.transform(texts)

    def _fit_features(self, texts: Sequence[str]) -> Any:
        self._vectorizer = _vectorizer()
        try:
            features = self._vectorizer.fit_transform(texts)
        except ValueError as error:
            raise MgtkitError("the training texts have no word of two or more letters") from error
        self._arrays["idf"] = self._vectorizer.idf_
        return features

    def write_state(self, folder: Path) -> None:
        super().write_state(folder)
        ngrams = self._vectorizer.get_feature_names_out().tolist()
        (folder / _VOCABULARY_FILE).write_text(json.dumps(ngrams))

    def read_state(self, folder: Path) -> None:
        super().read_state(folder)
        ngrams = json.loads((folder / _VOCABULARY_FILE).read_bytes())
        self._vectorizer = _vectorizer(ngrams)
        self._vectorizer.idf_ = self._arrays["idf"]


class ReadabilityRegression(_Regression):
    def _features(self, texts: Sequence[str]) -> Any:
        return np.array([readability_measures(text) for text in texts], float)


class LayoutRegression(_Regression):
    def _features(self, texts: Sequence[str]) -> Any:
        return np.array([layout_measures(text) for text in texts], float)
