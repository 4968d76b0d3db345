"""Conformal p-values: how a window's score ranks among those of human windows of its length."""

import bisect
import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from common.errors import MgtkitError
from common.files import write_text
from common.settings import Settings, explain

CALIBRATION_FILE = "calibration.json"
DEFAULT_FPR = 0.01
MIN_TEXTS_PER_BIN = 300
MAX_BINS = 3


class Bin(Settings):
    min_words: int
    scores: tuple[float, ...] = Field(min_length=MIN_TEXTS_PER_BIN)
    """Ascending, one from each human text."""


class Calibration(Settings):
    format_version: Literal[1] = 1
    signature: str
    """Of the model and the reading that gave the scores."""
    languages: tuple[str, ...]
    bins: tuple[Bin, ...] = Field(min_length=1)

    def p_value(self, score: float, words: int) -> float:
        """The chance that a human window scores this high. A tie counts against a flag."""
        fitting = [each for each in self.bins if each.min_words <= words] or self.bins[:1]
        scores = fitting[-1].scores
        return (1 + len(scores) - bisect.bisect_left(scores, score)) / (len(scores) + 1)

    def require_rate(self, fpr: float) -> None:
        if not 0 < fpr <= 0.5:
            raise MgtkitError(
                f"the false-positive rate is a share up to 0.5, such as 0.01, not {fpr}"
            )
        fewest = min(len(each.scores) for each in self.bins)
        if fewest < (needed := texts_needed(fpr)):
            raise MgtkitError(
                f"a false-positive rate of {fpr:g} needs {needed:,} human texts in each length "
                f"bin, and this calibration has {fewest:,}; ask for "
                f"{math.ceil(1e5 / (fewest + 1)) / 1e5:g} or more, or run "
                f"`mgtkit calibrate --fpr {fpr:g}` on {needed:,} texts or more"
            )

    def save(self, folder: Path) -> None:
        write_text(folder / CALIBRATION_FILE, self.model_dump_json() + "\n")


def texts_needed(fpr: float) -> int:
    return max(MIN_TEXTS_PER_BIN, math.ceil(round(1 / fpr, 6)) - 1)


def binned(words: Sequence[int], scores: Sequence[float], fpr: float) -> tuple[Bin, ...]:
    """As many bins as have room for `fpr`. Equal lengths share a bin.

    The last is the largest: long documents have many long windows, and need the finest p-values.
    """
    lengths, needed, edges = sorted(words), texts_needed(fpr), [0]
    size, below = max(needed, len(lengths) // (2 * MAX_BINS - 1)), 0
    while len(edges) < MAX_BINS and below + size <= len(lengths):
        below = bisect.bisect_right(lengths, lengths[below + size - 1])
        if len(lengths) - below < needed:
            break
        edges.append(lengths[below])
    pairs = sorted(zip(scores, words, strict=True))
    return tuple(
        Bin(min_words=low, scores=tuple(score for score, size in pairs if low <= size < high))
        for low, high in pairwise([*edges, lengths[-1] + 1])
    )


def combined(p_values: Sequence[float]) -> float:
    """Simes' rule: one p-value for "any of these windows", however many there are."""
    return min(p * len(p_values) / rank for rank, p in enumerate(sorted(p_values), 1))


def read_calibration(folder: Path, signature: str) -> Calibration | None:
    if not (path := folder / CALIBRATION_FILE).exists():
        return None
    try:
        calibration = Calibration.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise MgtkitError(f"{path} is damaged, or from a newer mgtkit: {explain(error)}") from error
    if calibration.signature != signature:
        raise MgtkitError(
            f"{path} was made for {calibration.signature}, but this model is {signature}; "
            "run `mgtkit calibrate` again"
        )
    return calibration
