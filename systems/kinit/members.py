"""Training the members that a vote names, and getting their scores, one model at a time."""

import math
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from common.cache import TextCache
from common.data.document import Document, hold_out, texts_of
from common.files import fingerprint
from common.lm.loading import Runtime
from common.lm.scorer import Scorer
from common.lm.zero_shot import zero_shot_request, zero_shot_scores
from common.text.languages import LANGUAGE_CODES
from common.text.lookalikes import obfuscate
from common.training.saved import open_folder
from systems import registry
from systems.base import System
from systems.kinit.config import EnsembleConfig, Obfuscation
from systems.kinit.languages import Identifier
from systems.kinit.thresholds import Scores
from systems.kinit.votes import ADAPTERS, EXPERTS, STATISTICS

Texts = Sequence[Document]
Train = Callable[[Any, Texts, Texts], Path]  # fits a system, and says where it is saved

FALLBACK_EXPERT = "Mistral"
MIN_EXPERT_TEXTS = 5  # of each class
_ENGLISH_DOMAINS = ("wikipedia", "wikihow", "reddit", "arxiv", "peerread")


class Members:
    """Trained models stay on disk, and each is loaded only while it scores."""

    def __init__(self, config: EnsembleConfig, options: dict[str, Any]) -> None:
        self._config, self._options = config, options
        self._runtime = Runtime.choose(options["device"], options["dtype"])
        self.statistics_request = zero_shot_request(
            config.observer, config.performer, config.max_tokens
        )
        self.folders: dict[str, Path] = {}
        self.held_out: dict[str, Texts] = {}

    @cached_property
    def identifier(self) -> Identifier:
        return Identifier(self._config.identifier)

    def languages(self, texts: Sequence[str]) -> list[str]:
        return self.identifier.among(texts, self._config.languages)

    def fit(self, members: Iterable[str], train_set: Texts, dev: Texts, train: Train) -> None:
        for member in members:
            name = member.removeprefix("r").removesuffix("-ES")
            if name == EXPERTS:
                self.fit([FALLBACK_EXPERT], train_set, dev, train)
                for language, texts in self._by_language([*train_set, *dev]).items():
                    field = "english_expert" if language == "en" else "expert"
                    self._fit_one(member, f"{member}-{language}", field, texts, train)
            elif name in ADAPTERS:
                texts = [*train_set, *dev] if member.startswith("r") else train_set
                self._fit_one(member, member, ADAPTERS[name], texts, train)

    def _fit_one(self, member: str, key: str, field: str, texts: Texts, train: Train) -> None:
        if key in self.folders:
            return
        config, name = getattr(self._config, field), self._config.parts[field]
        patience = self._config.patience if member.endswith("-ES") else None
        schedule = config.schedule.replace(patience=patience)
        config = config.replace(seed=self._config.seed, schedule=schedule)
        kept, self.held_out[key] = hold_out(texts, schedule.held_out_share)
        if member.startswith("r"):
            kept = obfuscated(kept, self._config.obfuscation, config.seed)
        system: System[Any] = registry.system_class(name)(name, config, **self._options)
        self.folders[key] = train(system, kept, self.held_out[key])

    def _by_language(self, documents: Texts) -> dict[str, Texts]:
        """By `source` where that names a language, as in the official files; else as detected."""
        known = self._config.languages
        named = (
            LANGUAGE_CODES | dict.fromkeys(_ENGLISH_DOMAINS, "en") | {code: code for code in known}
        )
        texts: dict[str, list[Document]] = {}
        for document, detected in zip(documents, self.languages(texts_of(documents)), strict=True):
            texts.setdefault(named.get((document.source or "").lower(), detected), []).append(
                document
            )
        return {
            language: members
            for language, members in texts.items()
            if language in known
            and min(sum(d.label == label for d in members) for label in (0, 1)) >= MIN_EXPERT_TEXTS
        }

    def score(
        self, members: Sequence[str], texts: Sequence[str]
    ) -> tuple[dict[str, Scores], list[bool]]:
        """Each member's scores, and whether any member read only the start of each text."""
        tables = self._statistics(texts) if set(members) & set(STATISTICS) else {}
        for member in members:
            if member.startswith(EXPERTS):
                tables[member] = self._routed(member, texts)
            elif member not in STATISTICS:
                tables[member] = self._fine_tuned(member, texts)
        truncated = np.any([tables[member][:, 1] for member in members], axis=0)
        return {member: tables[member][:, 0] for member in members}, truncated.tolist()

    def _statistics(self, texts: Sequence[str]) -> dict[str, Scores]:
        scorer = Scorer(self.statistics_request, self._runtime, cache=self._options["cache"])
        padding_id, rows = scorer.framer.vocabulary.padding_id, []
        for tokens in scorer.score(texts):
            scores = zero_shot_scores(tokens, padding_id) or {}
            scores["binoculars"] = 1 - scores.get("binoculars", math.nan)
            rows.append(
                [(scores.get(name, math.nan), tokens.truncated) for name in STATISTICS.values()]
            )
        return dict(zip(STATISTICS, np.array(rows).swapaxes(0, 1), strict=True))

    def _routed(self, member: str, texts: Sequence[str]) -> Scores:
        keys = [f"{member}-{language}" for language in self.languages(texts)]
        experts = np.array([key if key in self.folders else FALLBACK_EXPERT for key in keys])
        table = np.empty((len(texts), 2))
        for expert in np.unique(experts):
            (rows,) = np.nonzero(experts == expert)
            table[rows] = self._fine_tuned(expert, [texts[row] for row in rows])
        return table

    def _fine_tuned(self, key: str, texts: Sequence[str]) -> Scores:
        """(texts, 2): the probability of machine, and whether the text was cut."""
        cache, known = None, {}
        if self._options["cache"]:
            # Not keyed by the schedule: early stopping often ends with the same weights.
            saved = open_folder(self.folders[key])
            settings = saved.config | {"schedule": None, "dtype": self._runtime.dtype_name}
            cache = TextCache("kinit", fingerprint([saved.files, settings]))
            known = cache.read(texts)
        if missing := [text for text in dict.fromkeys(texts) if text not in known]:
            system: Any = registry.load(self.folders[key], **self._options)[0]
            probabilities, truncated = system.predict(missing)
            rows = np.column_stack([probabilities[:, 1], truncated]).astype(float)
            fresh = {text: row.tobytes() for text, row in zip(missing, rows, strict=True)}
            known |= fresh
            if cache:
                cache.write(fresh)
        return np.array([np.frombuffer(known[text]) for text in texts])


def obfuscated(documents: Texts, settings: Obfuscation, seed: int) -> list[Document]:
    rng, result = random.Random(seed), list(documents)
    for index in rng.sample(range(len(result)), round(settings.share * len(result))):
        text = obfuscate(result[index].text, settings.homoglyph_rate, settings.joiner_rate, rng)
        result[index] = replace(result[index], text=text)
    return result
