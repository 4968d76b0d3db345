"""Every detector on the same few texts, plain and attacked. Those that do not ship are trained."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.experiment import Experiment, Origin
from benchmarks.results import Measurement
from benchmarks.unified.attacks import all_three, attacked
from benchmarks.unified.samples import Samples
from benchmarks.unified.shipped import Shipped
from common.data.document import Document, Splits, Track, labels_of
from common.data.matching import grouped, interleave
from common.data.screening import screening_set
from common.metrics import accuracy, auc, threshold_at_fpr

# The registry's other classifiers are members of `kinit`, or `encoder` on other checkpoints.
TRAINED = (
    *("genaios", "genaios-gpt2", "kinit", "encoder"),
    *("tuecicl-char", "tuecicl-word", "tuecicl-features", "tuecicl-joint"),
    *("lr-tfidf", "lr-read", "layout"),
)
_CHEAP = {"lr-tfidf": 3000, "lr-read": 3000, "layout": 3000}

PerText = Callable[[Sequence[Document]], NDArray[Any]]


def _cells(
    name: str, origin: Origin, texts: Sequence[Document], flags: PerText, scores: PerText
) -> Iterator[Measurement]:
    labels, plain = np.array(labels_of(texts)), scores(texts)
    threshold = threshold_at_fpr(labels, plain, 0.01)
    under_attack = scores(attacked(texts, all_three)) > threshold
    values = {
        "accuracy": accuracy(labels, flags(texts)),
        "AUC": auc(labels, plain),
        "caught at 1%": np.mean(plain[labels == 1] > threshold),
        "attacked: caught": under_attack[labels == 1].mean(),
        "attacked: humans flagged": under_attack[labels == 0].mean(),
    }
    return (origin.exact("detectors", name, *cell, len(texts)) for cell in values.items())


def shipped_row(model: Shipped, samples: Samples) -> Iterator[Measurement]:
    texts = samples.few()
    return _cells(model.name, model.origin(texts), texts, model.flags, model.scores)


def trained_row(name: str, experiment: Experiment, samples: Samples) -> Iterator[Measurement]:
    size = max(experiment.profile.sizes[Track.MONOLINGUAL].train, _CHEAP.get(name, 0))
    train = interleave(grouped(screening_set("train"), lambda d: d.label))[:size]
    texts, (run,) = samples.few(), experiment.train(name, train)
    origin = experiment.origin(Splits("screening", train, [], texts), texts, [run])
    return _cells(
        name,
        origin.noting(f"{len(train):,} training texts"),
        texts,
        run.predict,
        lambda documents: run.outputs(documents)[:, 1],
    )
