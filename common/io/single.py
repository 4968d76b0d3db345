"""The text of a file that is one document: plain text or Markdown, .docx, or PDF."""

from collections.abc import Iterable, Iterator

from common.io import limits
from common.io.source import Source, UnreadableError

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_BREAKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "p": "\n"}
# Tracked deletions, the second copy of a text box, and tab stops.
_NOT_SHOWN = ("del", "moveFrom", "Fallback", "pPr")


def _joined(source: Source, pieces: Iterable[str]) -> str:
    kept, length = [], 0
    for piece in pieces:
        kept.append(piece)
        if (length := length + len(piece)) > limits.MAX_CHARACTERS:
            raise UnreadableError(source, f"it has over {limits.MAX_CHARACTERS:,} characters")
    return "".join(kept)


def plain_text(source: Source) -> str:
    return _joined(source, source.lines())


def docx_text(source: Source) -> str:
    """The body as it reads with changes accepted, tables and text boxes included."""
    import docx
    from lxml.etree import iterwalk

    def pieces() -> Iterator[str]:
        walk = iterwalk(docx.Document(source.archive()).element.body, events=("start", "end"))
        for event, element in walk:
            name = str(element.tag).rpartition("}")[2]
            if event == "end":
                yield _BREAKS.get(name, "")
            elif name in _NOT_SHOWN:
                walk.skip_subtree()
            elif element.tag == f"{_WORD}t":
                yield element.text or ""

    return _joined(source, pieces()).rstrip("\n")


def pdf_text(source: Source) -> str:
    import pypdfium2

    try:
        pdf = pypdfium2.PdfDocument(source.whole())
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        raise UnreadableError(
            source, f"the PDF is {'encrypted' if locked else 'damaged'}"
        ) from error
    with pdf:
        if len(pdf) > limits.MAX_PDF_PAGES:
            raise UnreadableError(source, f"it has over {limits.MAX_PDF_PAGES:,} pages")
        text = _joined(source, (page.get_textpage().get_text_bounded() + "\n" for page in pdf))
    if not text.strip():
        raise UnreadableError(source, "the PDF has no text layer; if it is a scan, run OCR on it")
    # PDFium marks a hyphen that only breaks a word across lines.
    return text.replace("\r\n", "\n").replace("\x02", "").replace("\ufffe", "")
