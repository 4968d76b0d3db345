"""The record that flows through every system, and the splits of a track."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from common.errors import MgtkitError
from common.files import fingerprint

HUMAN = "human"
SPLIT_NAMES = ("train", "dev", "test")


class Track(StrEnum):
    MONOLINGUAL = "subtaskA_monolingual"
    MULTILINGUAL = "subtaskA_multilingual"
    ATTRIBUTION = "subtaskB"
    BOUNDARY = "subtaskC"


@dataclass(frozen=True, slots=True)
class Document:
    """The official schema, plus `group`: texts that stem from one human original share it."""

    id: int | str
    text: str
    label: int | None = None
    model: str | None = None
    source: str | None = None
    group: str | None = None
    problem: str | None = None
    """Why there is no text to read."""


class Sizes(NamedTuple):
    """The most texts to take from each split."""

    train: int
    dev: int
    test: int


@dataclass(frozen=True)
class Splits:
    """`official` means that the splits are whole and passed their hash or row-count check."""

    name: str
    train: Sequence[Document]
    dev: Sequence[Document]
    test: Sequence[Document]
    official: bool = False


def texts_of(documents: Sequence[Document]) -> list[str]:
    return [document.text for document in documents]


def labels_of(documents: Sequence[Document]) -> list[int]:
    labels = []
    for document in documents:
        if document.label is None:
            raise MgtkitError(f"the text with id {document.id} has no label")
        labels.append(document.label)
    return labels


def data_hash(*splits: Sequence[Document]) -> str:
    return fingerprint([[fingerprint([d.text, d.label]) for d in split] for split in splits])


def hold_out(
    documents: Sequence[Document], share: float, *, stratified: bool = True
) -> tuple[list[Document], list[Document]]:
    """Split off `share`, of each class if `stratified`, keeping groups whole: (kept, held)."""
    groups: dict[object, list[int]] = defaultdict(list)
    for index, document in enumerate(documents):
        groups[document.group or index].append(index)
    strata: dict[frozenset[int | None], list[list[int]]] = defaultdict(list)
    for members in groups.values():
        strata[frozenset(documents[index].label for index in members if stratified)].append(members)
    rng = random.Random(0)
    held: set[int] = set()
    for stratum in strata.values():
        count = min(max(1, round(share * len(stratum))), len(stratum) - 1)
        held.update(index for members in rng.sample(stratum, count) for index in members)
    return (
        [document for index, document in enumerate(documents) if index not in held],
        [document for index, document in enumerate(documents) if index in held],
    )


def with_dev(
    train: Sequence[Document], dev: Sequence[Document], share: float, *, stratified: bool = True
) -> tuple[Sequence[Document], Sequence[Document]]:
    """The splits as given or, with no dev set, one held out of `train`."""
    train, dev = (train, dev) if dev else hold_out(train, share, stratified=stratified)
    if not dev:
        raise MgtkitError("too few training texts to hold some out; add texts, or give a dev set")
    return train, dev
