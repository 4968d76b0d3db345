"""Table 2's rows as votes, and their cells, from scores that are ours or the authors'."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from benchmarks.experiment import Origin
from benchmarks.results import Measurement
from common.metrics import auc
from systems.kinit.thresholds import Scores
from systems.kinit.votes import CERTAIN, calibrate, leaves, machine_share, members_of

SUBMITTED = "LLM2S3 (calibrated)"
# Cheap rows first, and each early-stopped run before the one that goes on from its checkpoint.
ROWS = {
    "Binoculars": "Binoculars:fixed",
    "Binoculars (calibrated)": "Binoculars",
    "S3 (calibrated)": "S3",
    "S5 (calibrated)": "S5",
    "Falcon": "Falcon:fixed",
    "Mistral": "Mistral:fixed",
    SUBMITTED: "LLM2S3",
    "LLM2B1": "LLM2B1",
    "Llama-2": "Llama-2:fixed",
    "rFalcon-ES": "rFalcon-ES:fixed",
    "rFalcon": "rFalcon:fixed",
    "rMistral-ES": "rMistral-ES:fixed",
    "rMistral": "rMistral:fixed",
    "rMistral (calibrated)": "rMistral",
    "rMistral1": "rMistral1",
    "rLLM2S3 (calibrated)": "rLLM2S3",
    "rLlama-2-ES": "rLlama-2-ES:fixed",
    "rLlama-2": "rLlama-2:fixed",
    "rLLM2B-ES (calibrated)": "rLLM2B-ES",
    "PLMoE-ES (calibrated)": "PLMoE-ES",
    "PLMoE (calibrated)": "PLMoE",
}
WITH_DIRECTIONS = ("S3 (calibrated)", "S5 (calibrated)", SUBMITTED)


@dataclass(frozen=True)
class Split:
    labels: Sequence[int]
    languages: Sequence[str]
    scores: Callable[[Sequence[str]], Mapping[str, Scores]]
    """Of the members named."""


@dataclass(frozen=True)
class Voting:
    calibration: Split
    splits: Mapping[str, Split]
    certain: float = CERTAIN

    def correct(
        self, row: str, split: Split, *, learn_directions: bool = False
    ) -> NDArray[np.bool_]:
        vote, fitted_on, thresholds = ROWS[row], self.calibration, {}
        if calibrated := members_of(vote, calibrated_only=True):
            thresholds = calibrate(
                fitted_on.scores(calibrated),
                fitted_on.labels,
                fitted_on.languages,
                learn_directions=learn_directions,
            )
        scores = split.scores(members_of(vote))
        share = machine_share(vote, scores, thresholds, split.languages, self.certain)
        return (share > 0.5) == np.greater(split.labels, 0)

    def cells(self, row: str, origin_of: Callable[[str], Origin]) -> Iterator[Measurement]:
        voters = list(leaves(ROWS[row]))
        trained_on_dev = any(leaf.member.startswith(("r", "PLMoE")) for leaf in voters)
        for name, split in self.splits.items():
            origin = marked = origin_of(name)
            if name == "dev" and (trained_on_dev or not all(leaf.cut for leaf in voters)):
                marked = origin.noting("in-sample")
            yield marked.mean("2", row, f"{name} accuracy", self.correct(row, split))
            if len(voters) == 1:
                (scores,) = split.scores([voters[0].member]).values()
                scores = np.nan_to_num(scores, nan=-np.inf)
                source = marked if trained_on_dev else origin
                yield source.estimate("2", row, f"{name} AUC", auc, split.labels, scores)
            if row in WITH_DIRECTIONS:
                correct = self.correct(row, split, learn_directions=True)
                yield marked.mean("directions", row, f"{name} accuracy", correct)
