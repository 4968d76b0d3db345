"""Noticing a repeated id in a stream of any length."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

from common.data.document import Document
from common.errors import MgtkitError, name_some

_SHOWN = 10


def with_distinct_ids(documents: Iterable[Document], *, stop_at_once: bool) -> Iterator[Document]:
    """Ids are compared as text. Their hashes go to a temporary table, so memory stays flat."""
    repeated: list[int | str] = []
    with closing(sqlite3.connect("")) as seen:
        seen.execute("CREATE TABLE ids (key BLOB PRIMARY KEY) WITHOUT ROWID")
        for document in documents:
            key = hashlib.sha256(ascii(str(document.id)).encode()).digest()[:16]
            if not seen.execute("INSERT OR IGNORE INTO ids VALUES (?)", (key,)).rowcount:
                repeated.append(document.id)
                if stop_at_once or len(repeated) == _SHOWN:
                    break
            yield document
    if repeated:
        raise MgtkitError(
            f"results could not be told apart; duplicated ids: {name_some(repeated)}. "
            "Run the files one by one, or name another column with --id-column"
        )
