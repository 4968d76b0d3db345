"""JSON Lines in the task's schema, for the official files and our own."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from common.data.document import Document
from common.errors import MgtkitError
from common.files import staged
from common.io.reader import Inputs
from common.io.source import Source
from common.io.tables import Rows, json_lines


def read_rows(path: Path) -> Rows:
    return json_lines(Source(path))


def read_documents(path: Path, *, labelled: bool) -> Iterator[Document]:
    """Unlike a user's file, these must have a text in every row."""
    for document in Inputs([path], kind="jsonl", labelled=labelled):
        if document.problem:
            raise MgtkitError(f"{path}, id {document.id}: {document.problem}")
        yield document


def write_rows(path: Path, rows: Iterable[Mapping[str, object]]) -> None:
    with staged(path) as staging, staging.open("w", encoding="utf-8", newline="\n") as file:
        for row in rows:
            file.write(json.dumps(row, allow_nan=False) + "\n")
