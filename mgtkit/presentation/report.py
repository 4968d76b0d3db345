"""One self-contained page, with each text and its marked passages."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from common.data.document import Document
from common.errors import MgtkitError
from common.files import write_text
from common.text.words import encodable
from mgtkit.presentation import wording

if TYPE_CHECKING:
    from mgtkit.detector import Result

MAX_TEXTS = 10_000
MAX_CHARACTERS = 50_000_000


def within_limits(documents: Iterable[Document]) -> list[Document]:
    kept, characters = [], 0
    for document in documents:
        kept.append(document)
        if (
            len(kept) > MAX_TEXTS
            or (characters := characters + len(document.text)) > MAX_CHARACTERS
        ):
            raise MgtkitError(
                f"a report holds at most {MAX_TEXTS:,} texts and {MAX_CHARACTERS:,} characters; "
                "use --output for all, and --report for those that you want to read"
            )
    return kept


def _pieces(row: Result, text: str) -> Iterator[tuple[str, bool]]:
    cuts = [0, *(cut for span in row["spans"] for cut in span), len(text)]
    return (
        (text[start:stop], bool(index % 2)) for index, (start, stop) in enumerate(pairwise(cuts))
    )


def write(
    path: Path, shown: Sequence[tuple[Result, str]], closing: Sequence[str], signature: str
) -> None:
    import jinja2

    template = Path(__file__).with_name("report.html").read_text("utf-8")
    texts = [
        {
            "name": row["id"] if isinstance(row["id"], str) else f"Text {row['id']}",
            "verdict": row["verdict"],
            "headline": wording.HEADLINES[row["verdict"]],
            "details": wording.details(row, text),
            "pieces": _pieces(row, text),
        }
        for row, text in shown
    ]
    page = jinja2.Template(template, autoescape=True).render(
        texts=texts, tally=closing[0], meaning=closing[1:], signature=signature
    )
    write_text(path, encodable(page))
