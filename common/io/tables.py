"""The rows of a table, as people save them: CSV, TSV, .xlsx, JSON, JSON Lines or Parquet."""

import csv
import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from common.errors import MgtkitError, name_some
from common.io import limits
from common.io.source import UNICODE, Source, UnreadableError

Rows = Iterator[tuple[str, dict[str, Any]]]  # where each row is, and its cells by column key
IsHeader = Callable[[Sequence[str]], bool]

_SEPARATORS = ",;\t|"


@lru_cache(maxsize=4096, typed=True)
def column_key(name: object) -> str:
    """So that `Essay Text`, `essay_text` and `essay-text ` are one name."""
    return re.sub(r"[\s_\-\ufeff]+", "_", str(name).lower()).strip("_")


def _keyed(where: str, row: object) -> tuple[str, dict[str, Any]]:
    if not isinstance(row, dict):
        raise MgtkitError(f"{where}: expected one JSON object for each text")
    # A key that is already exact wins over one that differs from it only in spelling.
    return where, {
        column_key(key): row[key] for key in sorted(row, key=lambda k: k == column_key(k))
    }


def _json_fault(error: Exception) -> str:
    return getattr(error, "msg", "nested too deeply, or a number too long")


def json_lines(source: Source, _: IsHeader | None = None) -> Rows:
    for number, line in enumerate(source.lines(UNICODE), 1):
        if line := line.strip().lstrip("\ufeff"):
            try:
                row = json.loads(line)
            except (ValueError, RecursionError) as error:
                reason = f"not one JSON object per line ({_json_fault(error)})"
                raise MgtkitError(f"{source.name}:{number}: {reason}") from error
            yield _keyed(f"{source.name}:{number}", row)


def json_file(source: Source, is_header: IsHeader) -> Rows:
    """A list of objects or strings, perhaps inside an object; columns; or a single object."""
    try:
        value = json.load(source.whole())
    except (ValueError, RecursionError) as error:
        line = f" at line {error.lineno}" if hasattr(error, "lineno") else ""
        fault = "save it as UTF-8" if isinstance(error, UnicodeError) else _json_fault(error)
        raise UnreadableError(source, f"not valid JSON{line} ({fault})") from error
    if isinstance(value, dict):
        value = _records(value, is_header)
    for number, row in enumerate(value if isinstance(value, list) else [value], 1):
        is_text = row is None or isinstance(row, str)
        yield _keyed(f"{source.name}, item {number}", {"text": row} if is_text else row)


def _records(value: dict[str, Any], is_header: IsHeader) -> list[Any]:
    if not is_header([*map(column_key, value)]):
        lists = [each for each in value.values() if isinstance(each, list) and each]
        return lists[0] if len(lists) == 1 else [value]
    columns = [list(each.values()) if isinstance(each, dict) else each for each in value.values()]
    if all(isinstance(each, list) and len(each) == len(columns[0]) for each in columns):
        return [dict(zip(value, cells, strict=True)) for cells in zip(*columns, strict=True)]
    return [value]


