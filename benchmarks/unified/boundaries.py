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
from common.data.boundaries import folds, repaired
from common.data.document import Document, Splits, Track, labels_of, texts_of
from common.data.sources import load_splits
from common.training.loop import Schedule
from systems import registry
from systems.profiles import load_profile
from systems.unified.examples import continued_example

DEV, SEQXGPT = "subtask C dev", "SeqXGPT"
TUNING = Schedule(epochs=8, batch_size=16, learning_rate=1e-3, weight_decay=0.1)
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
    texts = load_splits("public", Track.BOUNDARY).train
    return [*map(repaired, texts[: round(len(texts) * samples.scale)])]


def shipped_rows(model: Shipped, samples: Samples) -> Iterator[Measurement]:
    dev = _dev(samples)
    for column, texts in ((DEV, dev), (SEQXGPT, samples.seqxgpt())):
        found = [row["label"] for row in model.detector.boundary(texts_of(texts))]
        yield model.origin(texts).mean("boundary", model.name, column, _errors(found, texts))
    errors = []
    for train, held_out in folds(dev, _FOLDS):
        system: Any = Shipped(model.name).detector.system
        system.tune_locator([*map(continued_example, train)], TUNING)
        errors.append(_errors(system.find_boundaries(texts_of(held_out)).labels, held_out))
    origin = replace(model.origin(dev), note="Tuned on the other four of five grouped folds")
    yield origin.mean("boundary", f"{model.name}, tuned", DEV, np.concatenate(errors))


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
