"""Per-text scores of a fixed slice, recomputed in float32 with an empty cache."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from numpy.typing import ArrayLike, NDArray

from benchmarks.results import RECORDED
from common.data.document import Splits, Track, texts_of
from common.data.sources import load_splits
from common.files import write_text
from common.progress import announce
from mgtkit.detector import load
from mgtkit.zero_shot import ZeroShot
from systems import registry
from systems.base import BoundaryFinder
from systems.baselines.readability_measures import readability_measures
from systems.profiles import load_profile

RECORDED_SCORES = RECORDED / "regression.json"
# A score may move by this much, plus this share of its range over the texts.
TOLERANCE, TOLERANCE_OF_RANGE = 2e-4, 0.005

_PROFILE = load_profile(str(Path(__file__).with_name("profile.toml")))
_FLOAT32: dict[str, Any] = {"device": "cpu", "dtype": "float32"}


def _slice(track: Track = Track.MONOLINGUAL) -> Splits:
    return load_splits(_PROFILE.data, track, _PROFILE.sizes[track])


def _system(name: str) -> Any:
    return registry.create(name, _PROFILE, cache=True, **_FLOAT32)


def _trained(name: str) -> Any:
    system = _system(name)
    splits = _slice(Track.BOUNDARY if isinstance(system, BoundaryFinder) else Track.MONOLINGUAL)
    system.fit(splits.train, splits.dev)
    predicted = system.predict(texts_of(splits.test))
    # A barely trained tagger answers 0 whatever is wrong with it; its probabilities show more.
    return getattr(predicted, "machine_shares", None) or predicted[0]


def _llmixtic_features() -> ArrayLike:
    features, _ = _system("genaios").extract(texts_of(_slice().test))
    return [text.mean(0).tolist() for text in features]


def _zero_shot() -> Any:
    scores = ZeroShot(max_tokens=32, **_FLOAT32).score(texts_of(_slice().test))
    return [list(each.values()) for each in scores]


def _shipped(name: str) -> ArrayLike:
    """Each text's score, and where in it the passage starts."""
    detector, texts = load(name, **_FLOAT32), texts_of(_slice().train)
    texts = [" ".join(text.split()[:55]) for text in texts if len(text.split()) >= 55][:3]
    ratings = detector.system.rate(texts)  # type: ignore[attr-defined]
    return [[r.log_odds, r.passage[0] / len(t)] for r, t in zip(ratings, texts, strict=True)]


PROBES: dict[str, Callable[[], ArrayLike]] = {
    "zero-shot": _zero_shot,
    "genaios features": _llmixtic_features,
    "tuecicl features": lambda: _system("tuecicl-features").extract(texts_of(_slice().test)[:3])[0],
    **{name: partial(_trained, name) for name in registry.SYSTEMS},
    **{f"shipped {name}": partial(_shipped, name) for name in registry.SHIPPED},
    # Its unscaled regression stops short of converging, at a point that depends on the processor.
    "lr-read": lambda: [readability_measures(text) for text in texts_of(_slice().test)],
}


def compute(names: Iterable[str]) -> Iterator[tuple[str, NDArray[Any]]]:
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, MGTKIT_CACHE=cache):
        for name in names:
            announce(f"Recomputing {name}")
            yield name, np.asarray(PROBES[name](), float)


def record() -> None:
    lines = [f'"{name}": {json.dumps(v.round(6).tolist())}' for name, v in compute(PROBES)]
    write_text(RECORDED_SCORES, "{\n" + ",\n".join(lines) + "\n}\n")


def _allowed(expected: NDArray[Any]) -> NDArray[Any]:
    return TOLERANCE + TOLERANCE_OF_RANGE * np.ptp(expected, axis=0)


def comparisons(names: Iterable[str] = PROBES) -> Iterator[str | None]:
    """For each probe: its fault, or None."""
    recorded = json.loads(RECORDED_SCORES.read_bytes())
    for name, scores in compute(names):
        expected = np.array(recorded.get(name, []))
        if expected.shape != scores.shape:
            yield f"{name}: no recorded scores of this shape"
        elif not np.all(np.abs(scores - expected) <= _allowed(expected)):
            yield f"{name}: scores moved by up to {np.abs(scores - expected).max():.3g}"
        else:
            yield None
