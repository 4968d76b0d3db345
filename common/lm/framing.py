"""From texts to token windows: markers, truncation, overlap and character offsets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from common.errors import MgtkitError
from common.lm.request import Request
from common.lm.tokenizing import load_vocabulary
from common.text.words import encodable


@dataclass(frozen=True)
class Window:
    """A model's input. Its last `len(targets)` positions are scored; the rest is context."""

    token_ids: NDArray[np.int32]
    targets: NDArray[np.int32]


@dataclass(frozen=True)
class FramedText:
    token_ids: NDArray[np.int32]
    offsets: NDArray[np.int32]
    truncated: bool
    windows: list[Window]


class Framer:
    def __init__(self, request: Request) -> None:
        self._request = request
        self.vocabulary = load_vocabulary(request.tokenizer_model)
        self._tokenizer = self.vocabulary.tokenizer
        for model in set(request.models) - {request.tokenizer_model}:
            if load_vocabulary(model).tokenizer.get_vocab() != self._tokenizer.get_vocab():
                raise MgtkitError(f"{model} and {request.tokenizer_model} must share a vocabulary")
        probe = self._tokenizer.encode("a")
        ids, added = probe.ids, probe.special_tokens_mask
        self._prefix = self._marker(request.bos, ids[: added.index(0)], "bos")
        self._suffix = self._marker(request.eos, ids[len(ids) - added[::-1].index(0) :], "eos")

    def _marker(self, wanted: bool | None, default: list[int], kind: str) -> list[int]:
        if not wanted:
            return default if wanted is None else []
        for token_id in map(self.vocabulary.markers.get, (kind, "eos")):
            if token_id is not None:
                return [token_id]
        raise MgtkitError(f"{self._request.tokenizer_model} has no {kind.upper()} token")

    def frame(self, texts: Sequence[str]) -> list[FramedText]:
        return [self._frame(text) for text in texts]

    def _frame(self, text: str) -> FramedText:
        encoded = self._tokenizer.encode(encodable(text), add_special_tokens=False)
        ids, spans = encoded.ids, encoded.offsets
        room = self._request.max_tokens - len(self._prefix) - len(self._suffix)
        truncated = self._request.overlap is None and len(ids) > room
        if truncated:
            ids, spans = ids[:room], spans[:room]
        end = spans[-1][1] if spans else 0
        spans = [(0, 0)] * len(self._prefix) + spans + [(end, end)] * len(self._suffix)
        token_ids = np.array(self._prefix + ids + self._suffix, np.int32)
        offsets = np.array(spans, np.int32).reshape(-1, 2)
        return FramedText(token_ids, offsets, truncated, self._windows(token_ids))

    def _windows(self, token_ids: NDArray[np.int32]) -> list[Window]:
        """Every position is scored in exactly one window."""
        targets = np.roll(token_ids, -1)
        windows: list[Window] = []
        start = 0
        while start < len(token_ids):
            context = token_ids[:0]
            if start:
                repeated = token_ids[start - (self._request.overlap or 0) : start]
                context = np.concatenate([token_ids[: len(self._prefix)], repeated])
            stop = start + self._request.max_tokens - len(context)
            windows.append(
                Window(np.concatenate([context, token_ids[start:stop]]), targets[start:stop])
            )
            start = stop
        return windows
