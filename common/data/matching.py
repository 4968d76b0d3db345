"""Balancing classes and word counts, so that neither says anything about the label."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from common.data.document import Document
from common.text.layout import trim

MIN_WORDS = 20
# Cut below the shortest text of a round, so that no class keeps its natural ending.
KEPT_SHARE = 0.9

Round = list[Document]  # one text of each class, all of one length


def _separator(document: Document) -> str:
    return "" if document.source == "zh" else " "


def _words(document: Document) -> list[str]:
    return document.text.split() if _separator(document) else list(document.text)


def matched_rounds(documents: Iterable[Document], classes: int, rng: random.Random) -> list[Round]:
    """Take at most one text per class from each original, and match them up by length."""
    versions: dict[int | None, dict[object, list[Document]]] = defaultdict(dict)
    for document in documents:
        if len(_words(document)) * KEPT_SHARE >= MIN_WORDS:
            versions[document.label].setdefault(document.group, []).append(document)
    if len(versions) < classes:
        return []
    count = min(map(len, versions.values()))
    columns = []
    for label in range(classes):
        chosen = [rng.choice(group) for group in rng.sample(list(versions[label].values()), count)]
        columns.append(sorted(chosen, key=lambda document: len(_words(document))))
    rounds = [_cut_alike(members) for members in zip(*columns, strict=True)]
    rng.shuffle(rounds)
    return rounds


def _cut_alike(members: Sequence[Document]) -> Round:
    length = int(KEPT_SHARE * min(len(_words(document)) for document in members))
    return [replace(d, text=trim(_separator(d).join(_words(d)[:length]))) for d in members]


def interleave[T](lists: Iterable[Sequence[T]]) -> list[T]:
    """One from each list in turn, so that any prefix draws evenly on all of them."""
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item is not None]


def numbered(rounds: Iterable[Round]) -> list[Document]:
    return [replace(d, id=index) for index, d in enumerate(chain.from_iterable(rounds))]


def grouped[T](items: Iterable[T], key: Callable[[T], object]) -> list[list[T]]:
    groups: dict[object, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
