"""What a paper's experiments work with: a profile's data and systems, and a place for results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from benchmarks.results import Basis, Measurement, Results
from benchmarks.runs import Run, code_version
from common.data.document import Document, Sizes, Splits, Track, data_hash
from common.data.sources import load_splits
from common.errors import DownloadError, MissingDataError
from common.metrics import bootstrap_interval
from common.progress import announce
from systems import registry
from systems.profiles import Profile, load_profile


@dataclass(frozen=True)
class Origin:
    """How a value was made: on which data and, if anything was trained, by which runs."""

    basis: Basis
    note: str
    provenance: dict[str, Any]

    def exact(self, table: str, row: str, column: str, value: float, n: int | None) -> Measurement:
        return Measurement(
            table,
            row,
            column,
            self.basis,
            float(value),
            n,
            note=self.note,
            provenance=self.provenance,
        )

    def mean(self, table: str, row: str, column: str, per_text: ArrayLike) -> Measurement:
        """The mean of a (seeds, texts) array; the interval is over texts, the spread over seeds."""
        values = np.atleast_2d(np.asarray(per_text, float))
        return Measurement(
            table,
            row,
            column,
            self.basis,
            float(values.mean()),
            values.shape[1],
            list(bootstrap_interval(np.mean, values.mean(axis=0))),
            float(values.mean(axis=1).std(ddof=1)) if len(values) > 1 else None,
            self.note,
            self.provenance,
        )

    def estimate(
        self, table: str, row: str, column: str, metric: Callable[..., float], *columns: ArrayLike
    ) -> Measurement:
        """`metric(*columns)`, where each column has a value for each text."""
        cell = self.exact(table, row, column, metric(*columns), np.size(columns[0]))
        return replace(cell, interval=list(bootstrap_interval(metric, *columns)))

    def noting(self, remark: str) -> Origin:
        return replace(self, note="; ".join(filter(None, (self.note, remark))))


class Experiment:
    def __init__(self, paper: str, profile: Profile, data: str | None, folder: Path) -> None:
        self.profile = profile
        self.results = Results(paper, profile.name, profile.smoke_test, folder)
        self._source = data or profile.data
        self._fallback = None if data else profile.fallback_data
        self._splits: dict[Track, Splits] = {}
        self._paper_profile = load_profile("paper")

    def splits(self, track: Track) -> Splits:
        if track not in self._splits:
            try:
                self._splits[track] = load_splits(
                    self._source, track, self.profile.sizes.get(track)
                )
            except DownloadError as error:
                if self._fallback is None:
                    raise
                announce(f"{error}\nUsing the {self._fallback} sample instead.")
                self._source, self._fallback = self._fallback, None
                return self.splits(track)
        return self._splits[track]

    def spare(self, track: Track) -> list[Document]:
        """Training texts that the profile's size leaves out, and that share no original with it."""
        used = self.splits(track).train
        if track not in self.profile.sizes:
            return []
        groups, more = {d.group for d in used} - {None}, Sizes(4 * len(used), 0, 0)
        rest = load_splits(self._source, track, more).train[len(used) :]
        return [document for document in rest if document.group not in groups]

    def available(self, track: Track) -> Splits | None:
        try:
            return self.splits(track)
        except MissingDataError as error:
            announce(f"Leaving out {track}: {error}")
            return None

    def train(
        self,
        name: str,
        train: Sequence[Document],
        dev: Sequence[Document] = (),
        *,
        every_seed: bool = False,
        **changes: Any,
    ) -> list[Run]:
        """`dev` picks the checkpoint only in a profile that follows the papers in that."""
        dev = dev if self.profile.stop_on_dev else ()
        seeds = range(self.profile.seeds if every_seed else 1)
        return [
            Run(
                registry.create(name, self.profile, changes, {"seed": seed}, cache=True), train, dev
            )
            for seed in seeds
        ]

    def origin(
        self, splits: Splits, scored: Sequence[Document], runs: Sequence[Run] = ()
    ) -> Origin:
        paper, name = self._paper_profile, runs[0].name if runs else ""
        faithful = splits.official
        note = f"Profile {self.profile.name}, {splits.name} data"
        if runs:
            config = registry.configure(name, self.profile)
            faithful &= config == registry.configure(name, paper)
            faithful &= self.profile.stop_on_dev and self.profile.extra_texts is None
            if models := config.pretrained_models():
                note += "; " + ", ".join(Path(model).name for model in models)
        provenance: dict[str, Any] = {"data_hash": data_hash(scored), "commit": code_version()}
        if runs:
            provenance |= runs[0].made_with | {
                "signature": [run.made_with["signature"] for run in runs],
                "seed": [run.config.seed for run in runs],
                "training_data_hash": runs[0].data_hash,
            }
        return Origin("reproduced" if faithful else "stand-in", note, provenance)

    def add(self, measurement: Measurement, *, quietly: bool = False) -> None:
        self.results.measurements.append(measurement)
        if measurement.interval and not quietly:
            announce(f"  {measurement.row}, {measurement.column}: {measurement.value:.4g}")

    def add_figure(self, name: str, caption: str, figure: Figure) -> None:
        figure.savefig(self.results.folder / f"{name}.png", dpi=90, metadata={"Software": None})
        self.results.figures[f"{name}.png"] = caption
