"""One training of one system, cached with its predictions so that a killed job resumes."""

import json
import subprocess
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common.data.document import Document, data_hash, texts_of
from common.files import cache_folder, fingerprint, staged, staged_once
from common.lm.request import SCORER_VERSION
from common.lm.revisions import identity
from common.progress import announce
from common.training.saved import open_folder
from systems import registry
from systems.base import System


@cache
def code_version() -> str:
    """The commit of a checkout, or else the installed version."""
    root = Path(__file__).parents[1]
    if not (root / ".git").exists():
        return version("mgtkit")
    command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


class Run:
    def __init__(
        self, system: System[Any], train: Sequence[Document], dev: Sequence[Document]
    ) -> None:
        """Trains `system`, unless the cache holds the same training."""
        self.name, self.config = system.name, system.config
        hardware = {"device": system.runtime.device.type, "dtype": system.runtime.dtype_name}
        self.data_hash = data_hash(train, dev)
        models = [*map(identity, system.config.pretrained_models())]
        settings = system.config.model_dump(mode="json")
        key = fingerprint(
            [system.version, SCORER_VERSION, settings, models, hardware, self.data_hash]
        )
        self._folder = cache_folder() / "runs" / f"{system.name}-{key}"
        if not self._folder.exists():
            announce(f"Training {system.name}, seed {system.config.seed}, on {len(train):,} texts")
            made_with = hardware | {"commit": code_version()}
            system.fit_part = lambda *training: Run(*training).load()
            system.fit(train, dev)
            with staged_once(self._folder) as staging:
                system.save(staging / "model")
                made_with["signature"] = open_folder(staging / "model").signature
                (staging / "run.json").write_text(json.dumps(made_with))
        self.made_with: dict[str, str] = json.loads((self._folder / "run.json").read_bytes())

    @property
    def model_folder(self) -> Path:
        return self._folder / "model"

    def load(self) -> Any:
        """The system as a user would load it. Not kept, so one model is in memory at a time."""
        return registry.load(self.model_folder, cache=True)[0]

    def predict(self, documents: Sequence[Document]) -> NDArray[Any]:
        """Each text's predicted label."""
        outputs = self.outputs(documents)
        return outputs.argmax(axis=1) if outputs.ndim == 2 else outputs

    def outputs(self, documents: Sequence[Document]) -> NDArray[Any]:
        """Each text's probabilities, or its boundary."""
        path = self._folder / f"predictions-{data_hash(documents)}.npy"
        if not path.exists():
            with staged(path) as staging:
                np.save(staging, self.load().predict(texts_of(documents))[0])
        return np.load(path)
