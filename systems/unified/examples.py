"""From labelled texts to examples whose every character has an author, some of them spliced."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from os.path import commonprefix
from typing import NamedTuple

from common.data.document import Document
from common.settings import Settings
from common.text.normalising import normalise
from common.text.words import split_words

_SENTENCE_START = re.compile(r"(?<=[.!?] )(?=[A-Z])")
_MIN_SHARED_OPENING = 60  # characters


class Splicing(Settings):
    max_words: int = 260
    """Of each training text."""
    mixed_share: float = 0.25
    """Machine texts that get a human opening; a third of those get a human ending too."""
    joined_share: float = 0.2
    """Human texts that are joined in pairs, so that a change of subject is no sign of a machine."""
    token_share: float = 1.0
    """Machine texts that are also spliced after reading, for the locator alone."""


class Example(NamedTuple):
    text: str
    machine: tuple[int, int]
    """The characters that a machine wrote; (0, 0) for none."""
    source: str | None
    group: str | None
    continues: bool = False
    """The machine went on from the person's words, and was not spliced to them."""


def examples_of(documents: Sequence[Document], splicing: Splicing) -> list[Example]:
    """Texts of one `group` are taken to be versions of one original."""
    texts = [" ".join(normalise(d.text).text.split(" ")[: splicing.max_words]) for d in documents]
    originals = defaultdict(list)
    for document, text in zip(documents, texts, strict=True):
        if not document.label:
            originals[document.group].append(text)
    examples: list[Example] = []
    waiting: dict[str | None, int] = {}
    for document, text in zip(documents, texts, strict=True):
        rng = random.Random(text)  # Seeded by text, so cached features stay useful.
        span, shared = (0, 0), 0
        if document.label:
            humans = originals[document.group] or originals[None]
            shared = _shared_opening(text, humans) if document.group else 0
            span = (shared, len(text))
            if not shared and humans and rng.random() < splicing.mixed_share:
                text, span = _spliced(rng.choice(humans), text, rng)
        elif rng.random() < splicing.joined_share:
            if (index := waiting.pop(document.source, None)) is not None:
                examples[index] = examples[index]._replace(text=f"{examples[index].text} {text}")
                continue
            waiting[document.source] = len(examples)
        examples.append(Example(text, span, document.source, document.group, shared > 0))
    return [example for example in examples if example.text]


def continued_example(document: Document) -> Example:
    """From a subtask C text, whose label is its first machine word."""
    plain, human = normalise(document.text), split_words(document.text)[: document.label]
    start = int(plain.origins.searchsorted(len(" ".join(human))))
    return Example(plain.text, (start, len(plain.text)), document.source, document.group, True)


def _shared_opening(text: str, humans: Sequence[str]) -> int:
    """Many generated texts go on from the first words of their original."""
    length = max((len(commonprefix([text, human])) for human in humans), default=0)  # noqa: RUF071
    return text.rfind(" ", 0, length + 1) + 1 if length >= _MIN_SHARED_OPENING else 0


def sentence_starts(text: str) -> list[int]:
    return [0, *(match.start() for match in _SENTENCE_START.finditer(text))]


def _sentence_near(text: str, share: float) -> int:
    return min(sentence_starts(text), key=lambda start: abs(start - share * len(text)))


def _spliced(human: str, machine: str, rng: random.Random) -> tuple[str, tuple[int, int]]:
    """Cutting both versions at the same share keeps the subject going across the join."""
    share = rng.uniform(0.15, 0.65)
    opening = human[: _sentence_near(human, share)]
    middle = machine[_sentence_near(machine, share) :]
    ending = f" {human[len(opening) :]}" if rng.random() < 1 / 3 else ""
    return opening + middle + ending, (len(opening), len(opening) + len(middle))
