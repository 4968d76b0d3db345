"""Model names, pinned: a hub model as `name@commit`, a local folder by the hash of its files."""

import json
from functools import cache
from pathlib import Path

from common.errors import DownloadError
from common.files import file_sha256, fingerprint
from common.hub import hub_client

_KNOWN_REVISIONS: dict[str, str] = json.loads(
    Path(__file__).with_name("revisions.json").read_bytes()
)
_MODEL_FILES = (".json", ".safetensors", ".bin", ".model", ".txt")


def pin(model: str) -> str:
    """A name that will mean the same weights later, and from any working folder."""
    if Path(model).is_dir():
        return str(Path(model).resolve())
    name, _, revision = model.partition("@")
    return f"{name}@{_commit(name, revision or _KNOWN_REVISIONS.get(name))}"


def name_and_revision(model: str) -> tuple[str, str | None]:
    if Path(model).is_dir():
        return model, None
    name, _, revision = pin(model).partition("@")
    return name, revision


def identity(model: str) -> str:
    """What a signature says of a model. It names no path, so a folder can be moved."""
    if not Path(model).is_dir():
        return pin(model)
    files = [path for path in sorted(Path(model).iterdir()) if path.suffix in _MODEL_FILES]
    return "folder@" + fingerprint([_digest(path, path.stat().st_mtime_ns) for path in files])


@cache
def _digest(path: Path, _modified: int) -> str:
    return file_sha256(path)


@cache
def _commit(name: str, revision: str | None) -> str:
    if revision and len(revision) == 40:
        return revision
    return _hub_file(name, revision).parent.name


def check_access(model: str) -> None:
    """Raise unless the model is on this machine or the hub lets us fetch it."""
    if not Path(model).is_dir():
        _hub_file(*name_and_revision(model))


def model_file(model: str, file: str) -> Path | None:
    """Downloaded if need be. None if the model has no such file, or it cannot be had."""
    if Path(model).is_dir():
        return path if (path := Path(model, file)).is_file() else None
    try:
        return _hub_file(*name_and_revision(model), file)
    except DownloadError:
        return None


def prefetch(model: str) -> None:
    """For a model that only some texts need, so that it is there late in a job, and offline."""
    check_access(model)
    for file in ("tokenizer_config.json", "tokenizer.json", "model.safetensors"):
        model_file(model, file)


def _hub_file(name: str, revision: str | None, file: str = "config.json") -> Path:
    hub = hub_client()
    cached = revision and hub.try_to_load_from_cache(name, file, revision=revision)
    if cached is hub._CACHED_NO_EXIST:
        raise DownloadError(f"{name} has no {file}")
    try:
        return Path(hub.hf_hub_download(name, file, revision=revision))
    except Exception as error:  # The hub's client raises many unrelated kinds.
        raise DownloadError(
            f"{name} is neither a folder nor a model that Hugging Face serves to you; a gated "
            f"model needs `hf auth login` and an accepted licence ({type(error).__name__})"
        ) from error
