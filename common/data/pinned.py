"""Public files, pinned by commit and SHA-256 in `manifest.csv`."""

import csv
import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

from common.errors import DownloadError, MgtkitError
from common.files import data_folder, file_sha256, staged
from common.progress import announce

MANIFEST = Path(__file__).with_name("manifest.csv")
RAW_FILES_URL = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class PinnedFile:
    repo: str
    commit: str
    path: str
    digest: str
    """Its SHA-256 or, with 40 digits, its Git blob id."""

    def fetch(self) -> Path:
        """The checked local copy, downloaded first if the data folder lacks it."""
        target = data_folder() / "github" / self.repo / self.path
        if not target.exists():
            download(
                f"{RAW_FILES_URL}/{self.repo}/{self.commit}/{quote(self.path)}", target, self._is
            )
        elif not self._is(target):
            raise MgtkitError(f"{target} differs from the pinned file; delete it to fetch it again")
        return target

    def _is(self, path: Path) -> bool:
        if len(self.digest) == 40:
            blob = b"blob %d\0%b" % (path.stat().st_size, path.read_bytes())
            return hashlib.sha1(blob).hexdigest() == self.digest
        return file_sha256(path) == self.digest


def download(url: str, target: Path, is_intact: Callable[[Path], bool] = Path.exists) -> None:
    announce(f"Downloading {url}")
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response, staged(target) as staging:
            with staging.open("wb") as file:
                shutil.copyfileobj(response, file)
            if response.length or not is_intact(staging):  # `length` is what never came.
                raise DownloadError(f"{url} arrived incomplete or altered; try again")
    except (OSError, HTTPException) as error:
        raise DownloadError(f"could not download {url}: {error}") from error


@cache
def _manifest() -> list[PinnedFile]:
    with MANIFEST.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [PinnedFile(row["repo"], row["commit"], row["path"], row["sha256"]) for row in rows]


def pinned_files(repo: str, pattern: str = "*") -> list[PinnedFile]:
    return [file for file in _manifest() if file.repo == repo and fnmatchcase(file.path, pattern)]
