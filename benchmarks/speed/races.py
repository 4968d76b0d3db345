"""Which contests to run, and on which texts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from benchmarks.speed import limit, measure
from benchmarks.speed.contestants import BASELINE, PEERS, Contest, against_shipped
from benchmarks.speed.worker import Setup
from common.data.document import Document, Track, texts_of
from common.data.matching import interleave
from common.data.sources import load_splits
from common.errors import DownloadError, MgtkitError
from common.lm.loading import Runtime
from common.progress import announce
from systems.screening import prepare

_WHOLE_WORDS = 300  # Binoculars reads all of such a text.


def _documents() -> list[Document]:
    """Human and machine texts of mixed lengths: short ones from dev, and stories from test."""
    try:
        splits = load_splits("public", Track.MONOLINGUAL)
    except DownloadError as error:
        announce(f"{error}\nUsing the builtin sample instead.")
        splits = load_splits("builtin", Track.MONOLINGUAL)
    return interleave([splits.dev, splits.test])


def _contests(peers: Sequence[Path]) -> list[tuple[Contest, Path | None]]:
    contests: list[tuple[Contest, Path | None]] = [] if peers else [(BASELINE, None)]
    for path in peers:
        if not (marks := [mark for mark in PEERS if (path / mark).is_file()]):
            raise MgtkitError(f"{path} is not a checkout of Binoculars, llmixtic or IMGTB")
        contests.append((PEERS[marks[0]], path.resolve()))
    return contests


def run(
    peers: Sequence[Path],
    models: Sequence[str],
    count: int,
    rounds: int,
    *,
    detectors: bool,
    checks: bool,
) -> dict[str, Any]:
    """With `detectors`, the shipped models race in the scorer's place, on texts both read whole."""
    contests, runtime, documents = _contests(peers), Runtime.choose(), _documents()
    texts = texts_of(documents[: 4 * count])
    if detectors:
        contests = [(each, peer) for c, peer in contests for each in against_shipped(c)]
        cut = (" ".join(text.split()[:_WHOLE_WORDS]) for text in texts)
        texts = [text for text in cut if prepare(text).windows]
    observer, performer = (str(Path(m).resolve()) if Path(m).is_dir() else m for m in models)
    setup, texts = Setup(observer, performer, runtime.device.type), texts[:count]
    rate = limit.matrix_rate(runtime)
    report: dict[str, Any] = {
        "hardware": limit.describe(runtime),
        "dtype": runtime.dtype_name,
        "torch": torch.__version__,
        "models": " and ".join(Path(model).name for model in models),
        "texts": len(texts),
        "rounds": rounds,
        "gflops": rate / 1e9,
        "limit_tokens_per_second": rate / limit.operations_per_token(models),
        "races": [],
        "failures": {},
    }
    for contest, peer in contests:
        try:
            race = measure.race(contest, replace(setup, peer=peer), texts, rounds)
        except Exception as error:  # A peer's code may raise anything.
            report["failures"][contest.peer_name] = repr(error)
        else:
            if detectors:
                race["ours"]["limit"] = rate / limit.operations_of_shipped(contest.job)
            report["races"].append(race)
    if checks:
        report["checks"] = measure.checks(setup, documents[: 10 * len(texts)], len(texts))
    return report
