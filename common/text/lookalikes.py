"""Letters that look like Latin ones: swapping them in as an attack, and back out."""

import random
import re
import unicodedata
from functools import cache
from importlib.resources import files
from itertools import pairwise

ZERO_WIDTH_JOINER = "\u200d"

# Below this are the letters of European alphabets, such as the Turkish dotless i.
_FIRST_FOREIGN = 0x180
# Cyrillic and Greek letters that Unicode's table does not take all the way to ASCII.
_FURTHER = dict(zip("кмтпвнԁѵκτηεϲѡ", "kmtnbhdvktnecw", strict=True))
_CONFUSABLE = re.compile(r"^(\w+) ;\t([\w ]+) ;", re.MULTILINE)
_WORD = re.compile(r"\S+")


@cache
def latin_twins() -> dict[int, str]:
    """From Unicode's table of confusable characters."""
    table = files("confusables").joinpath("assets/confusables.txt").read_text("utf-8-sig")
    twins = {}
    for source, target in _CONFUSABLE.findall(table):
        letter, twin = chr(int(source, 16)), "".join(chr(int(code, 16)) for code in target.split())
        # The table writes I as l, and m as rn.
        twin = "I" if twin == "l" and letter.isupper() else "m" if twin == "rn" else twin
        if ord(letter) >= _FIRST_FOREIGN and letter.isalpha() and re.fullmatch("[A-Za-z]", twin):
            twins[letter] = twin
    return str.maketrans(twins | _FURTHER)


@cache
def _is_foreign(character: str) -> bool:
    """A letter of another script that cannot pass for a Latin one."""
    return (
        character.isalpha()
        and ord(character) not in latin_twins()
        and not unicodedata.name(character, "").startswith("LATIN")
    )


def restore_latin(text: str) -> str:
    """Character for character. A word of another script stays, as do those in a run with it."""
    if all(ord(character) < _FIRST_FOREIGN or not character.isalpha() for character in set(text)):
        return text
    words = _WORD.findall(text)
    foreign = [any(map(_is_foreign, word)) for word in words]
    has_latin = [bool(re.search("[A-Za-z]", word)) for word in words]
    if not any(has_latin):
        return text
    for order in (range(len(words)), range(len(words))[::-1]):
        for previous, index in pairwise(order):
            foreign[index] |= foreign[previous] and not has_latin[index]
    kept = iter(foreign)
    return _WORD.sub(lambda word: word[0] if next(kept) else word[0].translate(latin_twins()), text)


@cache
def _confusables(character: str) -> list[str]:
    from confusables import confusable_characters

    return sorted(confusable_characters(character) or [character])


def obfuscate(text: str, homoglyph_rate: float, joiner_rate: float, rng: random.Random) -> str:
    """KInIT's attack: any confusable character, ASCII and accented ones too, and joiners."""
    return "".join(
        (rng.choice(_confusables(character)) if rng.random() < homoglyph_rate else character)
        + ZERO_WIDTH_JOINER * (rng.random() < joiner_rate)
        for character in text
    )