def parquet(source: Source, _: IsHeader) -> Rows:
    from pyarrow.parquet import ParquetFile

    on_disk = source.is_file and source.path.suffix.lower() != ".gz"
    with ParquetFile(source.path if on_disk else source.whole(), buffer_size=limits.MIB) as file:
        rows = (row for batch in file.iter_batches(256) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            yield _keyed(f"{source.name}, row {number}", row)


def _is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _keys(cells: Iterable[object]) -> list[str]:
    return ["" if cell is None else column_key(cell) for cell in cells]


def _header_index(rows: Sequence[Sequence[object]], is_header: IsHeader) -> int | None:
    """A title can be a column's name too, so a row that fills one cell is taken only if all do."""
    filled = [sum(not _is_blank(cell) for cell in row) for row in rows]
    found = [index for index, row in enumerate(rows) if is_header(_keys(row))]
    return next((index for index in found if filled[index] > 1), found[0] if found else None)


def _under_header(rows: Iterable[tuple[str, Sequence[Any]]], index: int) -> Rows:
    remaining = islice(rows, index, None)
    header = next(remaining)[1]
    keys = _keys(header)
    repeated = {key for key in keys if key and keys.count(key) > 1}
    while not keys[-1]:
        keys.pop()
    for where, cells in remaining:
        if all(map(_is_blank, cells)) or list(cells) in (list(header), ["```"]):
            continue
        if not all(map(_is_blank, cells[len(header) :])):
            raise MgtkitError(
                f"{where}: {len(cells)} cells under {len(header)} column names; "
                "put quotes around a text that holds the separator"
            )
        row = {key: cells[place] if place < len(cells) else None for place, key in enumerate(keys)}
        yield where, {key: AMBIGUOUS if key in repeated else row[key] for key in row if key}


AMBIGUOUS = object()  # the cell of a column whose name occurs twice


def _no_header(source: Source, rows: Sequence[Sequence[object]]) -> UnreadableError:
    widest = max(rows[:5], key=lambda row: sum(not _is_blank(cell) for cell in row), default=[])
    names = name_some(repr(str(cell)[:30]) for cell in widest if not _is_blank(cell))
    return UnreadableError(
        source,
        f"no row names the column that is needed (found {names or 'nothing'}); "
        "add a header row, or name the column with --text-column or --label-column",
    )


def delimited(source: Source, is_header: IsHeader) -> Rows:
    """The separator is the one that splits the header into the most names."""
    csv.field_size_limit(limits.MAX_LINE_CHARACTERS)
    start = list(islice(source.lines(), limits.MAX_ROWS_ABOVE_HEADER + 1))
    options = []
    for separator in _SEPARATORS:
        rows = [
            next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            for line in start
        ]
        index = _header_index(rows, is_header)
        widths = [len(row) for row in rows[:5]] or [0] if index is None else [len(rows[index])]
        options.append((index is not None, max(widths), separator, index, rows))
    _, width, separator, index, rows = max(options, key=lambda option: option[:2])
    if index is None:
        raise _no_header(source, rows)
    if width == 1 and ".tsv" in source.name.lower():
        separator = "\t"

    def read(**dialect: Any) -> Iterator[tuple[str, list[str]]]:
        lines = islice(source.lines(), index, None)
        reader, line = csv.reader(lines, delimiter=separator, strict=True, **dialect), index + 1
        try:
            for cells in reader:
                yield f"{source.name}:{line}", cells
                line = index + reader.line_num + 1
        except csv.Error as error:
            raise MgtkitError(
                f"{source.name}:{line}: a quote is not closed or not doubled ({error})"
            ) from error

    dialect: dict[str, Any] = {"skipinitialspace": f"{separator} " in start[index]}
    if separator == "\t":  # Many programs write TSV with no quoting, where a quote is just text.
        try:
            sum(1 for _ in read())
        except MgtkitError:
            dialect = {"quoting": csv.QUOTE_NONE}
    yield from _under_header(read(**dialect), 0)


def _shown(cell: Any) -> object:
    """A number that its format pads, such as 007, is kept as it is shown."""
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value


def spreadsheet(source: Source, is_header: IsHeader) -> Rows:
    """Every visible sheet that has the column."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it skips
        book = openpyxl.load_workbook(source.archive(), read_only=True, data_only=True)
    starts = []
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        sheet.reset_dimensions()  # Some programs declare the wrong size.
        start = list(islice(sheet.values, limits.MAX_ROWS_ABOVE_HEADER + 1))
        starts.append((start, index := _header_index(start, is_header)))
        if index is not None:
            rows = (
                (f"{source.name}, {sheet.title} row {number}", [*map(_shown, cells)])
                for number, cells in enumerate(sheet.iter_rows(), 1)
            )
            yield from _under_header(rows, index)
    if all(index is None for _, index in starts):
        raise _no_header(source, starts[0][0] if starts else [])
