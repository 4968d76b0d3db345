"""Table 2 from our own training. Each member is trained once, whatever the rows that name it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.experiment import Experiment, Origin
from benchmarks.papers.kinit import by_language
from benchmarks.papers.kinit.rows import ROWS, SUBMITTED, Split, Voting
from benchmarks.runs import Run
from common.data.document import Document, Splits, Track, labels_of, texts_of
from common.metrics import auc
from systems import registry
from systems.kinit.members import FALLBACK_EXPERT, Members
from systems.kinit.votes import EXPERTS, STATISTICS, members_of
from systems.profiles import load_profile

ENCODERS = {"XLM-R-B": "encoder-multilingual", "mDeBERTa": "mdeberta", "XLM-R-L": "xlm-r-large"}


def run(experiment: Experiment, splits: Splits) -> None:
    _Ensembles(experiment, splits).run()
    for row, name in ENCODERS.items():
        runs = experiment.train(name, splits.train)
        for column, scored in (("dev", splits.dev), ("test", splits.test)):
            origin, labels = experiment.origin(splits, scored, runs), labels_of(scored)
            correct, scores = runs[0].predict(scored) == labels, runs[0].outputs(scored)[:, 1]
            experiment.add(origin.mean("2", row, f"{column} accuracy", correct))
            experiment.add(origin.estimate("2", row, f"{column} AUC", auc, labels, scores))


class _Ensembles:
    def __init__(self, experiment: Experiment, splits: Splits) -> None:
        self._experiment, self._splits = experiment, splits
        self._system = registry.create("kinit", experiment.profile, cache=True)
        self._members = Members(self._system.config, self._system.options)
        self._runs: dict[Path, Run] = {}

    def run(self) -> None:
        experiment, splits, members = self._experiment, self._splits, self._members
        scored = {"dev": self._split(splits.dev), "test": self._split(splits.test)}
        voting = Voting(self._split([*splits.train, *splits.dev]), scored)
        spare = experiment.spare(Track.MULTILINGUAL)[: len(splits.dev)]
        for row, vote in ROWS.items():
            members.fit(members_of(vote), splits.train, splits.dev, self._train)
            for cell in voting.cells(row, partial(self._origin, row)):
                experiment.add(cell)
            if held_out := members.held_out.get(row):
                origin = self._origin(row, held_out := spare or held_out)
                origin = origin if spare else origin.noting("these texts chose the checkpoint")
                (scores,) = self._split(held_out).scores([row]).values()
                experiment.add(
                    origin.estimate("held-out", row, "AUC", auc, labels_of(held_out), scores)
                )
        detected = [*map(members.identifier.identify, texts_of(splits.test))]
        by_language.draw(experiment, voting, detected, self._origin(SUBMITTED, "test"))

    def _train(self, member: Any, train: Sequence[Document], dev: Sequence[Document]) -> Path:
        member.keeps_checkpoint = member.config.schedule.patience is not None
        run = Run(member, train, dev)
        self._runs[run.model_folder] = run
        return run.model_folder

    def _split(self, documents: Sequence[Document]) -> Split:
        texts, members = texts_of(documents), self._members
        return Split(
            labels_of(documents),
            members.languages(texts),
            lambda names: members.score(names, texts)[0],
        )

    def _origin(self, row: str, scored: str | Sequence[Document]) -> Origin:
        config, names = self._system.config, members_of(ROWS[row])
        if any(name.startswith(EXPERTS) for name in names):
            names = [FALLBACK_EXPERT, *(f"{names[0]}-{code}" for code in config.languages)]
        folders = self._members.folders
        runs = [self._runs[folders[name]] for name in names if name in folders]
        documents = getattr(self._splits, scored) if isinstance(scored, str) else scored
        origin = self._experiment.origin(self._splits, documents)
        runtime = self._system.runtime
        signatures = [run.made_with["signature"] for run in runs]
        if set(names) & set(STATISTICS):
            signatures.append(self._members.statistics_request.signature())
        provenance = origin.provenance | {
            "device": runtime.device.type,
            "dtype": runtime.dtype_name,
            "seed": [config.seed],
            "signature": signatures,
            "identifier": f"{config.identifier}@{self._members.identifier.digest[:16]}",
        }
        faithful = self._splits.official and config == registry.configure(
            "kinit", load_profile("paper")
        )
        models = config.replace(vote=ROWS[row]).pretrained_models()
        origin = replace(
            origin, basis="reproduced" if faithful else "stand-in", provenance=provenance
        )
        return origin.noting(", ".join(sorted(Path(model).name for model in models)))
