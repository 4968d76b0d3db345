"""`unified` as a system: read the windows of a text, and weigh their passages."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from pydantic import PositiveInt
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from common.data.boundaries import Boundaries
from common.data.document import Document, with_dev
from common.lm.revisions import pin
from common.text.normalising import Normalised, normalise
from common.text.windows import windows_of
from common.training.loop import Schedule, seeded
from common.training.saved import WEIGHTS_FILE, check_identities, write_identities
from systems.base import Marker, Predictions, Rating, SystemConfig, binary, require_two_classes
from systems.unified.examples import Example, Splicing, examples_of
from systems.unified.features import STATISTICS, Extractor, Features, Reading
from systems.unified.fitting import Tokens, fit_network
from systems.unified.network import Network, Shape
from systems.unified.passages import Passages

_TEXTS_TO_STANDARDISE = 300


class UnifiedConfig(SystemConfig):
    reading: Reading
    shape: Shape = Shape()
    networks: PositiveInt = 1
    """Trained apart; their scores are averaged."""
    splicing: Splicing = Splicing()
    schedule: Schedule

    def pretrained_models(self) -> dict[str, float]:
        return {self.reading.model: 4}


class Unified(Marker[UnifiedConfig]):
    config_type = UnifiedConfig
    networks: nn.ModuleList

    @cached_property
    def extractor(self) -> Extractor:
        return Extractor(self.config.reading, self.runtime, cache=self.cache)

    def _new_networks(self, features: int) -> nn.ModuleList:
        config, statistics = self.config, len(STATISTICS) * self.config.reading.statistics
        networks = [Network(config.shape, features, statistics) for _ in range(config.networks)]
        return nn.ModuleList(networks).to(self.runtime.device).eval()

    def fit(self, train_set: Sequence[Document], dev: Sequence[Document] = ()) -> None:
        require_two_classes(self.name, train_set, dev)
        reading = self.config.reading
        self.config = config = self.config.replace(
            reading=reading.replace(model=pin(reading.model))
        )
        splits = with_dev(train_set, dev, config.schedule.held_out_share)
        texts, held_out = (self.tokens(examples_of(split, config.splicing)) for split in splits)
        with seeded(config.seed):
            self.networks = self._new_networks(texts[0].values.shape[1])
            sample = torch.randperm(len(texts))[:_TEXTS_TO_STANDARDISE].tolist()
            for network in self.networks:
                assert isinstance(network, Network)
                network.standardise_like(torch.cat([texts[index].values for index in sample]))
                fit_network(network, config.schedule, texts, held_out, self.runtime)

    def tune(self, examples: Sequence[Example], schedule: Schedule) -> None:
        """Train further, on texts of the kind that it will be used on."""
        texts = self.tokens(examples)
        cut = max(1, round(len(texts) * schedule.held_out_share))
        with seeded(self.config.seed):
            for network in self.networks:
                assert isinstance(network, Network)
                fit_network(network, schedule, texts[cut:], texts[:cut], self.runtime)

    def tokens(self, examples: Sequence[Example]) -> list[Tokens]:
        read = self.extractor.extract([example.text for example in examples])
        return [
            Tokens(torch.from_numpy(values), *offsets[:, 1].searchsorted(example.machine, "right"))
            for example, (values, offsets) in zip(examples, read, strict=True)
        ]

    @torch.inference_mode()
    def _passages(self, values: Tensor) -> Passages:
        scores = torch.stack([network([values]) for network in self.networks]).mean(0)
        return Passages.of(scores.cpu().double(), torch.tensor([len(values)]))

    def rate(self, windows: Sequence[str]) -> list[Rating]:
        ratings = []
        for window, (values, offsets) in zip(windows, self.extractor.extract(windows), strict=True):
            passages = self._passages(torch.from_numpy(values))
            coverage = passages.coverage()[0].numpy()
            (inside,) = np.nonzero(coverage >= min(0.5, coverage.max() * 0.9))
            span = _whole_words(window, offsets[inside[0], 1] - 1, offsets[inside[-1], 1])
            ratings.append(Rating(passages.log_odds().item(), span))
        return ratings

    def predict(self, texts: Sequence[str]) -> Predictions:
        plain = [normalise(text).text for text in texts]
        windows = [[text[start:stop] for start, stop in windows_of(text)] for text in plain]
        ratings = iter(self.rate([window for each in windows for window in each]))
        odds = [
            max((r.log_odds for r in islice(ratings, len(w))), default=-np.inf) for w in windows
        ]
        return binary(odds, [False] * len(texts))

    def _read_whole(self, texts: Sequence[Normalised]) -> Iterator[Features | None]:
        """Each text's windows, end to end."""
        spans = [windows_of(each.text) for each in texts]
        read = self.extractor.extract(
            [each.text[a:b] for each, own in zip(texts, spans, strict=True) for a, b in own]
        )
        for own in spans:
            parts = [
                (part.values, part.offsets + start)
                for (start, _), part in zip(own, read, strict=False)
            ]
            yield Features(*map(np.concatenate, zip(*parts, strict=True))) if parts else None

    def find_boundaries(self, texts: Sequence[str]) -> Boundaries:
        plain, labels = [*map(normalise, texts)], []
        for text, normalised, read in zip(texts, plain, self._read_whole(plain), strict=True):
            offset = 0
            if read:
                token = self._passages(torch.from_numpy(read.values)).takeover()
                offset = normalised.origins[read.offsets[token, 1] - 1]
            labels.append(text.count(" ", 0, offset))
        return Boundaries(labels, [False] * len(texts))

    def write_state(self, folder: Path) -> None:
        save_file(self.networks.state_dict(), folder / WEIGHTS_FILE)
        write_identities(folder, [self.config.reading.model])

    def read_state(self, folder: Path) -> None:
        check_identities(folder, [self.config.reading.model])
        weights = load_file(folder / WEIGHTS_FILE)
        with seeded(0):  # Loading must not move the caller's random numbers.
            self.networks = self._new_networks(len(weights["0.centre"]))
        self.networks.load_state_dict(weights)


def _whole_words(text: str, first: int, stop: int) -> tuple[int, int]:
    end = text.find(" ", stop)
    return text.rfind(" ", 0, first + 1) + 1, len(text) if end < 0 else end
