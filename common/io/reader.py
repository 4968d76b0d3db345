"""The one reader of users' input: files, folders and pipes, as a stream of documents."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from common.data.document import Document
from common.errors import MgtkitError, name_some
from common.io import limits
from common.io.cells import USUAL_COLUMNS, Columns, cell, parse_id, parse_label
from common.io.formats import SINGLE, TABLES, UNTYPED, format_of, naming_damage, suffix_of
from common.io.source import STANDARD_INPUT, Source, UnreadableError
from common.io.tables import IsHeader, Rows, column_key
from common.progress import announce

_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
_ROWS_TO_FIND_COLUMNS = 20  # A JSON object may leave out an empty one.


def files_in(path: Path) -> Iterator[Path]:
    """In order of name, without hidden files and the lock files of Word and Excel."""
    if path == STANDARD_INPUT or not path.is_dir():
        yield path
        return
    seen = set()

    def is_shown(name: str) -> bool:
        return not name.startswith((".", "~$")) and name.lower() not in _CLUTTER

    def fail(error: OSError) -> None:
        raise error

    for folder, folders, names in os.walk(path, onerror=fail, followlinks=True):
        is_new = (real := Path(folder).resolve()) not in seen
        seen.add(real)
        folders[:] = sorted(filter(is_shown, folders)) if is_new else []
        paths = (Path(folder, name) for name in sorted(filter(is_shown, names)) if is_new)
        yield from filter(Path.is_file, paths)


def read_table(source: Source, kind: str, is_header: IsHeader) -> Rows:
    if kind != "jsonl":
        source.keep_in_memory()
    with naming_damage(source, kind):
        yield from TABLES[kind](source, is_header)


def as_document(identifier: int | str, text: object) -> Document:
    """A cell that holds no text still gets its row, with the reason."""
    if isinstance(text, str) and len(text) <= limits.MAX_CHARACTERS:
        return Document(identifier, text)
    if isinstance(text, str):
        return Document(identifier, "", problem=f"it has over {limits.MAX_CHARACTERS:,} characters")
    problem = "the text is empty" if text is None else f"it is a {type(text).__name__}, not text"
    return Document(identifier, "", problem=problem)


class Inputs:
    """Iterating reads them again, unless one is a pipe."""

    def __init__(
        self,
        paths: Sequence[Path],
        texts: Sequence[str] = (),
        columns: Columns = USUAL_COLUMNS,
        *,
        kind: str | None = None,
        labelled: bool | None = False,
        left_out: Collection[Path] = (),
    ) -> None:
        """`kind` overrides each file's format. With `labelled` None, labels are read where given.

        A folder's files in `left_out` are passed over.
        """
        self.paths, self.texts = paths, texts
        self._columns, self._kind, self._labelled = columns, kind, labelled
        self._left_out = {path.resolve() for path in left_out}
        sources = [Source(path) for path in paths if path == STANDARD_INPUT or not path.is_dir()]
        self._pipes = {source.path: source for source in sources if not source.is_file}
        self.has_pipe = bool(self._pipes)

    def keep_pipes_in_memory(self) -> None:
        for source in self._pipes.values():
            source.keep_in_memory()

    def files(self) -> Iterator[tuple[Path, bool]]:
        """Each file, and whether it was found in a folder."""
        for given in self.paths:
            for path in files_in(given):
                if path == given or path.resolve() not in self._left_out:
                    yield path, path != given

    def __iter__(self) -> Iterator[Document]:
        return self.documents()

    def documents(self, *, ids_only: bool = False) -> Iterator[Document]:
        positions = count()
        for path, in_folder in self.files():
            yield from self._from_file(
                self._pipes.get(path) or Source(path), positions, in_folder, ids_only
            )
        yield from (as_document(next(positions), text) for text in self.texts)

    def _from_file(
        self, source: Source, positions: Iterator[int], in_folder: bool, ids_only: bool
    ) -> Iterator[Document]:
        """A table that breaks off is an error: the rows after the break would go unnoticed."""
        kind, read_any = self._kind or suffix_of(source.path), False
        try:
            with naming_damage(source, kind):
                wants_table = not in_folder and bool(self._labelled or any(self._columns))
                kind = self._kind or format_of(source, expect_table=wants_table)
                if kind in SINGLE:
                    next(positions)
                    yield self._single(source, "" if ids_only else SINGLE[kind](source))
                    return
            for document in self._from_table(source, kind, positions):
                read_any = True
                yield document
        except MgtkitError as error:
            is_table = kind in TABLES or kind == "xls"
            if read_any or (is_table and not in_folder):
                raise
            reason = error.reason if isinstance(error, UnreadableError) else str(error)
            yield Document(source.name, "", problem=reason)

    def _single(self, source: Source, text: str) -> Document:
        """Its label is the name of a folder that it lies in."""
        document = as_document(source.name, text)
        for folder in source.path.parents if self._labelled is not False else ():
            if folder.name.lower() in ("human", "machine"):
                return replace(document, label=parse_label(source.name, folder.name))
        if self._labelled:
            raise MgtkitError(
                f"{source.name} has no label; put it in a folder named human or machine"
            )
        return document

    def _from_table(
        self, source: Source, kind: str, positions: Iterator[int]
    ) -> Iterator[Document]:
        columns = self._columns
        rows = read_table(source, kind, lambda keys: bool(columns.text_keys(keys)))
        if not (first := list(islice(rows, _ROWS_TO_FIND_COLUMNS))):
            return
        keys = list(dict.fromkeys(key for _, row in first for key in row))
        text_key = columns.text_key(first[0][0], keys)
        for name in filter(None, (columns.id, columns.label)):
            if column_key(name) not in keys:
                raise MgtkitError(f"{source.name}: no column {name!r} (found {name_some(keys)})")
        for where, row in chain(first, rows):
            identifier, position = cell(where, row, columns.id or "id"), next(positions)
            if identifier is None:  # Among rows that have ids, a position could be taken for one.
                identifier = where if column_key(columns.id or "id") in row else position
            identifier = parse_id(where, identifier, untyped=kind in UNTYPED)
            text = cell(where, row, text_key, empty=None if kind in UNTYPED else "")
            document = as_document(identifier, text)
            known: dict[str, Any] = {
                key: str(row[key])
                for key in ("model", "source", "group")
                if row.get(key) not in (None, "")
            }
            label = None if self._labelled is False else cell(where, row, columns.label or "label")
            if (self._labelled or label is not None) and not document.problem:
                known["label"] = parse_label(f"{where} (id {identifier})", label)
            yield replace(document, **known) if known else document


def readable(documents: Inputs) -> list[Document]:
    """For training and calibration, which say what they leave out."""
    listed = list(documents)
    if faults := [f"{document.id} ({document.problem})" for document in listed if document.problem]:
        announce(f"Leaving out {len(faults):,} that cannot be read: {name_some(faults)}")
    return [document for document in listed if not document.problem]
