"""Result rows as JSON Lines, CSV, TSV or Parquet, by the file's extension."""

import csv
import gzip
import json
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from common.errors import MgtkitError
from common.files import staged
from common.io.cells import FORMULA
from common.io.formats import suffix_of
from common.text.words import encodable

Row = dict[str, Any]
Rows = Callable[[], Iterator[Row]]  # can be read more than once

_NOT_WRITTEN = ("xlsx", "xls", "ods", "docx", "doc", "pdf", "html", "htm")
_ROWS_PER_GROUP = 16384


def check_writable(path: Path) -> None:
    if suffix_of(path) in _NOT_WRITTEN:
        raise MgtkitError(f"{path}: results are written as .jsonl, .csv, .tsv or .parquet")


def write_results(path: Path, rows: Rows) -> None:
    kind = suffix_of(path)
    with staged(path) as staging:
        if kind == "parquet":
            _write_parquet(staging, rows)
            return
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        # Excel needs the byte order mark to read UTF-8.
        with opener(
            staging, "wt", encoding="utf-8-sig" if kind == "csv" else "utf-8", newline=""
        ) as file:
            if kind in ("csv", "tsv"):
                cells = ([*map(_inert, row.values())] for row in rows())
                csv.writer(file, "excel" if kind == "csv" else "excel-tab").writerows(
                    chain([list(next(rows()))], cells)
                )
            else:
                file.writelines(json.dumps(row) + "\n" for row in rows())


def _inert(value: object) -> object:
    if isinstance(value, str):
        return "'" * bool(FORMULA.match(value)) + encodable(value)
    return json.dumps(value) if isinstance(value, list | bool) else value


def _write_parquet(path: Path, rows: Rows) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    numbered = all(isinstance(row["id"], int) and abs(row["id"]) < 2**63 for row in rows())
    types = {
        "id": pa.int64() if numbered else pa.string(),
        "label": pa.int64(),
        "score": pa.float64(),
        "p_value": pa.float64(),
        "spans": pa.list_(pa.list_(pa.int64())),
        "truncated": pa.bool_(),
    }
    schema = pa.schema([(name, types.get(name, pa.string())) for name in next(rows())])
    typed = (row if numbered else row | {"id": encodable(str(row["id"]))} for row in rows())
    with ParquetWriter(path, schema) as writer:
        while group := list(islice(typed, _ROWS_PER_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, schema))
