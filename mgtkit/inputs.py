"""Texts as the Python API takes them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from common.data.document import Document
from common.errors import MgtkitError
from common.io.reader import as_document

Texts = str | Iterable[str]


def as_documents(texts: Texts) -> Iterator[Document]:
    """A string is one text. A pandas column or a mapping keeps its ids; None and NaN are empty."""
    if hasattr(texts, "columns") or isinstance(texts, bytes) or not isinstance(texts, Iterable):
        raise MgtkitError(f"give a string, a list or one column, not a {type(texts).__name__}")
    items: Iterable[tuple[Any, Any]] = enumerate([texts] if isinstance(texts, str) else texts)
    if isinstance(texts, Mapping) or hasattr(texts, "iloc"):
        items = texts.items()  # type: ignore[union-attr]
    for key, text in items:
        identifier = key if isinstance(key, int | str) else str(key)
        if text is None or (not isinstance(text, str) and str(text) in ("nan", "<NA>")):
            yield as_document(identifier, None)
        elif isinstance(text, str):
            yield as_document(identifier, str(text))
        else:
            raise MgtkitError(f"text {key} is a {type(text).__name__}, not a string")
