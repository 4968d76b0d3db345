"""Boundary error on subtask C dev with its artefacts repaired, and on SeqXGPT."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.experiment import Experiment
from benchmarks.results import RECORDED, Measurement, read_results
from benchmarks.unified.samples import Samples
from benchmarks.unified.shipped import Shipped
from benchmarks.unified.takeovers import subtask_c_dev, tune_boundaries
from common.data.boundaries import folds
from common.data.document import Document, Splits, labels_of, texts_of
from systems import registry
from systems.profiles import load_profile

DEV, SEQXGPT = "subtask C dev", "SeqXGPT"
_FOLDS = 5
_RECORDED_TAGGERS = {
    "Character-level": "tuecicl-char-tagger",
    "Word2vec": "tuecicl-word-tagger",
    "Joint model": "tuecicl-joint-tagger",
    "Baseline": "tagger",
}


def _errors(found: Any, documents: Sequence[Document]) -> NDArray[Any]:
    return np.abs(np.subtract(found, labels_of(documents)))


def _dev(samples: Samples) -> list[Document]:
    texts = subtask_c_dev()
    return texts[: round(len(texts) * samples.scale)]


def shipped_rows(model: Shipped, samples: Samples) -> Iterator[Measurement]:
    """The shipped weights were tuned on all of subtask C dev, so each fold tunes them afresh."""
    dev, sealed, errors = _dev(samples), samples.seqxgpt(), []
    system: Any = Shipped(model.name).detector.system
    for train, held_out in folds(dev, _FOLDS):
        tune_boundaries(system, train)
        errors.append(_errors(system.find_boundaries(texts_of(held_out)).labels, held_out))
    origin = model.origin(dev).noting("Five grouped folds of the same texts")
    yield origin.mean("boundary", model.name, DEV, np.concatenate(errors))
    found = [row["label"] for row in model.detector.boundary(texts_of(sealed))]
    yield model.origin(sealed).mean("boundary", model.name, SEQXGPT, _errors(found, sealed))


def control_rows(experiment: Experiment, samples: Samples) -> Iterator[Measurement]:
    """Each is fitted on other texts of the same set, which is its best case."""
    for name in ("length-line", "jelarson"):
        for column, texts in ((DEV, _dev(samples)), (SEQXGPT, samples.seqxgpt())):
            errors = []
            for train, held_out in folds(texts, _FOLDS):
                system: Any = registry.create(name, load_profile("paper"))
                system.fit(train)
                errors.append(_errors(system.predict(texts_of(held_out)).labels, held_out))
            origin = experiment.origin(Splits("public", texts, [], []), texts)
            origin = replace(origin, basis="measured", note="Five grouped folds of the same texts")
            yield origin.mean("boundary", name, column, np.concatenate(errors))


def recorded_rows() -> Iterator[Measurement]:
    """The taggers take long to train, so their cells come from the recorded TueCICL run."""
    columns = {("artefacts", "scored on repaired"): DEV, ("4", "test MAE"): SEQXGPT}
    for cell in read_results(RECORDED / "tuecicl-cpu")[0].measurements:
        if cell.row in _RECORDED_TAGGERS and (column := columns.get((cell.table, cell.column))):
            yield replace(cell, table="boundary", row=_RECORDED_TAGGERS[cell.row], column=column)
