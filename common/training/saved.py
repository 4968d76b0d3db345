"""The saved-model format: a folder of JSON and safetensors, described by `model.json`."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from common.errors import MgtkitError, name_some
from common.files import file_sha256, fingerprint, staged
from common.lm.revisions import identity
from common.settings import Settings, explain

DESCRIPTION_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
_IDENTITIES_FILE = "language_models.json"


class Description(Settings):
    format_version: Literal[1] = 1
    system: str
    """A registry name, never an import path."""
    config: dict[str, Any]
    files: dict[str, str]
    """The SHA-256 of every other file."""

    @property
    def signature(self) -> str:
        return f"{self.system}:{fingerprint([self.config, self.files])}"


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MgtkitError(
            f"{folder} exists and is not an empty folder; choose another, or delete it"
        )


def save_folder(
    folder: Path, system: str, config: Settings, write_state: Callable[[Path], None]
) -> None:
    require_unused(folder)
    with staged(folder.resolve()) as staging:
        staging.mkdir()
        write_state(staging)
        paths = sorted(path for path in staging.rglob("*") if path.is_file())
        files = {path.relative_to(staging).as_posix(): file_sha256(path) for path in paths}
        description = Description(system=system, config=config.model_dump(mode="json"), files=files)
        (staging / DESCRIPTION_FILE).write_text(description.model_dump_json(indent=2), "utf-8")


def open_folder(folder: Path) -> Description:
    """The description of a model whose files are all intact."""
    path = folder / DESCRIPTION_FILE
    if not path.is_file():
        raise MgtkitError(f"{folder} is not a saved model; `mgtkit train` makes one")
    try:
        description = Description.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise MgtkitError(f"{path} is damaged, or from a newer mgtkit: {explain(error)}") from error
    if damaged := [
        name
        for name, digest in description.files.items()
        if not (folder / name).is_file() or file_sha256(folder / name) != digest
    ]:
        raise MgtkitError(f"{folder} has missing or altered files: {name_some(damaged)}")
    return description


def write_identities(folder: Path, models: Sequence[str]) -> None:
    """Frozen language models are not copied into a saved model, only named."""
    (folder / _IDENTITIES_FILE).write_text(json.dumps([*map(identity, models)]))


def check_identities(folder: Path, models: Sequence[str]) -> None:
    trained_with = json.loads((folder / _IDENTITIES_FILE).read_bytes())
    for model, expected in zip(models, trained_with, strict=True):
        if identity(model) != expected:
            raise MgtkitError(f"{model} has changed since {folder} was trained on it")
