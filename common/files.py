"""Where files live, how they are fingerprinted, and writes that are whole or absent."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


def data_folder() -> Path:
    return Path(os.environ.get("MGTKIT_DATA") or user_cache_path("mgtkit") / "data").expanduser()


def cache_folder() -> Path:
    default = user_cache_path("mgtkit") / "derived"
    return Path(os.environ.get("MGTKIT_CACHE") or default).expanduser()


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(value: object) -> str:
    """A short, stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Give a path to write a file or folder to. It becomes `target` only if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".partial-", dir=target.parent))
    try:
        yield staging / target.name
        (staging / target.name).replace(target)
    finally:
        shutil.rmtree(staging)


@contextmanager
def staged_once(folder: Path) -> Iterator[Path]:
    """For a cache's folder, which two programs may make at once: the first to finish keeps it."""
    try:
        with staged(folder) as path:
            yield path
    except OSError:
        if not folder.is_dir():
            raise


def write_text(target: Path, text: str) -> None:
    with staged(target) as path:
        path.write_text(text, encoding="utf-8", newline="\n")
