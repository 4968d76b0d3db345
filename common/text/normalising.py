"""Removing what says nothing about the author, while offsets still lead to the original."""

import html
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from common.text.lookalikes import restore_latin
from common.text.words import encodable

# Raise it by hand with any change to the result: trained models and calibrations depend on it.
NORMALISER_VERSION = 1

Replacement = str | Callable[[re.Match[str]], str]

_MARKS = str.maketrans(
    dict.fromkeys("‘’‚‛´`′ʼ", "'")
    | dict.fromkeys("“”„‟«»″", '"')
    | dict.fromkeys("‐‑‒–−", "-")
    | dict.fromkeys("―", "—")
    | dict.fromkeys("\u2800", " ")
)
_INVISIBLE = (
    "[\x00-\x08\x0e-\x1b\x7f\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b\u200e"
    "\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e01ef]+"
)
# Joiners are part of the spelling in Arabic and Indic scripts.
_JOINING = "[\u0600-\u08ff\u0900-\u0dff]"
_STRAY_JOINER = f"(?<!{_JOINING})[\u200c\u200d]+"


def _compatible(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])


_CHARACTERS: list[tuple[str, Replacement]] = [
    ("\x1b\\[[0-9;]*m", ""),  # a terminal's colours
    (_INVISIBLE, ""),
    (_STRAY_JOINER, ""),
    (r"&#?\w{2,8};", lambda entity: html.unescape(entity[0])),
    (r"(?s).[\u0300-\u036f]{1,8}|[^\x00-\x7f´″]", _compatible),
]
# No rule looks at line breaks, so wrapping cannot change the result.
_LAYOUT: list[tuple[str, Replacement]] = [
    (r"\\n|<br ?/?>|[•▪◦●]", " "),
    (r"\*+|_{2,}|={3,}|-{4,}", ""),
    (r"\s{2,}|[^\S ]", " "),
    (r"(?<![^ ])(?:#+|>+) ", ""),
    (r"''", '"'),
    (r" ?(?:—|- ?-(?: ?-)?) ?", " - "),
    (r"(?<=\w-) (?=\w)", ""),
    (r"(?:^|(?<=[.:!?] ))(?:-|\d{1,2}[.)]) (?=[A-Z])", ""),  # bullets and list numbers
    (r" (?=[.,;:!?)%]|n't\b|' ?(?:s|re|ve|ll|d|m|t)\b)|(?<=\() ", ""),
    (r"(?<=\w') (?=(?:s|re|ve|ll|d|m|t)\b)", ""),
    (r"(?<=[a-z][.!?])(?=[A-Z])|(?<=[a-z][,;])(?=[A-Za-z])", " "),
]
_EDGES: list[tuple[str, Replacement]] = [(r" {2,}", " "), (r"^ | $", "")]


@dataclass(frozen=True)
class Normalised:
    text: str
    origins: NDArray[np.intp]
    """For each character, and for the end, its offset in the original."""

    def original_span(self, start: int, stop: int) -> tuple[int, int]:
        return int(self.origins[start]), int(min(self.origins[stop - 1] + 1, self.origins[-1]))

    def rewritten(self, rules: list[tuple[str, Replacement]]) -> Normalised:
        result = self
        for pattern, replacement in rules:
            result = result._substituted(pattern, replacement)
        return result

    def _substituted(self, pattern: str, replacement: Replacement) -> Normalised:
        pieces, origins, done = [], [], 0
        for match in re.finditer(pattern, self.text):
            new = replacement if isinstance(replacement, str) else replacement(match)
            if new != match[0]:
                start = match.start()
                pieces += [self.text[done:start], new]
                origins += [self.origins[done:start], self.origins[start].repeat(len(new))]
                done = match.end()
        if not pieces:
            return self
        text = "".join([*pieces, self.text[done:]])
        return Normalised(text, np.concatenate([*origins, self.origins[done:]]))


def normalise(text: str) -> Normalised:
    """One line of plain text: no look-alikes, invisible characters, Markdown or odd spacing."""
    plain = Normalised(encodable(text), np.arange(len(text) + 1)).rewritten(_CHARACTERS)
    plain = Normalised(restore_latin(plain.text.translate(_MARKS)), plain.origins)
    quotes = count()

    def attach(quote: re.Match[str]) -> str:
        opens = next(quotes) % 2 == 0
        return (' "' if opens else '" ') if quote[0] == ' " ' else quote[0]

    return plain.rewritten([*_LAYOUT, (r' ?" ?', attach), *_EDGES])
