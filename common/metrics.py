"""Metrics and their intervals. Higher scores mean machine, which is label 1."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from common.errors import MgtkitError

RESAMPLES = 1000


def accuracy(gold: ArrayLike, predicted: ArrayLike) -> float:
    """With one label per text, this is also micro-F1."""
    return float(np.mean(np.equal(np.asarray(gold), np.asarray(predicted))))


def macro_f1(gold: ArrayLike, predicted: ArrayLike) -> float:
    """The mean over the labels seen in either argument."""
    return float(np.mean([f1(gold, predicted, label) for label in np.union1d(gold, predicted)]))


def f1(gold: ArrayLike, predicted: ArrayLike, label: int) -> float:
    """An undefined F1 counts as 0."""
    is_gold, is_predicted = np.asarray(gold) == label, np.asarray(predicted) == label
    return float(2 * np.sum(is_gold & is_predicted) / max(1, is_gold.sum() + is_predicted.sum()))


def mean_absolute_error(gold: ArrayLike, predicted: ArrayLike) -> float:
    return float(np.mean(np.abs(np.asarray(gold) - np.asarray(predicted))))


def _by_class(gold: ArrayLike, scores: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    is_machine, values = np.asarray(gold) > 0, np.asarray(scores)
    if is_machine.all() or not is_machine.any():
        raise MgtkitError("this metric needs both human and machine texts")
    return np.sort(values[~is_machine]), values[is_machine]


def auc(gold: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a machine text outscores a human one; a tie counts half."""
    human, machine = _by_class(gold, scores)
    beaten = np.searchsorted(human, machine, "left") + np.searchsorted(human, machine, "right")
    return float(beaten.mean() / 2 / len(human))


def threshold_at_fpr(gold: ArrayLike, scores: ArrayLike, fpr: float) -> float:
    """The lowest score that at most `fpr` of the human texts exceed."""
    human, _ = _by_class(gold, scores)
    allowed = int(fpr * len(human) + 1e-9)
    return -np.inf if allowed >= len(human) else float(human[-allowed - 1])


def tpr_at_fpr(gold: ArrayLike, scores: ArrayLike, fpr: float) -> float:
    """The most machine texts that any threshold catches while flagging at most `fpr` of humans."""
    return float(np.mean(_by_class(gold, scores)[1] > threshold_at_fpr(gold, scores, fpr)))


def bootstrap_interval(metric: Callable[..., Any], *columns: ArrayLike) -> tuple[float, float]:
    """A seeded 95% percentile interval of `metric(*columns)`, resampling texts."""
    arrays = [np.asarray(column) for column in columns]
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(arrays[0]), size=len(arrays[0])) for _ in range(RESAMPLES))
    values = []
    for draw in draws:
        with suppress(MgtkitError):  # A small sample can draw a single class.
            values.append(metric(*(array[draw] for array in arrays)))
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)
