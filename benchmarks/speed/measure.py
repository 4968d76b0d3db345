"""The measurements: alternating runs beside a peer, and checks of precision, memory and load."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from statistics import median
from typing import Any

import numpy as np

from benchmarks.speed.contestants import Contest, our_zero_shot
from benchmarks.speed.worker import Job, Setup, one_core_busy, started
from common.data.document import Document, labels_of, texts_of
from common.lm.framing import Framer
from common.lm.loading import Runtime
from common.lm.zero_shot import zero_shot_request
from common.metrics import auc
from common.progress import announce


def count_tokens(setup: Setup, texts: Sequence[str]) -> int:
    framer = Framer(zero_shot_request(setup.observer, setup.performer, setup.max_tokens))
    return sum(len(text.token_ids) for text in framer.frame(texts))


@cache
def _best_setup(peer: Callable[[Setup], Job], setup: Setup, texts: tuple[str, ...]) -> Setup:
    """The peer's quicker dtype, then ever larger batches for as long as they gain."""

    def seconds(candidate: Setup) -> float:
        with started(peer, candidate) as worker:
            worker.time(texts[:1])
            return worker.time(texts).seconds

    dtypes = {Runtime.choose(setup.device).dtype_name, "float32"}  # Emulated bfloat16 is slow.
    candidates = [replace(setup, dtype=dtype) for dtype in sorted(dtypes)]
    lowest, best = min(((seconds(each), each) for each in candidates), key=lambda pair: pair[0])
    while best.batch_size < len(texts):
        larger = replace(best, batch_size=best.batch_size * 2)
        if (taken := seconds(larger)) >= lowest:
            break
        lowest, best = taken, larger
    return best


def race(contest: Contest, setup: Setup, texts: Sequence[str], rounds: int) -> dict[str, Any]:
    announce(f"{contest.job}: finding the best settings of {contest.peer_name}")
    texts = texts[: math.ceil(len(texts) * contest.share_of_texts)]
    trial = texts if setup.device == "cuda" else texts[: max(4, len(texts) // 4)]
    # Sorted by length, so that the peer's batches have little padding.
    best = _best_setup(contest.peer, setup, tuple(sorted(trial, key=len)))
    texts = sorted(texts, key=len)
    tokens = count_tokens(setup, texts)
    announce(f"{contest.job}: {rounds} alternating runs of {tokens:,} tokens")
    with started(contest.ours, setup) as ours, started(contest.peer, best) as peer:
        workers = {"ours": ours, "peer": peer}
        for worker in workers.values():
            worker.time(texts[:2])
        runs = [
            {name: worker.time(texts) for name, worker in workers.items()} for _ in range(rounds)
        ]
    ratios = [run["peer"].seconds / run["ours"].seconds for run in runs]
    ours_values, peer_values = (np.array(runs[-1][name].values, float) for name in workers)
    difference = float(np.abs(ours_values - peer_values).max())
    return {
        "job": contest.job,
        "peer_name": contest.peer_name,
        "peer_settings": f"{best.dtype}, batch {best.batch_size}",
        "texts": len(texts),
        "tokens": tokens,
        "ratio": median(ratios),
        "ratio_range": [min(ratios), max(ratios)],
        "largest_difference": difference if contest.same_values else None,
        **{
            name: {
                "tokens_per_second": tokens / median(run[name].seconds for run in runs),
                "peak_gb": runs[-1][name].peak_gb,
                "start_up_seconds": worker.start_up_seconds,
            }
            for name, worker in workers.items()
        },
    }


def checks(setup: Setup, documents: Sequence[Document], few: int) -> dict[str, float]:
    """`documents` are ten times the `few` that the races use."""
    announce("Checking memory, a busy core and precision")
    texts, compared = texts_of(documents), documents[: len(documents) // 2]
    with started(our_zero_shot, setup) as worker:
        worker.time(texts[:2])
        quiet = worker.time(texts[:few])
        with one_core_busy():
            busy = worker.time(texts[:few])
        many = worker.time(texts)
    with started(our_zero_shot, replace(setup, dtype="float32")) as worker:
        exact = np.array(worker.time(texts_of(compared)).values, float)
    default, labels = np.array(many.values[: len(compared)], float), labels_of(compared)
    return {
        "texts": len(texts),
        "compared": len(compared),
        "peak_gb_few": quiet.peak_gb,
        "peak_gb_many": many.peak_gb,
        "busy_share": quiet.seconds / busy.seconds,
        "largest_difference": float(np.abs(default - exact).max()),
        "auc": auc(labels, -default),
        "auc_float32": auc(labels, -exact),
    }
