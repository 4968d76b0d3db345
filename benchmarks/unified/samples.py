"""The texts that the comparison reads: random samples of the sealed sets, which are large."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from common.data.document import Document, Track
from common.data.matching import grouped, interleave
from common.data.screening import screening_set
from common.data.sources import load_splits

JOINED_WORDS = 5000
_MIN_TEXTS_OF_A_SOURCE = 20
_OPENING_WORDS = 70


@dataclass(frozen=True)
class Samples:
    scale: float = 1

    def _first(self, documents: Sequence[Document], count: int, label: int) -> list[Document]:
        return [d for d in documents if bool(d.label) == label][: max(1, round(count * self.scale))]

    @cached_property
    def _sealed(self) -> list[Document]:
        return screening_set("sealed")

    @cached_property
    def _human_sources(self) -> list[list[Document]]:
        sources = grouped((d for d in self._sealed if not d.label), lambda d: d.source)
        large = (texts for texts in sources if len(texts) >= _MIN_TEXTS_OF_A_SOURCE)
        return sorted(large, key=lambda texts: str(texts[0].source))

    def humans(self, from_each_source: int = 91) -> list[Document]:
        """By default, as many of each source as there are non-native essays."""
        return interleave([self._first(s, from_each_source, 0) for s in self._human_sources])

    def machines(self, count: int = 600) -> list[Document]:
        return self._first(self._sealed, count, 1)

    def common(self) -> list[Document]:
        """For the four shipped models."""
        return self.machines() + self.humans(8)

    def few(self) -> list[Document]:
        """For every detector."""
        return self.machines(64) + self.humans(8)

    def openings(self) -> list[Document]:
        """Short texts lie nearer the threshold, so rounding has more verdicts to change."""
        return [
            replace(d, text=" ".join(d.text.split()[:_OPENING_WORDS]))
            for d in self.machines(60) + self.humans(5)
        ]

    def stress(self) -> list[Document]:
        texts = screening_set("stress")
        return self._first(texts, 300, 1) + self._first(texts, 150, 0)

    def joined(self) -> Iterator[Document]:
        for texts in self._human_sources:
            shuffled = random.Random(0).sample(texts, len(texts))
            words = "\n\n".join(d.text for d in shuffled).split(" ")
            for number in range(min(round(self.scale), len(words) // JOINED_WORDS)):
                text = " ".join(words[number * JOINED_WORDS :][:JOINED_WORDS])
                yield replace(texts[0], text=text)

    def seqxgpt(self) -> list[Document]:
        texts = load_splits("public", Track.BOUNDARY).test
        return list(texts[: round(len(texts) * self.scale)])
