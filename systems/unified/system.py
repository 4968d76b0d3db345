"""`unified` as a system: read each window of a text, rate it, and locate its passage."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from common.data.boundaries import Boundaries
from common.data.document import Document, with_dev
from common.runner.steps import in_steps
from common.text.normalising import normalise
from common.text.windows import windows_of
from common.training.loop import Schedule, seeded
from common.training.saved import WEIGHTS_FILE, check_identities, write_identities
from systems.base import Marker, Predictions, Rating, binary, require_two_classes
from systems.unified.components import Components, components_for
from systems.unified.config import UnifiedConfig
from systems.unified.examples import Example, examples_of
from systems.unified.features import (
    CHARACTERS_PER_STEP,
    STATISTICS,
    Extractor,
    Features,
)
from systems.unified.finder import Finder, Takeovers
from systems.unified.locator import Locator
from systems.unified.locator_training import (
    fit_locator,
    passage_loss,
    sampled_tokens,
    splices,
    with_clues,
)
from systems.unified.panel import Panel
from systems.unified.rater import Rater
from systems.unified.review import Review

_TEXTS_TO_GUESS_FROM = 6000
_PANEL_FILE = "panel.json"


class _Weighed(NamedTuple):
    log_odds: float
    tokens: Tensor
    offsets: NDArray[np.int32]


class Unified(Marker[UnifiedConfig]):
    """The networks are so small that they stay on the CPU, in float32."""

    config_type = UnifiedConfig
    version = 4

    @cached_property
    def extractor(self) -> Extractor:
        return Extractor(self.config.reading, self.runtime, cache=self.cache)

    @cached_property
    def _review(self) -> Review:
        return Review(self.config, self.runtime, cache=self.cache)

    def _build(self, width: int, count: int) -> None:
        guessing = not self.config.reading.statistics
        states = width if guessing else width - len(STATISTICS)
        components = Components(states, min(count, states), guessing=guessing)
        # Guessed statistics are too rough to decide alone.
        self._rater = Rater(self.config.rater, components, sampling=not guessing)
        self._locator = Locator(self.config.locator, self._rater.clues, components.count)
        self._sizes = torch.tensor([width, count])

    def _networks(self) -> nn.Module:
        own = {"rater": self._rater, "locator": self._locator}
        networks = nn.ModuleDict(own | self._finder.networks | self._review.networks).eval()
        networks.register_buffer("sizes", self._sizes)
        return networks

    def fit(self, train_set: Sequence[Document], dev: Sequence[Document] = ()) -> None:
        require_two_classes(self.name, train_set, dev)
        self.config = config = self.config.pinned()
        _ = self._review.readers  # A wrong model is refused before the long work.
        splits = with_dev(train_set, dev, config.schedule.held_out_share)
        examples, held_out = (examples_of(split, config.splicing) for split in splits)
        read, texts = self.extractor.labelled(examples)
        count = components_for(len(texts), config.rater.components)
        with seeded(config.seed):
            self._build(texts[0].values.shape[1], count)
            if guesser := self._rater.components.guesser:
                guesser.fit(self._with_statistics(examples[:_TEXTS_TO_GUESS_FROM]))
            self._rater.fit(examples, texts)
            self._review.fit(examples, read, texts)
            marked = with_clues(self._rater, texts)
            marked += with_clues(
                self._rater, splices(examples, read, texts, config.splicing.token_share)
            )
            self._locator.standardise_like(sampled_tokens(marked))
            checked = with_clues(self._rater, self.extractor.labelled(held_out)[1]) or marked
            fit_locator(self._locator, config.schedule, passage_loss, marked, checked)
        self._finder = Finder(self._locator, self._rater)

    def _panel(self, models: Sequence[str]) -> Panel:
        return Panel(models, self.runtime, cache=self.cache)

    def tune_boundaries(
        self, takeovers: Takeovers, schedule: Schedule, panel: Sequence[str] = ()
    ) -> None:
        """Earlier tuning is forgotten. `panel` names the language models of one."""
        self._finder = Finder(self._locator, self._rater)
        with seeded(self.config.seed):
            self._finder.tune(takeovers, self.extractor, self._panel(panel), schedule)

    def _with_statistics(self, examples: Sequence[Example]) -> list[Tensor]:
        reading = self.config.reading.replace(statistics=True)
        extractor = Extractor(reading, self.runtime, cache=self.cache)
        return [each.values for each in extractor.extract([e.text for e in examples])]

    def _weighed(self, windows: Sequence[str]) -> Iterator[_Weighed]:
        _ = self._review.readers  # Fetched now, and not when a late window needs them.
        rater, read = self._rater, zip(windows, self.extractor.extract(windows), strict=True)
        for step in in_steps(read, lambda pair: len(pair[0]), CHARACTERS_PER_STEP):
            tokens = [rater.tokens(features.values) for _, features in step]
            odds = self._review.revised([*map(rater.weigh, tokens)], step)
            for (_, features), own, each in zip(step, tokens, odds, strict=True):
                yield _Weighed(each.total, own, features.offsets)

    def rate(self, windows: Sequence[str]) -> list[Rating]:
        ratings = []
        for window, (odds, tokens, offsets) in zip(windows, self._weighed(windows), strict=True):
            coverage = self._locator.passages(self._rater.with_clues(tokens)).coverage()[0].numpy()
            (inside,) = np.nonzero(coverage >= min(0.5, coverage.max() * 0.9))
            start, stop = self._rater.widened(tokens, int(inside[0]), int(inside[-1]) + 1)
            span = _whole_words(window, offsets[start, 1] - 1, offsets[stop - 1, 1])
            ratings.append(Rating(odds, span))
        return ratings

    def predict(self, texts: Sequence[str]) -> Predictions:
        plain = [normalise(text).text for text in texts]
        windows = [[text[start:stop] for start, stop in windows_of(text)] for text in plain]
        odds = (w.log_odds for w in self._weighed([window for each in windows for window in each]))
        highest = [max(islice(odds, len(each)), default=-np.inf) for each in windows]
        return binary(highest, [False] * len(texts))

    def find_boundaries(self, texts: Sequence[str]) -> Boundaries:
        plain = [*map(normalise, texts)]
        spans = {each.text: own for each in plain if (own := windows_of(each.text))}
        read = self.extractor.extract([text[a:b] for text, own in spans.items() for a, b in own])

        def windows(text: str) -> tuple[str, list[Features]]:
            own = zip(spans[text], read, strict=False)
            return text, [Features(values, offsets + a) for (a, _), (values, offsets) in own]

        found = dict(zip(spans, self._finder.takeovers(map(windows, spans)), strict=True))
        labels = [
            text.count(" ", 0, each.origins[found[each.text]]) if each.text in found else 0
            for text, each in zip(texts, plain, strict=True)
        ]
        return Boundaries(labels, [False] * len(texts))

    def write_state(self, folder: Path) -> None:
        save_file(self._networks().state_dict(), folder / WEIGHTS_FILE)
        if panel := self._finder.panel_models:
            (folder / _PANEL_FILE).write_text(json.dumps(panel))
        write_identities(folder, [*self.config.pretrained_models(), *panel])

    def read_state(self, folder: Path) -> None:
        panel = json.loads(path.read_bytes()) if (path := folder / _PANEL_FILE).exists() else []
        check_identities(folder, [*self.config.pretrained_models(), *panel])
        weights = load_file(folder / WEIGHTS_FILE)
        with seeded(0):  # Loading must not move the caller's random numbers.
            self._build(*weights["sizes"].tolist())
            self._review.build_for(weights)
            self._finder = Finder(self._locator, self._rater)
            self._finder.build_for(weights, self._panel(panel))
        self._networks().load_state_dict(weights)


def _whole_words(text: str, first: int, stop: int) -> tuple[int, int]:
    end = text.find(" ", stop)
    return text.rfind(" ", 0, first + 1) + 1, len(text) if end < 0 else end
