import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.data.document import Document
from common.errors import MgtkitError
from common.io import jsonl, limits


def read(tmp_path, content):
    path = tmp_path / "texts.jsonl"
    path.write_bytes(content)
    return list(jsonl.read_documents(path, labelled=True))


def test_a_file_as_windows_or_a_person_saves_it(tmp_path):
    content = b'\xef\xbb\xbf{"ID": "007", "Text ": " a\\r\\nb ", "Label": "1"}\r\n\r\n  \r\n'
    content += '{"text": "x\u2028y", "label": 0.0}'.encode()
    assert read(tmp_path, content) == [Document("007", " a\r\nb ", 1), Document(1, "x\u2028y", 0)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"text": "cut', "not one JSON object"),
        (b"[1]", "one JSON object"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"text": "\xe9"}', "not UTF-8"),
        (b'{"label": 1}', "the text is empty"),
        (b'{"text": "a"}', "'label' must be"),
        (b'{"text": "a", "label": NaN}', "'label' must be"),
        (b'{"text": "a", "label": 1, "id": true}', "'id' must be"),
        (b" " * 300_000, "longer than"),
    ],
    ids=range(9),
)
def test_a_bad_line_is_named(tmp_path, monkeypatch, line, message):
    monkeypatch.setattr(limits, "MAX_LINE_CHARACTERS", 200_000)
    with pytest.raises(MgtkitError, match=rf"texts\.jsonl(:3|: line 3|, id 1)\b.*{message}"):
        read(tmp_path, b'{"text": "fine", "label": 0}\n\n' + line)


@given(texts=st.lists(st.text()))
def test_any_text_survives_a_round_trip(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("rows") / "texts.jsonl"
    jsonl.write_rows(path, ({"text": text} for text in texts))
    assert [d.text for d in jsonl.read_documents(path, labelled=False)] == texts


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.jsonl"
    path.write_text("old")
    with pytest.raises(ValueError, match="float"):
        jsonl.write_rows(path, [{"score": 1}, {"score": float("nan")}])
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("out.jsonl", "old")]
