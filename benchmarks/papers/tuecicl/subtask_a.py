"""Table 3: our own runs, and its test column replayed from the authors' predictions."""

from collections.abc import Iterator

import numpy as np

from benchmarks.experiment import Experiment, Origin
from benchmarks.papers.tuecicl.sizes import sizes
from benchmarks.results import Measurement
from benchmarks.runs import code_version
from common.data.document import Track, labels_of
from common.data.official import OfficialFile
from common.data.pinned import pinned_files
from common.errors import DownloadError
from common.files import data_folder
from common.io.jsonl import read_rows
from common.progress import announce

ROWS = {
    "Language features": "tuecicl-features",
    "Word2vec": "tuecicl-word",
    "Character-level": "tuecicl-char",
    "Joint model": "tuecicl-joint",
    "Baseline": "encoder",
}
_PUBLISHED = {
    "Character-level": "*/char-class.jsonl",
    "Word2vec": "*/word2vec-classifier.jsonl",
    "Language features": "*/daniel/p4.jsonl",
    "Joint model": "*/joint-withlang.jsonl",
}


def _test_labels() -> tuple[dict[int | str, int | None], str]:
    official = OfficialFile(Track.MONOLINGUAL, "test")
    if (path := official.find(data_folder())) and not official.count_fault(
        read := official.read(path)
    ):
        return {document.id: document.label for document in read}, "the official labels"
    (copy,) = pinned_files("kmock930/Natural-Language-Processing")
    return dict(enumerate(np.load(copy.fetch()).tolist())), "a third party's copy of the labels"


def replayed_cells() -> Iterator[Measurement]:
    gold, source = _test_labels()
    for row, pattern in _PUBLISHED.items():
        (file,) = pinned_files("cicl-iscl/TueCICL_SemEval2024", pattern)
        predicted = {line["id"]: line["label"] for _, line in read_rows(file.fetch())}
        provenance = {"data_hash": file.digest[:16], "commit": code_version()}
        origin = Origin("replayed", f"The authors' predictions, against {source}", provenance)
        yield origin.mean("3", row, "test accuracy", [predicted[key] == gold[key] for key in gold])


def replay(experiment: Experiment) -> None:
    if experiment.splits(Track.MONOLINGUAL).name == "builtin":
        return
    try:
        for cell in replayed_cells():
            experiment.add(cell)
    except DownloadError as error:
        announce(f"Leaving out the replay: {error}")


def run(experiment: Experiment) -> None:
    splits = experiment.splits(Track.MONOLINGUAL)
    for row, name in ROWS.items():
        is_baseline = row == "Baseline"  # The organisers never stop on dev.
        runs = experiment.train(
            name, splits.train, () if is_baseline else splits.dev, every_seed=not is_baseline
        )
        for column, scored in (("dev accuracy", splits.dev), ("test accuracy", splits.test)):
            origin = experiment.origin(splits, scored, runs)
            correct = np.equal([each.predict(scored) for each in runs], labels_of(scored))
            experiment.add(origin.mean("3", row, column, correct))
        for cell in sizes(origin, "1", row, runs[0]):
            experiment.add(cell)
