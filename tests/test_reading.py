"""The one reader: every format, as people save it, and its limits."""

import gzip
import io
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.errors import MgtkitError
from common.io import limits
from common.io.cells import Columns
from common.io.reader import Inputs, readable
from common.io.source import STANDARD_INPUT
from mgtkit.inputs import as_documents
from tests.files import write_docx, write_encrypted_pdf, write_pdf, write_table

ROWS = [
    {"id": "007", "text": 'Café, "quoted";\nand a second line', "label": "human"},
    {"id": "b", "text": "=1+1\tis two", "label": "Machine"},
]
EXPECTED = [("007", ROWS[0]["text"], 0), ("b", ROWS[1]["text"], 1)]


def read(path, **options):
    return [(d.id, d.text, d.label) for d in Inputs([path], labelled=True, **options)]


def write(path, content):
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    "suffix", ["csv", "tsv", "xlsx", "json", "jsonl", "jsonl.gz", "csv.gz", "parquet"]
)
def test_every_table_gives_the_same_from_a_file_or_a_pipe(tmp_path, monkeypatch, suffix):
    path = write_table(tmp_path / f"texts.{suffix}", ROWS)
    assert read(path) == EXPECTED
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert read(STANDARD_INPUT) == EXPECTED


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("ID;Text;LABEL\r\n7;Café, au lait;1\r\n", "utf-8-sig"),
        ('Essays of term 1,,\n,,\nid,Essay,label\n,,\n7,"Café, au lait",1.0\n,,\n', "cp1252"),
        ('sep=;\n id ; text ;label;\n7;"Café, au lait";TRUE;\n', "utf-8"),
        ("label\ttext\tid\rmachine\tCafé, au lait\t7\r", "utf-16"),
        ('```csv\nid,text,label\n7,"Café, au lait",1\n```\n', "utf-8"),
        ('id, text, label\n7, "Café, au lait", 1', "utf-8"),
    ],
)
def test_csv_as_people_save_it(tmp_path, content, encoding):
    assert read(write(tmp_path / "t.CSV", content.encode(encoding))) == [(7, "Café, au lait", 1)]


@given(texts=st.lists(st.text(st.sampled_from('a ,;"\n\r\t|é'), min_size=1), min_size=1))
def test_any_text_survives_csv(tmp_path_factory, texts):
    rows = [{"id": index, "text": text, "label": 0} for index, text in enumerate(texts)]
    path = write_table(tmp_path_factory.mktemp("csv") / "texts.csv", rows)
    assert [text for _, text, _ in read(path)] == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id,text,label\n1,one, two,0\n", r"t\.csv:2: 4 cells under 3"),
        (b'id,text,label\n1,"open,0\n2,b,1\n', r"t\.csv:2: a quote is not closed"),
        (b"id,essay,answer,label\n1,a,b,0\n", "several columns could be the text"),
        (b"id,text,Text,label\n1,a,b,0\n", "two columns are named 'text'"),
        (b"id,words,label\n1,a,0\n", "'words'.*--text-column"),
        (b"id,text,label\n1,a,perhaps\n", r"t\.csv:2.*not 'perhaps'"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(MgtkitError, match=message):
        read(write(tmp_path / "t.csv", content))


def test_json_as_people_save_it(tmp_path):
    path = write(tmp_path / "array.jsonl", b'[\n{"id": "a"},\n{"id": "b", "Essay": "Words"}\n]')
    assert [d.problem or d.text for d in Inputs([path])] == ["the text is empty", "Words"]


def test_a_row_of_totals_is_not_a_class_to_learn(tmp_path):
    path = write(tmp_path / "t.csv", b"id,text,label\n,,-\n1,a,1\n2,b,1\nTotal,,2\n")
    assert [d.label for d in readable(Inputs([path], labelled=True))] == [1, 1]


def test_columns_can_be_named(tmp_path):
    path = write(tmp_path / "t.csv", b"Student No,Final Draft,AI?\n0042,Some words,0\n")
    assert read(path, columns=Columns("final draft", "Student No", "AI?")) == [
        ("0042", "Some words", 0)
    ]


def test_a_folder_gives_each_file_its_text_or_its_reason(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_docx(tmp_path / "a.docx", "First café.", "Second.")
    write_pdf(tmp_path / "b.pdf", "On a page.")
    write(tmp_path / "c.md", "# Naïve\r\n".encode("utf-16"))
    write_pdf(tmp_path / "d.pdf", "")
    write_encrypted_pdf(tmp_path / "e.pdf")
    write(tmp_path / "f.txt", bytes(range(256)) * 4)
    write(tmp_path / "g.docx", b"PK\x03\x04cut")
    write(tmp_path / "h.csv", b"id,text\nempty,\nfull,Words\n")
    write(tmp_path / ".DS_Store", b"hidden")
    found = {d.id: d.problem or d.text for d in Inputs([tmp_path.relative_to(tmp_path)])}
    assert found == {
        "a.docx": "First café.\nSecond.",
        "b.pdf": "On a page.\n",
        "c.md": "# Naïve\r\n",
        "d.pdf": "the PDF has no text layer; if it is a scan, run OCR on it",
        "e.pdf": "the PDF is encrypted",
        "f.txt": "it is a binary file, or of a kind that mgtkit does not read",
        "g.docx": "it is damaged, or not a docx file",
        "empty": "the text is empty",
        "full": "Words",
    }


def test_what_is_past_a_limit_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", 2 * limits.MIB)
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 1000)
    with zipfile.ZipFile(write_docx(tmp_path / "a.docx", "x"), "a", zipfile.ZIP_DEFLATED) as file:
        file.writestr("word/filler.xml", bytes(3 * limits.MIB))
    write(tmp_path / "b.txt", b"word " * 201)
    write_table(tmp_path / "c.jsonl", [{"text": "word " * 201}, {"text": "word " * 200}])
    assert [d.problem for d in Inputs([tmp_path])] == [
        "it unpacks to over 2 MiB",
        "it has over 1,000 characters",
        "it has over 1,000 characters",
        None,
    ]
    bomb = write(tmp_path / "d.jsonl.gz", gzip.compress((b" " * 1000 + b"\n") * 50_000))
    with pytest.raises(MgtkitError, match="over 200 times its size"):
        list(Inputs([bomb]))


def test_python_takes_a_string_an_iterable_or_a_column():
    def pairs(texts):
        return [(d.id, d.problem or d.text) for d in as_documents(texts)]

    assert pairs("one text") == [(0, "one text")]
    assert pairs(text for text in "ab") == [(0, "a"), (1, "b")]
    frame = pd.DataFrame({"text": ["a", None]}, index=["007", "x"])
    assert pairs(frame["text"]) == [("007", "a"), ("x", "the text is empty")]
    for wrong in (frame, b"bytes", [["nested"]], None):
        with pytest.raises(MgtkitError, match="a string"):
            pairs(wrong)
