"""A result as a few lines for a person."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tqdm import tqdm

from mgtkit.presentation import wording

if TYPE_CHECKING:
    from mgtkit.detector import Result

_PASSAGES_SHOWN = 5
_WORDS_QUOTED = 6


def _inert(text: str) -> str:
    """Control characters in a user's text would be commands to the terminal."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text)


def wrapped(paragraphs: Iterable[str], indent: str = "") -> str:
    width = min(100, shutil.get_terminal_size().columns)
    return "\n".join(
        textwrap.fill(_inert(each), width, initial_indent=indent, subsequent_indent=indent)
        for each in paragraphs
    )


def show_json(row: object) -> None:
    """In a terminal, it must not land on the line of a progress bar."""
    (tqdm.write if sys.stdout.isatty() else print)(json.dumps(row))


def show(row: Result, text: str) -> None:
    lines = wording.details(row, text)
    spans = row["spans"] if row["verdict"] == "mixed" else []
    for start, stop in spans[:_PASSAGES_SHOWN]:
        words = text[start:stop].split()
        first, last = " ".join(words[:_WORDS_QUOTED]), " ".join(words[-_WORDS_QUOTED:])
        lines.append(f'- Characters {start:,} to {stop:,}: "{first} ... {last}"')
    if len(spans) > _PASSAGES_SHOWN:
        lines.append(f"- {len(spans) - _PASSAGES_SHOWN:,} more; --report shows them all.")
    name = row["id"] if isinstance(row["id"], str) else f"Text {row['id']}"
    heading = _inert(f"{name}: {wording.HEADLINES[row['verdict']]}")
    tqdm.write("\n".join(filter(None, (heading, wrapped(lines, "  ")))) + "\n")
