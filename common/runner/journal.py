"""The rows that a job has finished, beside its output, so that the same command can resume."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from common.errors import MgtkitError


def journal_path(output: Path) -> Path:
    return output.with_name(f".{output.name}.partial")


class Journal:
    """A line that describes the job, then a line for each step. A torn last line is dropped."""

    def __init__(self, output: Path, job: Mapping[str, object], *, restart: bool) -> None:
        self.path, self.steps, self.rows_done = journal_path(output), 0, 0
        earlier, intact = self._survey()
        if self.steps and earlier != job:
            changed = ", ".join(key for key in job if earlier.get(key) != job[key])
            if not restart:
                raise MgtkitError(
                    f"an unfinished job for {output} differs from this one in its {changed}; "
                    "choose another --output, or pass --overwrite to start again"
                )
            self.steps = self.rows_done = 0
        with self.path.open("ab") as file:
            file.truncate(intact if self.steps else 0)
        if not self.steps:
            self._write(job)

    def _survey(self) -> tuple[dict[str, object], int]:
        job: dict[str, object] = {}
        intact = 0
        for length, entry in self._entries() if self.path.exists() else ():
            if intact:
                self.steps, self.rows_done = self.steps + 1, self.rows_done + len(entry)
            job, intact = job or entry, intact + length
        return job, intact

    def _entries(self) -> Iterator[tuple[int, Any]]:
        with self.path.open("rb") as file:
            for line in file:
                try:
                    entry = json.loads(line)
                except ValueError:
                    return
                if line.endswith(b"\n"):
                    yield len(line), entry

    def _write(self, entry: object) -> None:
        with self.path.open("ab") as file:
            file.write(json.dumps(entry, allow_nan=False).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def add(self, rows: Sequence[Mapping[str, object]]) -> None:
        self._write(rows)

    def rows(self) -> Iterator[dict[str, Any]]:
        return (row for _, step in islice(self._entries(), 1, None) for row in step)


@contextmanager
def sole_writer(output: Path) -> Iterator[None]:
    output.parent.mkdir(parents=True, exist_ok=True)
    path = output.with_name(f".{output.name}.lock")
    try:
        with FileLock(path, timeout=0):
            yield
    except Timeout as error:
        raise MgtkitError(f"another job is writing {output}") from error
    path.unlink(missing_ok=True)
