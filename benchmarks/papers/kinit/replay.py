"""Our thresholds and votes over the scores that the authors published."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.experiment import Origin
from benchmarks.papers.kinit.rows import ROWS, Split, Voting
from benchmarks.results import Measurement
from benchmarks.runs import code_version
from common.data.document import Splits, labels_of, texts_of
from common.data.pinned import PinnedFile, pinned_files
from common.errors import MgtkitError
from common.files import fingerprint
from common.io.jsonl import read_rows
from common.io.tables import column_key
from systems.kinit.languages import PAPER_LANGUAGES, Identifier
from systems.kinit.thresholds import Scores
from systems.kinit.votes import members_of

REPO = "kinit-sk/semeval-2024-task-8-machine-text-detection"
FIELDS = {
    "falcon": {"Falcon": "probs"},
    "mistral": {"Mistral": "probs"},
    "binoculars": {"Binoculars": "probs"},
    "s5": {
        "Likelihood": "ll",
        "Entropy": "entropy",
        "Rank": "rank",
        "Log-rank": "log-rank",
        "Deviation": "llm_deviation",
    },
}
# Only the full replay needs these, so they are not in the manifest.
BLOB_IDS = {
    "binoculars_train": "9d8f1e57dd1b0032fead3039ae716845a2bf074e",
    "falcon_train": "ba19181467b762102db0b3e6aa07725a859d484a",
    "mistral_train": "a05068d24cd08d1219ce4ccb7b4fa760e77bf700",
    "s5_test": "c748a78f413dac6bf1430c02a06da0258c8c3571",
    "s5_train": "40329795e0d0b58852675db4360668ba3c986b6b",
}
REPLAYED_ROWS = [
    row
    for row, vote in ROWS.items()
    if set(members_of(vote)) <= {member for fields in FIELDS.values() for member in fields}
]
_DEV_BLOCK = 500
_DEV_LABELS = (1, 1, 0, 0, 1, 0, 0, 1)
_DEV_LANGUAGES = ("ru", "ru", "ru", "ru", "ar", "ar", "de", "de")
_DEV_CHECK = (
    "The authors' dev scores, without the official files: labels and languages are "
    "model-inferred from row order, and thresholds are fitted on dev alone"
)
_FULL = "The authors' scores, with thresholds fitted on the official train and dev texts"


def _file(name: str) -> PinnedFile:
    path, known = f"predictions/{name}_predictions_probs.jsonl", pinned_files(REPO)
    if name in BLOB_IDS:
        return replace(known[0], path=path, digest=BLOB_IDS[name])
    return next(file for file in known if file.path == path)


def _published(names: Sequence[str], labels: Sequence[int], languages: Sequence[str]) -> Split:
    scores: dict[str, Scores] = {}
    for system, fields in FIELDS.items():
        rows = [row for name in names for _, row in read_rows(_file(f"{system}_{name}").fetch())]
        if len(rows) != len(labels):
            raise MgtkitError(f"{system} has {len(rows):,} scores for {len(labels):,} texts")
        scores |= {
            member: np.array([r[column_key(key)] for r in rows], float)
            for member, key in fields.items()
        }
    scores["Binoculars"] = 1 - scores["Binoculars"]
    return Split(labels, languages, lambda members: {member: scores[member] for member in members})


def dev_check() -> Voting:
    labels, languages = (np.repeat(b, _DEV_BLOCK).tolist() for b in (_DEV_LABELS, _DEV_LANGUAGES))
    dev = _published(["dev"], labels, languages)
    return Voting(dev, {"dev": dev}, certain=1.0)


def full_replay(official: Splits, identifier: Identifier) -> Voting:
    def split(*names: str) -> Split:
        documents = [document for name in names for document in getattr(official, name)]
        languages = identifier.among(texts_of(documents), PAPER_LANGUAGES)
        return _published(names, labels_of(documents), languages)

    return Voting(split("train", "dev"), {"dev": split("dev"), "test": split("test")}, certain=1.0)


def origin_of(voting: Voting) -> Origin:
    digests = [_file(f"{system}_{name}").digest for system in FIELDS for name in voting.splits]
    provenance = {"data_hash": fingerprint(digests), "commit": code_version()}
    return Origin("replayed", _FULL if "test" in voting.splits else _DEV_CHECK, provenance)


def replayed_cells(voting: Voting) -> Iterator[Measurement]:
    origin = origin_of(voting)
    for row in REPLAYED_ROWS:
        yield from voting.cells(row, lambda _: origin)
