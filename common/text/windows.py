"""Cutting a normalised text into windows of nearly equal length, between sentences if it can."""

import math
import re

MAX_WORDS = 320
_SLACK = 20  # how far a cut may move, in words, to fall between sentences
# In scripts that are written without spaces, a character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(f"[{_UNSPACED}]|[^ {_UNSPACED}]{{1,100}}")
_SENTENCE_END = re.compile(r"""[.!?。؟۔]["')]?$""")


def windows_of(text: str) -> list[tuple[int, int]]:
    """Character spans that together hold every word, each of about `MAX_WORDS` at most."""
    words = [match.span() for match in WORD.finditer(text)]
    if not words:
        return []
    count, cuts = math.ceil(len(words) / MAX_WORDS), [0]
    for number in range(1, count):
        even = number * len(words) // count
        near = sorted(range(even - _SLACK, even + _SLACK), key=lambda cut: abs(cut - even))
        cuts.append(next((c for c in near if _SENTENCE_END.search(text, *words[c - 1])), even))
    ends = [*cuts[1:], len(words)]
    return [(words[first][0], words[last - 1][1]) for first, last in zip(cuts, ends, strict=True)]
