"""A threshold for each language, which turns a score into a vote."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from systems.kinit.languages import UNKNOWN

Scores = NDArray[np.floating[Any]]  # NaN where a score is undefined, which votes human
Votes = NDArray[np.bool_]


class Threshold(NamedTuple):
    """Machine means `direction * score >= value`. With no value, nothing is machine."""

    value: float | None
    direction: int = 1


Thresholds = dict[str, Threshold]  # by language; the unknown one's serves any that has none


def best_threshold(scores: Scores, is_machine: Votes, *, learn_direction: bool) -> Threshold:
    """The largest TPR - FPR. Ties go to the highest threshold, and to "higher means machine"."""
    best, largest = Threshold(None), 0
    for direction in (1, -1) if learn_direction else (1,):
        machine, human = (np.sort(direction * scores[kind]) for kind in (is_machine, ~is_machine))
        candidates = np.unique(machine)[::-1]
        # TPR - FPR, times both class sizes: whole numbers, so that ties are exact.
        gains = human.searchsorted(candidates) * len(machine)
        gains -= machine.searchsorted(candidates) * len(human)
        if (gain := int(gains.max(initial=0))) > largest:
            best, largest = Threshold(float(candidates[gains.argmax()]), direction), gain
    return best


def fit_thresholds(
    scores: Scores, labels: Sequence[int], languages: Sequence[str], *, learn_direction: bool
) -> Thresholds:
    """The unknown language's is fitted on all texts. A language needs both classes to get one."""
    is_machine, language_of, thresholds = np.greater(labels, 0), np.array(languages), {}
    for language in sorted({*languages, UNKNOWN}):
        rows = ~np.isnan(scores) & ((language_of == language) | (language == UNKNOWN))
        if language == UNKNOWN or len(np.unique(is_machine[rows])) == 2:
            thresholds[language] = best_threshold(
                scores[rows], is_machine[rows], learn_direction=learn_direction
            )
    return thresholds


def apply_thresholds(thresholds: Thresholds, scores: Scores, languages: Sequence[str]) -> Votes:
    own = [thresholds.get(language, thresholds[UNKNOWN]) for language in languages]
    values = [math.inf if each.value is None else each.value for each in own]
    return np.array([each.direction for each in own]) * scores >= np.array(values)
