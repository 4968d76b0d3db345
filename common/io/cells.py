"""Finding the text, id and label among a row's cells, and reading each."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from common.errors import MgtkitError, name_some
from common.io.tables import AMBIGUOUS, column_key

_TEXT_NAMES = (
    *("texts", "content", "body", "essay", "document", "passage", "article", "abstract"),
    *("review", "response", "answer", "message", "full_text", "essay_text", "review_text"),
)
_LABEL_WORDS = {"human": 0, "false": 0, "machine": 1, "ai": 1, "generated": 1, "true": 1}
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
# A spreadsheet runs a cell that starts so. The apostrophe that stops it is escaped alike.
FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")


class Columns(NamedTuple):
    """As the user named them; None for the usual name."""

    text: str | None = None
    id: str | None = None
    label: str | None = None

    def text_keys(self, keys: Collection[str]) -> list[str]:
        """The columns that could hold the text."""
        if (key := column_key(self.text or "text")) in keys:
            return [key]
        return [] if self.text else [name for name in _TEXT_NAMES if name in keys]

    def text_key(self, where: str, keys: Collection[str]) -> str:
        if len(found := self.text_keys(keys)) != 1:
            fault = (
                "several columns could be the text"
                if found
                else f"{self.text or 'text'!r} is missing"
            )
            raise MgtkitError(
                f"{where}: {fault} (found {name_some(keys)}); name it with --text-column"
            )
        return found[0]


USUAL_COLUMNS = Columns()


def cell(where: str, row: Mapping[str, Any], name: str, empty: str | None = None) -> Any:
    """None if it is absent, and `empty` if it is the empty string."""
    value = row.get(column_key(name))
    if value is AMBIGUOUS:
        raise MgtkitError(f"{where}: two columns are named {name!r}; rename one")
    return empty if value == "" else None if value != value else value  # NaN differs from itself.


def parse_id(where: str, value: object, *, untyped: bool = False) -> int | str:
    """In an `untyped` file such as CSV, 7 is a number and 007 is not."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if value is None or isinstance(value, bool | list | dict):
        raise MgtkitError(f"{where}: 'id' must be an integer or a string, not {value!r:.40}")
    if untyped and isinstance(value, str):
        value = value[1:] if value.startswith("'") and FORMULA.match(value) else value.strip()
        return int(value) if _PLAIN_INTEGER.fullmatch(value) else value
    return value if isinstance(value, int | str) else str(value)


def parse_label(where: str, value: Any) -> int:
    """Like the official scorer, take 1, 1.0, "1" and true for 1; and "human" and "machine"."""
    if isinstance(value, str):
        value = _LABEL_WORDS.get(value.strip().lower(), re.sub(r"(?<=\d),00?\s*$", "", value))
    try:
        if float(value).is_integer():
            return int(float(value))
    except TypeError, ValueError, OverflowError:
        pass
    found = "empty" if value is None else f"{value!r:.40}"
    raise MgtkitError(f"{where}: 'label' must be a whole number, human or machine, not {found}")
