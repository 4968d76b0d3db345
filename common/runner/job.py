"""One pass of a model over some inputs, to a file or a stream, in constant memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from secrets import token_hex
from typing import Any

from common.data.document import Document
from common.errors import MgtkitError, name_some
from common.files import file_sha256, fingerprint
from common.io.reader import Inputs
from common.io.writers import Row, check_writable, write_results
from common.progress import announce, nested, progress
from common.runner import cluster
from common.runner.ids import with_distinct_ids
from common.runner.journal import Journal, sole_writer
from common.runner.steps import in_steps

_LEAST_SIZE = 200  # so that a step of empty texts is bounded too

Work = Callable[[Sequence[Document]], Sequence[Any]]


def check_output(output: Path, inputs: Inputs, *, overwrite: bool) -> None:
    if not output.exists():
        return
    folders = [path.resolve() for path in inputs.paths if path.is_dir()]
    files = [path for path in inputs.paths if path.is_file()]
    if (
        not output.is_file()
        or any(map(output.samefile, files))
        or any(map(output.resolve().is_relative_to, folders))
    ):
        raise MgtkitError(f"{output} is an input, or not a plain file; choose another name")
    if not overwrite:
        raise MgtkitError(f"{output} exists; choose another name, or pass --overwrite")


def document_steps(
    documents: Iterable[Document], size: int, skipped: int = 0
) -> Iterator[list[Document]]:
    steps = in_steps(documents, lambda d: max(len(d.text), _LEAST_SIZE), size)
    return islice(steps, skipped, None)


def count_documents(inputs: Inputs) -> int | None:
    """Reads every table through first, so that a bad row stops the job now and not in hours."""
    if inputs.has_pipe:
        return None
    total = 0
    with progress("checking the input", None, "text") as bar:
        for _ in with_distinct_ids(inputs.documents(ids_only=True), stop_at_once=False):
            total += 1
            bar.update()
    if not total:
        raise MgtkitError(f"no texts in {name_some(inputs.paths)}")
    return total


@dataclass
class Job:
    inputs: Inputs
    total: int | None
    step_size: int
    """In characters."""
    work: Work
    build_work: Callable[[], Work]
    """Makes the same `work` in a worker of a cluster."""
    settings: Mapping[str, object]
    """All but the input that the rows depend on."""
    _run: str = field(default_factory=token_hex)

    def steps(self, skipped: int = 0, rows_done: int = 0) -> Iterator[Sequence[Row]]:
        documents: Iterable[Document] = self.inputs
        if self.inputs.has_pipe:
            documents = with_distinct_ids(documents, stop_at_once=True)
        read = partial(document_steps, documents, self.step_size, skipped)
        on_cluster = cluster.is_connected.get()
        results = (
            cluster.map_on_cluster(self.build_work, read) if on_cluster else map(self.work, read())
        )
        with (
            progress("scoring", self.total, "text", rows_done) as bar,
            nested() if self.total != 1 else nullcontext(),
        ):
            for rows in results:
                rows_done += len(rows)
                bar.update(len(rows))
                yield rows
        if not rows_done:
            raise MgtkitError(f"no texts in {name_some(self.inputs.paths)}")

    def _fingerprint(self) -> str:
        if self.inputs.has_pipe:  # Nothing shows that it holds the same texts, so it never resumes.
            return self._run
        digest = fingerprint(list(self.inputs.texts))
        for path, _ in self.inputs.files():
            try:
                digest = fingerprint([digest, str(path), file_sha256(path)])
            except PermissionError:  # Its row says so.
                digest = fingerprint([digest, str(path)])
        return digest

    @contextmanager
    def written(self, output: Path, *, overwrite: bool) -> Iterator[Iterator[Row]]:
        """Gives the rows once `output` is whole. Until then, what is done is in a journal."""
        check_writable(output)
        with sole_writer(output):
            check_output(output, self.inputs, overwrite=overwrite)
            job = {**self.settings, "input": self._fingerprint(), "step size": self.step_size}
            journal = Journal(output, job, restart=overwrite)
            if journal.steps:
                announce(f"Resuming after {journal.rows_done:,} texts")
            for rows in self.steps(journal.steps, journal.rows_done):
                journal.add(rows)
            if self._fingerprint() != job["input"]:
                journal.path.unlink()
                raise MgtkitError(
                    "the input changed while it was being read; run the command again"
                )
            write_results(output, journal.rows)
            try:
                yield journal.rows()
            finally:
                journal.path.unlink()
