"""Where a machine took over a text that it finished.

A chat model changes the voice, and a base model keeps it. One network that learns both finds either
badly, so a tuned finder has one for each, and a gate that weighs them by the text.
"""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from common.training.loop import Schedule
from systems.unified.examples import Example
from systems.unified.features import Extractor, Features, Tokens
from systems.unified.locator import Locator
from systems.unified.locator_training import (
    fit_locator,
    lengthened,
    postponed,
    shortened,
    takeover_loss,
    with_clues,
)
from systems.unified.logistic import Logistic
from systems.unified.panel import Panel, PanelEvidence, word_indices
from systems.unified.rater import Rater

_REPEATS_OF_A_REAL_TAKEOVER, _REPEATS_OF_A_LONG_ONE = 4, 2
_WINDOWS_TO_LOCATE_IN = 3
_TRUST = 0.7  # in a network's odds, which are too sharp on new kinds of text
_ENDING_TOKENS = 60
_GATE_PENALTY = 6e-3
_CHANCE_WORTH_A_PANEL = 0.15  # of a base model


class Takeovers(NamedTuple):
    """Texts that a machine finished, to tune on."""

    real: Sequence[Example]
    """By chat models."""
    spliced: Sequence[Example] = ()
    """A person's opening, joined to a chat model's ending."""
    short: Sequence[Example] = ()
    """By base models, as are the rest. These endings have one length, which gives them away."""
    long: Sequence[Example] = ()
    paired: Sequence[Example] = ()
    """These openings have one length, and are beside their originals."""
    kinds: Sequence[Sequence[Example]] = ()
    """For the panel."""


class _Search(NamedTuple):
    """In a stretch of a text, which starts at `start`."""

    text: str
    start: int
    offsets: NDArray[np.int32]
    by_chat: Tensor
    by_base: Tensor
    """The log-odds of each token as such a model's first."""
    base_chance: float

    def median(self) -> int:
        """The character with the least expected error."""
        chances = self.by_chat.softmax(0).lerp(self.by_base.softmax(0), self.base_chance)
        return self.start + int(self.offsets[int((chances.cumsum(0) < 0.5).sum()), 1]) - 1


class Finder:
    def __init__(self, locator: Locator, rater: Rater) -> None:
        """Until it is tuned, it is a copy of the locator."""
        self._rater, self._chat = rater, copy.deepcopy(locator)
        self._base: tuple[Locator, Logistic] | None = None
        self._panel: tuple[Panel, PanelEvidence] | None = None

    @property
    def networks(self) -> dict[str, nn.Module]:
        networks: dict[str, nn.Module] = {"finder": self._chat}
        if self._base:
            networks["base_finder"], networks["gate"] = self._base
        if self._panel:
            networks["panel"] = self._panel[1]
        return networks

    @property
    def panel_models(self) -> list[str]:
        return self._panel[0].models if self._panel else []

    def build_for(self, weights: Mapping[str, Tensor], panel: Panel) -> None:
        if "gate.weight" in weights:
            self._base = copy.deepcopy(self._chat), Logistic(len(weights["gate.weight"]))
        if panel.models:
            sizes = len(weights["panel.human_mean"]), len(weights["panel.kinds.0.weight"])
            self._panel = panel, PanelEvidence(*sizes)

    def tune(
        self, takeovers: Takeovers, extractor: Extractor, panel: Panel, schedule: Schedule
    ) -> None:
        read, rater = extractor.labelled, self._rater
        real, spliced = (with_clues(rater, read(each)[1]) for each in takeovers[:2])
        short, long = read(takeovers.short)[1], read(takeovers.long)[1]
        paired = list(postponed(takeovers.paired, *read(takeovers.paired)))
        if by_base := with_clues(rater, [*short, *paired]):
            by_base_at_length = with_clues(rater, long)
            marked = by_base + with_clues(rater, [*lengthened(short), *lengthened(paired)])
            marked += _REPEATS_OF_A_LONG_ONE * [*by_base_at_length, *shortened(by_base_at_length)]
            network = copy.deepcopy(self._chat)
            fit_locator(network, schedule, takeover_loss, marked + spliced, marked)
            self._base = network, self._fitted_gate(real + spliced, by_base + by_base_at_length)
            if panel.models:
                self._panel = panel, PanelEvidence.fitted(panel, takeovers.kinds)
        marked = _REPEATS_OF_A_REAL_TAKEOVER * real + spliced
        fit_locator(self._chat, schedule, takeover_loss, marked, real)

    def _summary(self, clued: Tensor) -> Tensor:
        tokens = clued[:, self._rater.clues :].float()
        return torch.cat([tokens.mean(0), tokens[-_ENDING_TOKENS:].mean(0)])

    def _fitted_gate(self, by_chat: Sequence[Tokens], by_base: Sequence[Tokens]) -> Logistic:
        rows = torch.stack([self._summary(text.values) for text in (*by_chat, *by_base)])
        gate, is_base = Logistic(rows.shape[1]), torch.arange(len(rows)) >= len(by_chat)
        gate.fit(rows, is_base, torch.ones(len(rows)), _GATE_PENALTY)
        return gate

    def _search(self, text: str, windows: Sequence[Features]) -> _Search:
        """In a long text, the rater first narrows it."""
        rater = self._rater
        if len(windows) > _WINDOWS_TO_LOCATE_IN:
            odds = [rater.weigh(rater.tokens(window.values)).total for window in windows]
            first = int(np.cumsum(odds[::-1])[::-1].argmax())
            windows = windows[max(0, first - 1) :][:_WINDOWS_TO_LOCATE_IN]
        clued = rater.with_clues(rater.tokens(torch.cat([window.values for window in windows])))
        offsets = np.concatenate([window.offsets for window in windows])
        by_chat = by_base = _TRUST * self._chat.passages(clued).opening[0]
        chance, start = 0.0, int(offsets[0, 0])
        if self._base:
            network, gate = self._base
            by_base = _TRUST * network.passages(clued).opening[0]
            chance = gate(self._summary(clued)).sigmoid().item()
        stretch = text[start : offsets[-1, 1]]
        return _Search(stretch, start, offsets - start, by_chat, by_base, chance)

    def takeovers(self, texts: Iterable[tuple[str, Sequence[Features]]]) -> list[int]:
        """The machine's first character in each text, from its windows."""
        searches = [self._search(*each) for each in texts]
        if self._panel:
            panel, evidence = self._panel
            asked = [
                i for i, each in enumerate(searches) if each.base_chance > _CHANCE_WORTH_A_PANEL
            ]
            read = panel.read([searches[index].text for index in asked])
            for index, words in zip(asked, read, strict=True):
                search = searches[index]
                odds = evidence(words)[word_indices(search.text, search.offsets)]
                searches[index] = search._replace(by_base=search.by_base + odds)
        return [search.median() for search in searches]
