"""The shipped models as users get them, at their own 1% threshold."""

import random
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from benchmarks.experiment import Origin
from benchmarks.results import Measurement
from benchmarks.runs import code_version
from benchmarks.unified.attacks import ATTACKS, attacked
from benchmarks.unified.samples import JOINED_WORDS, Samples
from common.calibration import DEFAULT_FPR, combined
from common.data.document import Document, data_hash, labels_of, texts_of
from common.data.matching import grouped
from common.data.screening import BASE_MODELS
from common.metrics import auc, tpr_at_fpr
from mgtkit.detector import Detector, open_detector
from systems import registry
from systems.screening import prepare

OURS = ("unified", "unified-fast")
_TOLERATED_RATE = 0.02
_RESAMPLED_DOCUMENTS = 100  # of each source


class Shipped:
    def __init__(self, name: str, dtype: str | None = None) -> None:
        self.name, self._dtype = name, dtype

    @cached_property
    def detector(self) -> Detector:
        return open_detector(registry.SHIPPED_FOLDER / self.name, cache=True, dtype=self._dtype)

    def origin(self, documents: Sequence[Document]) -> Origin:
        runtime = self.detector.system.runtime
        provenance = {
            "signature": self.detector.fingerprint,
            "data_hash": data_hash(documents),
            "device": runtime.device.type,
            "dtype": runtime.dtype_name,
            "commit": code_version(),
        }
        return Origin("measured", "", provenance)

    def column(self, key: str, documents: Sequence[Document]) -> NDArray[Any]:
        rows: list[Any] = self.detector.detect(texts_of(documents))
        return np.array([row[key] for row in rows])

    def flags(self, documents: Sequence[Document]) -> NDArray[Any]:
        return self.column("label", documents)

    def scores(self, documents: Sequence[Document]) -> NDArray[Any]:
        """A text that is not scored ranks last."""
        return np.nan_to_num(self.column("score", documents).astype(float), nan=-np.inf)


def _kind(document: Document) -> str:
    if document.source == "seqxgpt/mixed":
        return "Human opening, machine ending"
    if document.source == "faid/learner essays":
        return "Learner-style essays"
    return f"Stories by {'base' if document.model in BASE_MODELS else 'chat'} models"


def detection(model: Shipped, samples: Samples) -> Iterator[Measurement]:
    texts, name = samples.common(), model.name
    labels, origin = np.array(labels_of(texts)), model.origin(texts)
    flags, scores = model.flags(texts), model.scores(texts)
    yield origin.mean("sealed", name, "machine texts caught", flags[labels == 1])
    humans = samples.humans() if name in OURS else [d for d in texts if not d.label]
    yield model.origin(humans).mean("sealed", name, "human texts flagged", model.flags(humans))
    yield origin.estimate("sealed", name, "AUC", auc, labels, scores)
    best = tpr_at_fpr(labels, scores, DEFAULT_FPR)
    yield origin.exact("sealed", name, "caught at the best 1% threshold", best, len(texts))
    kinds = np.array([_kind(d) if d.label else "" for d in texts])
    for kind in sorted(set(kinds) - {""}):
        caught = flags[kinds == kind]
        yield origin.exact("kinds", f"{kind} ({len(caught)})", name, caught.mean(), len(caught))


def false_positives(model: Shipped, samples: Samples) -> Iterator[Measurement]:
    humans, joined = samples.humans(), list(samples.joined())
    flagged = {str(s[0].source): model.flags(s) for s in grouped(humans, lambda d: d.source)}
    flagged["All"] = np.concatenate(list(flagged.values()))
    flagged[f"{JOINED_WORDS:,} words, joined"] = model.flags(joined)
    flagged[f"{JOINED_WORDS:,} words, resampled"] = np.array([*_resampled(model, humans)])
    origin = model.origin([*humans, *joined])
    for row, flags in flagged.items():
        if model.name == OURS[0]:
            yield origin.exact("humans", row, "texts", len(flags), None)
        yield origin.exact("humans", row, f"{model.name} flags", flags.sum(), len(flags))
        test = binomtest(int(flags.sum()), max(1, len(flags)), _TOLERATED_RATE, "greater")
        yield origin.exact("humans", row, f"{model.name} p (over 2%)", test.pvalue, len(flags))


def _resampled(model: Shipped, humans: Sequence[Document]) -> Iterator[bool]:
    """Long documents drawn from one source's scored windows, since real ones cost so much."""
    system: Any = model.detector.system
    calibration, rng = model.detector.calibration, random.Random(0)
    assert calibration
    for source in grouped(humans, lambda d: d.source):
        windows = [w for d in source for w in prepare(d.text, calibration.languages).windows]
        ratings = system.rate([window.text for window in windows])
        for _ in range(_RESAMPLED_DOCUMENTS):
            order = np.array(rng.sample(range(len(windows)), len(windows)))
            drawn = order[np.cumsum([windows[i].words for i in order]) <= JOINED_WORDS]
            p_values = [calibration.p_value(ratings[i].log_odds, windows[i].words) for i in drawn]
            yield combined(p_values) <= DEFAULT_FPR


def robustness(model: Shipped, samples: Samples) -> Iterator[Measurement]:
    texts, stress, openings = samples.common(), samples.stress(), samples.openings()
    yield model.origin(stress).estimate(
        "sealed", model.name, "OUTFOX AUC", auc, labels_of(stress), model.scores(stress)
    )
    verdicts = model.column("verdict", texts)
    changed = {
        row: model.column("verdict", attacked(texts, attack)) != verdicts
        for row, attack in ATTACKS.items()
    }
    exact, rounded = (Shipped(model.name, dtype) for dtype in ("float32", "bfloat16"))
    for row, own in (("bfloat16 for float32", texts), ("The same, cut to 70 words", openings)):
        changed[row] = exact.column("verdict", own) != rounded.column("verdict", own)
    for row, each in changed.items():
        place = ("changes", f"{row} ({len(each)} texts)", model.name)
        yield model.origin(texts).exact(*place, each.sum(), len(each))
