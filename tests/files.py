"""Small files of every kind that users bring."""

import csv
import gzip
import json

import docx
import openpyxl
import pyarrow
import pyarrow.parquet
from matplotlib.figure import Figure


def write_table(path, rows):
    """In the format that the name says."""
    name, cells = path.name, [list(rows[0]), *(list(row.values()) for row in rows)]
    if name.endswith(".parquet"):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    elif name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        for row in cells:
            book.active.append(row)
        for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
            cell.data_type = "s"  # Text that starts with =, as Excel stores it.
        book.save(path)
    else:
        with (gzip.open if ".gz" in name else open)(path, "wt", encoding="utf-8", newline="") as f:
            if ".jsonl" in name:
                f.writelines(json.dumps(row) + "\n" for row in rows)
            elif ".json" in name:
                json.dump(rows, f)
            else:
                csv.writer(f, "excel-tab" if ".tsv" in name else "excel").writerows(cells)
    return path


def write_docx(path, *paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    document.save(path)
    return path


def write_pdf(path, text):
    """With no text, it is like a scan."""
    figure = Figure()
    figure.text(0.1, 0.5, text) if text else figure.figimage([[0, 1], [1, 0]])
    figure.savefig(path)
    return path


def write_encrypted_pdf(path):
    """Its keys fit no password, the empty one included."""
    keys = b"/Filter/Standard/V 1/R 2/P -4/O(" + b"o" * 32 + b")/U(" + b"u" * 32 + b")"
    content = write_pdf(path, "secret").read_bytes()
    path.write_bytes(content.replace(b"trailer\n<<", b"trailer\n<</Encrypt<<%b>>" % keys))
    return path
