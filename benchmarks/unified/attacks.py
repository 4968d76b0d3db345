"""Changes that leave a text looking the same to its reader."""

import random
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace

from common.data.document import Document

_TWINS = dict(zip("aceijopsxyABCEHKMOPTXov", "асеіјорѕхуАВСЕНКМОРТХον", strict=True))
_ZERO_WIDTH = "\u200b\u200c\u200d\u2060\ufeff"


def homoglyphs(text: str, rng: random.Random) -> str:
    return "".join(_TWINS.get(letter, letter) if rng.random() < 0.3 else letter for letter in text)


def zero_width(text: str, rng: random.Random) -> str:
    return "".join(each + rng.choice(_ZERO_WIDTH) * (rng.random() < 0.1) for each in text)


def rewrapped(text: str, rng: random.Random) -> str:
    paragraphs, width = re.split(r"\n\s*\n", text), rng.randint(50, 90)
    return "\r\n\r\n".join(
        "\r\n".join(textwrap.wrap(each, width, break_long_words=False, break_on_hyphens=False))
        for each in paragraphs
    )


def all_three(text: str, rng: random.Random) -> str:
    return zero_width(homoglyphs(rewrapped(text, rng), rng), rng)


Attack = Callable[[str, random.Random], str]
ATTACKS: dict[str, Attack] = {
    "Homoglyphs": homoglyphs,
    "Zero-width characters": zero_width,
    "Rewrapping": rewrapped,
}


def attacked(documents: Sequence[Document], attack: Attack) -> list[Document]:
    return [replace(d, text=attack(d.text, random.Random(d.text))) for d in documents]
