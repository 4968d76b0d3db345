"""Telling what kind of file a source is, by its content where that is clear, else by its name."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from common.errors import MgtkitError
from common.io import single, tables
from common.io.source import UNICODE, Source, UnreadableError

SINGLE: dict[str, Callable[[Source], str]] = {
    "text": single.plain_text,
    "docx": single.docx_text,
    "pdf": single.pdf_text,
}
TABLES: dict[str, Callable[[Source, tables.IsHeader], tables.Rows]] = {
    "csv": tables.delimited,
    "tsv": tables.delimited,
    "xlsx": tables.spreadsheet,
    "json": tables.json_file,
    "jsonl": tables.json_lines,
    "parquet": tables.parquet,
}
UNTYPED = ("csv", "tsv")
_ALIASES = {"ndjson": "jsonl", "jsonlines": "jsonl", "tab": "tsv", "xlsm": "xlsx"}
_NOT_READ = ("rtf", "html", "htm", "xml", "odt", "ods", "doc", "xls", "pages", "pptx", "zip", "svg")
_OLE = b"\xd0\xcf\x11\xe0"


def suffix_of(path: Path) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix[1:]
    return _ALIASES.get(suffix, suffix)


def format_of(source: Source, *, expect_table: bool) -> str:
    suffix, head = suffix_of(source.path), source.head
    if head.startswith(_OLE):
        raise UnreadableError(
            source, "it is encrypted, or an old .doc or .xls; save it as .docx or .xlsx"
        )
    if suffix in _NOT_READ or head.startswith(b"{\\rtf"):
        kind = suffix if suffix in _NOT_READ else "rtf"
        raise UnreadableError(
            source, f"mgtkit does not read .{kind}; save it as .docx, .txt or .xlsx"
        )
    if head.startswith(b"PK\x03\x04"):
        return "xlsx" if suffix == "xlsx" or (suffix != "docx" and b"xl/" in head) else "docx"
    if head.startswith((b"%PDF-", b"PAR1")):
        return "pdf" if head.startswith(b"%") else "parquet"
    if suffix in ("docx", "pdf", "xlsx", "parquet", "csv", "tsv"):
        return suffix
    start = head.decode(source.encoding(UNICODE) or "utf-8", "ignore").lstrip()
    first, _, rest = start.partition("\n")
    if suffix == "jsonl":
        return "json" if start.startswith("[") else suffix
    if start.startswith("{"):
        with suppress(ValueError, RecursionError):
            json.loads(first)
            return "jsonl" if rest.strip() else "json"
    if suffix == "json" or "".join(start[:200].split()).startswith(('{"', '[{"')):
        return "jsonl" if start.startswith('{"') and suffix != "json" and not rest else "json"
    return "csv" if expect_table else "text"


@contextmanager
def naming_damage(source: Source, kind: str) -> Iterator[None]:
    try:
        yield
    except MgtkitError, MemoryError:
        raise
    except Exception as error:  # Each format's library raises its own kinds.
        reason = getattr(error, "strerror", None) or f"it is damaged, or not a {kind} file"
        raise UnreadableError(source, reason) from error
