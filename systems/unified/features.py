"""What the networks see of each token: hidden states and statistics, a byte each."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from safetensors.numpy import load, save
from torch import Tensor
from torch.nn.functional import one_hot

from common.cache import TextCache
from common.lm.loading import Runtime
from common.lm.request import Request, Statistic, TokenStatistics
from common.lm.scorer import Scorer
from common.progress import nested, progress
from common.runner.steps import in_steps
from common.settings import Settings
from systems.unified.examples import Example

STATISTICS: tuple[Statistic, ...] = ("observed", "top", "entropy", "rank")
CHARACTERS_PER_STEP = 100_000  # Their states take about 170 MB in float32.
_RANKS = torch.tensor([1.5, 3.5, 10, 40, 150, 600, 3000])  # Samplers cut off the tail.
_SURPRISES = torch.tensor([0.1, 1, 7, 10, 13])
_ENTROPY_EDGES = torch.tensor([1, 2.5, 4, 5.5])


class Reading(Settings):
    model: str
    layers: tuple[int, ...] = Field(min_length=1)
    statistics: bool = True
    """Without them, the model stops at the last of `layers`, and they are guessed from there."""
    max_tokens: int = 384
    overlap: int = 32

    def request(self) -> Request:
        values = {
            "models": (self.model,),
            "statistics": STATISTICS * self.statistics,
            "hidden_layers": self.layers,
            "bos": True,
            "eos": False,
        }
        return Request.parse(values | self.model_dump(include={"max_tokens", "overlap"}), "reading")


class Encoding(Reading):
    """By an encoder, which sees both ends of the text and predicts no next token."""

    statistics: bool = False
    max_tokens: int = 512

    def request(self) -> Request:
        return super().request().replace(eos=True)


class Features(NamedTuple):
    values: Tensor
    """(tokens, width) bytes, with the statistics last."""
    offsets: NDArray[np.int32]


class Tokens(NamedTuple):
    """A training text."""

    values: Tensor
    start: int
    stop: int
    """The machine's tokens; none if `start` is `stop`."""


def _states_as_bytes(states: NDArray[np.float32]) -> NDArray[np.int8]:
    """A few dimensions are a hundred times the rest, so the scale is logarithmic."""
    rows = torch.from_numpy(states)
    scaled = rows * (2 * rows.square().mean(-1, keepdim=True).add_(1e-12).rsqrt_())
    scaled = scaled.abs().log1p_().copysign_(scaled)
    return scaled.mul_(32).round_().clamp_(-127, 127).to(torch.int8).numpy()


def _statistics_as_bytes(tokens: TokenStatistics) -> NDArray[np.int8]:
    positive = [-tokens["observed"], -tokens["top"], tokens["entropy"], np.log(tokens["rank"])]
    roots = np.sqrt(np.maximum(np.stack(positive, axis=1), 0))
    return np.minimum(roots * 50 - 127, 127).round().astype(np.int8)


def _from_bytes(statistics: Tensor) -> Tensor:
    return ((statistics.float() + 127) / 50).square()


def surprises(values: Tensor) -> Tensor:
    """Minus the log-probability of each token."""
    return _from_bytes(values[:, -len(STATISTICS)])


def _described(statistics: Tensor) -> Tensor:
    """From each token's bytes, values whose means describe how a stretch was sampled."""
    surprise, least, entropy, log_rank = _from_bytes(statistics).split(1, dim=1)
    excess = surprise - entropy
    band = torch.bucketize(entropy.contiguous(), _ENTROPY_EDGES)
    bands = one_hot(band[:, 0], len(_ENTROPY_EDGES) + 1)
    squares = torch.cat([surprise, entropy, excess, log_rank], 1).square() / 10
    tails = (log_rank > _RANKS.log(), surprise > _SURPRISES)
    plain = (surprise, least, entropy, log_rank)
    return torch.cat([*plain, squares, *tails, bands, bands * excess, bands * log_rank], 1)


DESCRIBED = _described(torch.zeros(1, len(STATISTICS))).shape[1]


def as_floats(values: Tensor, states: int) -> Tensor:
    """The first `states` columns as they are, and the rest as described statistics."""
    return torch.cat([values[:, :states], _described(values[:, states:])], 1)


def described(tokens: TokenStatistics) -> Tensor:
    return _described(torch.from_numpy(_statistics_as_bytes(tokens)))


def _blocks(tokens: TokenStatistics) -> dict[str, NDArray[Any]]:
    blocks = {str(layer): _states_as_bytes(states[1:]) for layer, states in tokens.hidden.items()}
    if tokens.by_position:
        blocks["statistics"] = _statistics_as_bytes(tokens)
    return {**blocks, "offsets": tokens.offsets[1:]}


class Extractor:
    """The cache keeps each layer apart, so a reading of fewer layers reuses a fuller one."""

    def __init__(self, reading: Reading, runtime: Runtime, *, cache: bool) -> None:
        self._reading, self._runtime = reading, runtime
        self._names = [*map(str, reading.layers), *["statistics"] * reading.statistics]
        self._caches = {}
        if cache:
            framing = reading.replace(layers=(0,), statistics=False).request().signature()
            self._caches = {
                name: TextCache("unified", f"{framing}-{runtime.dtype_name}-{name}")
                for name in (*self._names, "offsets")
            }

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self._reading.request(), self._runtime)

    def extract(self, texts: Sequence[str]) -> Iterator[Features]:
        with progress("reading", len(texts), "text") as bar:
            for step in in_steps(texts, len, CHARACTERS_PER_STEP):
                blocks = self._read(step)
                missing = [text for text in dict.fromkeys(step) if text not in blocks]
                with nested():
                    fresh = dict(
                        zip(missing, map(_blocks, self.scorer.score(missing)), strict=True)
                    )
                for name, cache in self._caches.items():
                    cache.write({text: save({name: fresh[text][name]}) for text in fresh})
                blocks |= fresh
                bar.update(len(step))
                for text in step:
                    values = np.hstack([blocks[text][name] for name in self._names])
                    yield Features(torch.from_numpy(values), blocks[text]["offsets"])

    def labelled(self, examples: Sequence[Example]) -> tuple[list[Features], list[Tokens]]:
        read = list(self.extract([example.text for example in examples]))
        return read, [
            Tokens(values, *offsets[:, 1].searchsorted(example.machine, "right").tolist())
            for example, (values, offsets) in zip(examples, read, strict=True)
        ]

    def _read(self, texts: Sequence[str]) -> dict[str, dict[str, NDArray[Any]]]:
        stored = {name: cache.read(texts) for name, cache in self._caches.items()}
        return {
            text: {name: load(blobs[text])[name] for name, blobs in stored.items()}
            for text in texts
            if stored and all(text in blobs for blobs in stored.values())
        }
