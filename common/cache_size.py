"""Keeping the cache within its limit. Only what mgtkit put there is ever deleted."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from common.errors import MgtkitError
from common.files import cache_folder

DEFAULT_LIMIT_GB = 20
KINDS = (
    *("checkpoints", "continuations", "descriptives", "fasttext", "kinit", "runs"),
    *("screening", "splits", "statistics", "unified", "vectors"),
)
_OURS = re.compile(r"[0-9a-f]{16}|^\.partial-")


class Entry(NamedTuple):
    last_used: float
    size: int
    path: Path


def limit() -> float:
    try:
        return float(os.environ.get("MGTKIT_CACHE_GB") or DEFAULT_LIMIT_GB) * 1e9
    except ValueError:
        raise MgtkitError("MGTKIT_CACHE_GB must be a number") from None


def entries() -> Iterator[Entry]:
    for kind in KINDS:
        for path in cache_folder().glob(f"{kind}/*"):
            if _OURS.search(path.name):
                files = [each.stat() for each in (path, *path.rglob("*")) if each.is_file()]
                last_used = max((max(each.st_atime, each.st_mtime) for each in files), default=0)
                yield Entry(last_used, sum(each.st_size for each in files), path)


def shrink_to(size: float) -> None:
    """The least recently used go first."""
    kept = 0
    for entry in sorted(entries(), reverse=True):
        if (kept := kept + entry.size) > size or not size:
            shutil.rmtree(entry.path) if entry.path.is_dir() else entry.path.unlink()


@contextmanager
def bounded_cache() -> Iterator[None]:
    """Shrinks it once a job has succeeded. One that is running, or was cut off, needs it all."""
    size = limit()
    yield
    shrink_to(size)
