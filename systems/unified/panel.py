"""Where a base model took over, by how likely language models of several families find each word.

Samplers cut off the tail of their own distribution, which a relative shows best. The models split
a text differently, so the unit is the word.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
import psutil
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from common.lm.loading import Runtime
from common.lm.request import Request, TokenStatistics
from common.lm.revisions import pin, prefetch
from common.lm.scorer import Scorer
from common.progress import nested, progress
from common.runner.steps import in_steps
from systems.unified.examples import Example
from systems.unified.features import STATISTICS, described
from systems.unified.logistic import Logistic

_CHARACTERS_PER_STEP = 20_000
_MEMORY_FOR_ANOTHER_MODEL = 4 * 10**9  # bytes, while it loads in float32
_RANKS = torch.tensor([1.5, 3.5, 10, 40, 80, 150, 300, 600, 3000])
_FIRST_WORDS = 8  # have too little context to learn from
_OTHER_KINDS_SHARE = 0.3
_PENALTY = 3e-3
_TRUST = 0.5  # since neighbouring words are not independent
_DRIFT = 0.25  # of one text from its author's usual, as a share of the gap between authors


def word_indices(text: str, offsets: NDArray[np.int32]) -> Tensor:
    """The word in which each token ends. A token that is only a space goes with the next."""
    spaces = [place for place, character in enumerate(text) if character == " "]
    return torch.from_numpy(np.searchsorted(spaces, offsets[:, 1]))


def _by_word(text: str, tokens: TokenStatistics) -> tuple[Tensor, Tensor]:
    """The sums of its tokens' features, with the surprise first; and their highest rank."""
    words, count = word_indices(text, tokens.offsets[1:]), text.count(" ") + 1
    features = torch.cat([described(tokens), torch.ones(len(words), 1)], 1)
    sums = torch.zeros(count, features.shape[1]).index_add_(0, words, features)
    ranks = torch.zeros(count).scatter_reduce_(0, words, torch.from_numpy(tokens["rank"]), "amax")
    return sums, ranks


def _compared(readings: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
    sums, ranks = zip(*readings, strict=True)
    surprises, columns = torch.stack([own[:, :1] for own in sums]), list(sums)
    for one, other in combinations(surprises, 2):
        gap = one - other
        columns += [gap.clamp(-0.5, 0.5), gap.clamp(-2, 2), gap.abs().clamp_max(2)]
    columns += [rank[:, None] > _RANKS for rank in torch.stack(ranks).aminmax(dim=0)]
    return torch.cat([*columns, (-surprises).logsumexp(0)], 1)


def _read_by(scorer: Scorer, texts: Sequence[str]) -> list[TokenStatistics]:
    """Loading a model again is quicker than swapping, which all of them would cause a laptop."""
    tokens = list(scorer.score(texts))
    if psutil.virtual_memory().available < _MEMORY_FOR_ANOTHER_MODEL:
        scorer.unload()
    return tokens


class Panel:
    def __init__(self, models: Sequence[str], runtime: Runtime, *, cache: bool) -> None:
        self.models, self._runtime, self._cache = [*map(pin, models)], runtime, cache

    @cached_property
    def scorers(self) -> list[Scorer]:
        """Asking for them fetches their models, which load when a text needs them."""
        scorers = []
        for model in self.models:
            prefetch(model)
            request = Request(
                models=(model,), statistics=STATISTICS, bos=True, eos=False, overlap=128
            )
            scorers.append(Scorer(request, self._runtime, cache=self._cache))
        return scorers

    def read(self, texts: Sequence[str]) -> Iterator[Tensor]:
        """(words, features) for each text."""
        scorers = self.scorers
        with progress("asking the panel", len(texts), "text") as bar:
            for step in in_steps(texts, len, _CHARACTERS_PER_STEP):
                with nested():
                    readings = [_read_by(scorer, step) for scorer in scorers]
                bar.update(len(step))
                for text, *own in zip(step, *readings, strict=True):
                    yield _compared([_by_word(text, tokens) for tokens in own])


class PanelEvidence(nn.Module):
    """Each kind of generator has its own ratio for a word, and one kind wrote the whole ending."""

    human_mean: Tensor
    human_variance: Tensor

    def __init__(self, kinds: int, columns: int) -> None:
        super().__init__()
        self.kinds = nn.ModuleList(Logistic(columns) for _ in range(kinds))
        self.register_buffer("human_mean", torch.zeros(kinds))
        self.register_buffer("human_variance", torch.ones(kinds))

    @classmethod
    def fitted(cls, panel: Panel, kinds: Sequence[Sequence[Example]]) -> PanelEvidence:
        """A kind's examples may be wholly human. Every kind learns from all the human words."""
        rows, authors = [], []
        for kind, examples in enumerate(kinds):
            read = panel.read([example.text for example in examples])
            for (text, (start, stop), *_), words in zip(examples, read, strict=True):
                first = text.count(" ", 0, start + 1) if stop else len(words)
                rows.append(words[_FIRST_WORDS:])
                authors.append(
                    torch.where(torch.arange(len(words)) < first, -1, kind)[_FIRST_WORDS:]
                )
        words, author = torch.cat(rows), torch.cat(authors)
        evidence, even = cls(len(kinds), words.shape[1]), 1 / (author + 1).bincount()[author + 1]
        for kind, ratio in enumerate(evidence.kinds):
            share = (author == kind) * (1 - _OTHER_KINDS_SHARE) + _OTHER_KINDS_SHARE / len(kinds)
            assert isinstance(ratio, Logistic)
            ratio.fit(words, author >= 0, even * share, _PENALTY)
        human = evidence._ratios(words[author < 0])
        evidence.human_mean.copy_(human.mean(0))
        evidence.human_variance.copy_(human.var(0))
        return evidence

    def _ratios(self, words: Tensor) -> Tensor:
        return torch.stack([ratio(words) for ratio in self.kinds], 1)

    def _drift(self, sums: Tensor, counts: Tensor, mean: Tensor) -> Tensor:
        """The log-odds that a part gains from having a mean of its own, near its author's."""
        widening = 1 + counts * self.human_variance * _DRIFT**2
        return ((_DRIFT * (sums - counts * mean)).square() / widening - widening.log()) / 2

    def forward(self, words: Tensor) -> Tensor:
        """The log-odds, up to a constant, that each word is the machine's first."""
        ratios, places = self._ratios(words), torch.arange(len(words))[:, None]
        before = ratios.cumsum(0) - ratios
        after = ratios.sum(0) - before
        drifts = self._drift(before, places, self.human_mean)
        drifts += self._drift(after, len(words) - places, -self.human_mean)
        return _TRUST * (after + drifts).logsumexp(1)
