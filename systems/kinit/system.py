"""KInIT as a system: train the members, fit their thresholds, and count the votes."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from common.data.document import Document, labels_of, texts_of
from common.errors import MgtkitError
from common.lm.revisions import identity, pin
from systems.base import Classifier, Predictions, require_two_classes
from systems.kinit.config import EnsembleConfig
from systems.kinit.members import Members
from systems.kinit.thresholds import Threshold
from systems.kinit.votes import calibrate, machine_share, members_of

_STATE_FILE = "ensemble.json"
_MEMBERS_FOLDER = "members"


class Ensemble(Classifier[EnsembleConfig]):
    config_type = EnsembleConfig
    characters_per_step = 5_000_000

    def fit(self, train_set: Sequence[Document], dev: Sequence[Document] = ()) -> None:
        """As in the paper, `dev` joins `train_set` for thresholds, robust members and experts."""
        require_two_classes(self.name, train_set, dev)
        config = self.config
        if config.uses_statistics:
            config = config.replace(observer=pin(config.observer), performer=pin(config.performer))
        if Path(config.identifier).is_file():
            config = config.replace(identifier=str(Path(config.identifier).resolve()))
        self.config, self._members = config, Members(config, self.options)
        documents = [*train_set, *dev]
        languages = self._members.languages(texts_of(documents))
        self._scratch = TemporaryDirectory()
        self._members.fit(members_of(config.vote), train_set, dev, self._train_member)
        self.thresholds = {}
        if calibrated := members_of(config.vote, calibrated_only=True):
            scores, _ = self._members.score(calibrated, texts_of(documents))
            self.thresholds = calibrate(
                scores, labels_of(documents), languages, learn_directions=config.learn_directions
            )

    def _train_member(self, member: Any, *splits: Sequence[Document]) -> Path:
        folder = Path(self._scratch.name, str(len(self._members.folders)))
        self.fit_part(member, *splits).save(folder)
        return folder

    def predict(self, texts: Sequence[str]) -> Predictions:
        """The probability of machine is the share of the last step's votes."""
        vote, languages = self.config.vote, self._members.languages(texts)
        scores, truncated = self._members.score(members_of(vote), texts)
        share = machine_share(vote, scores, self.thresholds, languages)
        return Predictions(np.column_stack([1 - share, share]), truncated)

    def _dependencies(self) -> dict[str, str]:
        config = self.config
        roles = ("observer", "performer") * config.uses_statistics
        models = {role: identity(getattr(config, role)) for role in roles}
        return models | {"identifier": self._members.identifier.digest}

    def write_state(self, folder: Path) -> None:
        for key, member in self._members.folders.items():
            shutil.copytree(member, folder / _MEMBERS_FOLDER / key)
        state = {"thresholds": self.thresholds, "dependencies": self._dependencies()}
        (folder / _STATE_FILE).write_text(json.dumps(state, indent=1))

    def read_state(self, folder: Path) -> None:
        state = json.loads((folder / _STATE_FILE).read_bytes())
        self._members = Members(self.config, self.options)
        self._members.folders = {p.name: p for p in folder.resolve().glob(f"{_MEMBERS_FOLDER}/*")}
        for role, found in self._dependencies().items():
            if found != state["dependencies"][role]:
                raise MgtkitError(
                    f"{getattr(self.config, role)} has changed since {folder} was trained"
                )
        self.thresholds = {
            member: {language: Threshold(*each) for language, each in by_language.items()}
            for member, by_language in state["thresholds"].items()
        }
