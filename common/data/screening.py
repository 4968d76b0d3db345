"""The English texts that our own detector is trained, calibrated and tested on, by original."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Literal, get_args

from common.data.cleaning import clean
from common.data.corpora import CORPORA, STORIES, Sample
from common.data.document import HUMAN, Document
from common.data.matching import grouped
from common.data.pinned import MANIFEST
from common.files import cache_folder, file_sha256, fingerprint, staged_once
from common.io.jsonl import read_documents, write_rows
from common.progress import announce
from common.text.layout import remove_layout

Role = Literal["train", "calibration", "sealed", "stress"]

# Raise it with any change that alters a set, so that cached sets are rebuilt.
SETS_VERSION = 1
NON_NATIVE = "liang/TOEFL_real_91"
BASE_MODELS = ("opt-2.7b", "gpt-neox-20b", "davinci")  # never tuned for chat
CALIBRATION_SHARE = 0.25
# Kept out of training whole, so that thresholds also reflect kinds of writing that are new to it.
CALIBRATION_DOMAINS = ("entertainment", "finance", "technicalwriting", "religious")
MIN_TRAINING_WORDS = 25
# Generated versions of one original to train on: more where there are many kinds of generator.
MACHINE_VERSIONS = defaultdict(lambda: 1, news=3, wikipedia=2, essays=2, pubmed=2)
# Originals to train on, so that the plentiful kinds of text do not crowd out the rest.
MAX_ORIGINALS = defaultdict(lambda: 1000, yelp=600, arxiv=900, hotels=400, news=520, pubmed=150)

Grouped = tuple[Sample, str]


def screening_set(role: Role) -> list[Document]:
    """Texts as published, less refusals and preambles. Any prefix is a random sample.

    In "train", the versions of one original are neighbours.
    """
    folder = cache_folder() / "screening" / fingerprint([SETS_VERSION, file_sha256(MANIFEST)])
    if not folder.exists():
        built = build_sets()
        with staged_once(folder) as staging:
            for name, documents in built.items():
                write_rows(staging / f"{name}.jsonl", map(asdict, documents))
    return list(read_documents(folder / f"{role}.jsonl", labelled=True))


def build_sets() -> dict[Role, list[Document]]:
    from common.data.originals import group_by_original

    announce("Building the detector's text sets (once)")
    published = (s for read in CORPORA.values() for s in read() if s.language == "en")
    samples = [s for s in clean(published, str) if s.text[s.boundary or 0 :].strip()]
    names = group_by_original([*map(_for_grouping, samples)])
    pool = list(zip(samples, names, strict=True))
    random.Random(0).shuffle(pool)
    originals = defaultdict(list)
    for sample, group in pool:
        originals[group].append(sample)
    chosen: dict[Role, list[Grouped]] = {role: [] for role in get_args(Role)}
    trained_on: Counter[str] = Counter()
    for group in random.Random(0).sample(list(originals), len(originals)):
        roles, domain = list(_roles(group, originals[group])), originals[group][0].domain
        trained_on[domain] += (is_training := any(role == "train" for role, _ in roles))
        if not is_training or trained_on[domain] <= MAX_ORIGINALS[domain]:
            for role, sample in roles:
                chosen[role].append((sample, group))
    training = grouped(chosen["train"], lambda member: member[1])
    random.Random(0).shuffle(training)
    for members in chosen.values():
        random.Random(0).shuffle(members)
    chosen["train"] = [member for versions in training for member in versions]
    return {role: [*map(_document, range(len(m)), m, strict=True)] for role, m in chosen.items()}


def _for_grouping(sample: Sample) -> Sample:
    """A mixed text belongs with whatever shares its human opening."""
    if sample.boundary:
        sample = replace(sample, text=sample.text[: sample.boundary], generator=HUMAN)
    return replace(sample, text=remove_layout(sample.text))


def _test_role(sample: Sample) -> Role | None:
    if sample.domain in (STORIES, "learner essays") or sample.corpus in ("seqxgpt", "liang"):
        return "sealed"
    return "stress" if (sample.corpus, sample.part) == ("outfox", "test") else None


def _roles(group: str, versions: Sequence[Sample]) -> Iterator[tuple[Role, Sample]]:
    """Nothing that shares an original with a test text is trained or calibrated on."""
    if tested := [sample for sample in versions if _test_role(sample)]:
        yield from ((role, s) for s in _distinct(tested) if (role := _test_role(s)))
        return
    humans = [sample for sample in _distinct(versions) if sample.generator == HUMAN]
    if (
        versions[0].domain in CALIBRATION_DOMAINS
        or int(group, 16) % 1000 < CALIBRATION_SHARE * 1000
    ):
        yield from (("calibration", sample) for sample in humans)
        return
    machines = [sample for sample in versions if sample.generator != HUMAN]
    wanted = MACHINE_VERSIONS[versions[0].domain] * len(humans) or 1
    for kept, count in ((humans, len(humans)), (machines, wanted)):
        long_enough = [s for s in kept if len(s.text.split()) >= MIN_TRAINING_WORDS]
        yield from (("train", sample) for sample in long_enough[:count])


def _distinct(versions: Sequence[Sample]) -> list[Sample]:
    """A human text that recurs, cut at other lengths, counts once: as its longest version."""
    kept: dict[object, Sample] = {}
    for sample in sorted(versions, key=lambda sample: -len(sample.text)):
        recurs = sample.generator == HUMAN and sample.corpus != "liang"
        key = "".join(filter(str.isalpha, sample.text[:200].lower()))[:80] if recurs else id(sample)
        kept.setdefault(key, sample)
    return list(kept.values())


def _document(index: int, member: Grouped) -> Document:
    sample, group = member
    subset = sample.part if sample.corpus == "liang" else sample.domain
    label = int(sample.generator != HUMAN)
    return Document(index, sample.text, label, sample.generator, f"{sample.corpus}/{subset}", group)
